"""Choosing the number of split-merge cycles on held-out trees."""

from collections.abc import Sequence

import numpy as np

from rerank.features.parameters import Parameters, Settings
from rerank.parsers.constituency.grammar_training import Trainer
from rerank.parsers.constituency.grammars import Grammars
from rerank.parsers.constituency.interface import gold_brackets
from rerank.parsers.constituency.latent import Grammar
from rerank.treebanks.brackets import BARE, CHAIN, codes
from rerank.treebanks.folds import Progress, no_progress
from rerank.treebanks.sentence import Sentence, Treebank, batches

_GRAMMARS = 2
_MOST_WORDS = 10_000
_LEAST_GAIN = 0.3  # F1; a cycle more than doubles the time and the size


def _chain_f1(grammars: Grammars, sentences: Sequence[Sentence]) -> float:
    right = total = 0
    for gold, best in zip(
        gold_brackets(sentences, grammars.settings), grammars.chart(sentences).nbest(1)
    ):
        ours, theirs = (codes(tree[tree[:, CHAIN] != BARE]) for tree in (gold, best[0]))
        right, total = right + len(np.intersect1d(ours, theirs)), total + len(ours) + len(theirs)
    return 200 * right / total


def choose_cycles(
    treebanks: Sequence[Treebank],
    settings: Settings,
    seed: int,
    dev: Treebank,
    progress: Progress = no_progress,
) -> Parameters:
    """Go on while a small product gains. The result's settings are `cycles` and each one's `f1`."""
    trainer, sentences = Trainer(treebanks, settings), next(batches(dev.sentences, _MOST_WORDS))
    runs = [trainer.cycles(seed, number) for number in range(min(_GRAMMARS, settings["grammars"]))]
    histories: list[list[Grammar]] = [[] for _ in runs]
    scores: list[float] = []
    while len(scores) < settings["most_cycles"]:
        for history, run in zip(histories, runs):
            history.append(next(run))
        scores.append(_chain_f1(Grammars(trainer.product(histories)), sentences))
        progress(2.0 ** (len(scores) - settings["most_cycles"]))
        if len(scores) > 1 and scores[-1] < scores[-2] + _LEAST_GAIN:
            return Parameters({"cycles": len(scores) - 1, "f1": scores}, {})
    return Parameters({"cycles": len(scores), "f1": scores}, {})

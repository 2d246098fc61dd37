"""The span parser's loss."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rerank.features.parameters import Parameters, Settings
from rerank.kernels import Array
from rerank.neural.encoder import Inputs
from rerank.neural.training import train_network
from rerank.parsers.constituency.bracketing import Bracketing, bracketing_rules
from rerank.parsers.constituency.interface import gold_brackets
from rerank.parsers.constituency.span_network import SpanNetwork
from rerank.treebanks.brackets import BARE, CHAIN, Chain, spans
from rerank.treebanks.folds import Progress, no_progress
from rerank.treebanks.phrase_tree import split_label
from rerank.treebanks.sentence import Sentence, Treebank

_NEGLIGIBLE = 1e-5
_ROWS = 128


def _classes(
    sentences: Sequence[Sentence], trees: Sequence[Array], settings: Settings
) -> tuple[Settings, list[Array]]:
    """What the labeller tells apart, and the class of each bracket.

    A class is a chain's number, its labels with their function tags, and a lone word's function.
    """
    if settings["headed"]:
        classes = [(number, chain, "") for number, chain in enumerate(settings["chains"])]
        return {"classes": classes}, [tree[:, CHAIN] for tree in trees]
    numbers: dict[tuple[int, Chain, str], int] = {}
    functions, result = defaultdict(set), []
    for sentence, tree in zip(sentences, trees):
        tags, own = [split_label(tag) for tag in sentence.trees[0].tags], []
        for ((start, end), labels), chain in zip(
            spans(sentence.trees[0]).items(), tree[:, CHAIN].tolist()
        ):
            function = tags[start].function if end - start == 1 else ""
            own.append(numbers.setdefault((chain, labels, function), len(numbers)))
        for tag in tags:
            functions[tag.category].add(tag.function)
        result.append(np.array(own))
    seen = {category: sorted(own) for category, own in functions.items()}
    return {"classes": list(numbers), "tag_functions": seen}, result


def train_spans(
    treebanks: Sequence[Treebank],
    settings: Settings,
    seed: int,
    start: Parameters | None = None,
    progress: Progress = no_progress,
) -> Parameters:
    sentences = [sentence for treebank in treebanks for sentence in treebank.sentences]
    trees = gold_brackets(sentences, settings)
    described, classes = _classes(sentences, trees, settings)
    rules = bracketing_rules(trees, settings)
    bracketing = Bracketing(rules, settings)

    def loss(
        network: SpanNetwork, inputs: Inputs, batch: Array, _: Tensor
    ) -> tuple[Tensor, Tensor]:
        scores, label_states, states = network(inputs)
        rows = np.repeat(np.arange(len(batch)), [len(trees[s]) for s in batch])
        starts, ends, chains = np.vstack([trees[s] for s in batch]).T
        gold = np.zeros(scores.shape, np.float32)
        gold[rows, starts, ends] = chains != BARE
        # The slope of the CRF's loss is each span's chance less its truth. Errors get a head start.
        raised = scores.detach().numpy() + settings["margin"] * (1 - 2 * gold)
        slopes = np.zeros_like(gold)
        for row, gaps in enumerate(inputs.lengths.tolist()):
            cells = np.s_[row, :gaps, :gaps]
            forest, chances = bracketing.forest(raised[cells], _NEGLIGIBLE, np.inf)
            if len(forest.roots):  # else the odds overflowed
                slopes[cells] = chances - gold[cells]
        table = np.stack([rows, starts, ends, np.concatenate([classes[s] for s in batch])])
        # In few sizes, as torch compiles kernels for each shape.
        *where, wanted = torch.from_numpy(np.pad(table, ((0, 0), (0, -len(rows) % _ROWS))))
        labelling = functional.cross_entropy(
            network.label_scores(label_states, *where)[: len(rows)],
            wanted[: len(rows)],
            reduction="sum",
            label_smoothing=settings["smoothing"],
        )
        return (scores * torch.from_numpy(slopes)).sum() + labelling, network.gold_parts(states)

    trained = train_network(
        SpanNetwork, loss, treebanks, settings | described, seed, start, progress
    )
    trained.arrays["rules"] = rules
    return trained

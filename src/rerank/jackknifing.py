"""Jackknifing: predicting each training sentence with models that never saw it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from rerank.stages import Job, Stages
from rerank.treebanks.folds import assign_folds
from rerank.treebanks.sentence import Sentence, Treebank

Trainer = Callable[[list[Treebank]], dict[str, Job]]
"""Given treebanks, the jobs that train the models of a fold, by name."""
Predictor = Callable[[dict[str, Path], Treebank], Job]
"""Given those models, the job that predicts for the held-out sentences."""


class Fold(NamedTuple):
    training: list[Treebank]
    held_out: Treebank


class Outcome(NamedTuple):
    models: dict[str, Path]
    held_out: Treebank
    prediction: Path


def divide(treebanks: Sequence[Treebank], count: int, kept: Sequence[Treebank] = ()) -> list[Fold]:
    """Folds of `treebanks`, by the sentences' text. Every fold also trains on all of `kept`."""
    sentences = [sentence for treebank in treebanks for sentence in treebank.sentences]
    numbers = dict(zip(map(id, sentences), assign_folds(sentences, count)))

    def part(among: list[Sentence], fold: int, held_out: bool) -> list[Sentence]:
        return [sentence for sentence in among if (numbers[id(sentence)] == fold) == held_out]

    return [
        Fold(
            [*(t.having(part(t.sentences, fold, False)) for t in treebanks), *kept],
            treebanks[0].having(part(sentences, fold, True)),
        )
        for fold in sorted(set(numbers.values()))
    ]


def jackknife(
    stages: Stages,
    names: tuple[str, str],
    folds: Sequence[Fold],
    trainer: Trainer,
    predictor: Predictor,
) -> list[Outcome]:
    """Train on each fold and predict what it holds out, in two stages with these `names`."""
    models = stages.run_each(names[0], [trainer(fold.training) for fold in folds])
    held_out = [fold.held_out for fold in folds]
    predictions = stages.run(names[1], list(map(predictor, models, held_out)))
    return list(map(Outcome, models, held_out, predictions))

"""What all parts of a run share: its options and its folds."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rerank.features.parameters import Parameters, Settings
from rerank.features.sources.describer import ENCODER
from rerank.jackknifing import Fold, divide
from rerank.parsers.dependency.registry import PRESETS, served_presets
from rerank.reranker import HELD_OUT
from rerank.stages import Stages, load
from rerank.treebanks.sentence import Treebank
from rerank.workers import Workers


class Options(NamedTuple):
    preset: str
    folds: int
    seed: int
    workers: Workers
    quiet: bool
    grammars: int
    tagger: str | None
    search: int
    fine_tune: bool
    features: tuple[str, ...] = ()
    parsers: tuple[str, ...] = ()
    """The users' own, with their prefix. They join the presets that have a reranker."""

    def parsers_of(self, preset: str) -> list[str]:
        return PRESETS[preset] + list(self.parsers) * (preset != "fast")

    @property
    def presets(self) -> list[str]:
        return served_presets(self.preset)


def size(treebanks: Sequence[Treebank]) -> int:
    return sum(treebank.size for treebank in treebanks)


def folds_with_dev(
    train: list[Treebank], dev: Treebank, kept: list[Treebank], count: int
) -> list[Fold]:
    """The last fold, if there is dev data, trains on everything: it makes the final models."""
    folds = divide(train, count, kept) if count else []
    return folds + [Fold(train + kept, dev)] * bool(dev.sentences)


def rehearsal(pretrain: Sequence[Treebank], train: Sequence[Treebank]) -> list[Treebank]:
    """An even sample of each pretraining file, as much as fine-tuning on `train` will look at."""
    most = max(6 * size(train), 60_000)
    return [t.having(t.sentences[:: 1 + t.size // most]) for t in pretrain]


def neural_share(words: int) -> float:
    """A neural parser makes fewer passes over a large treebank."""
    return min(1.0, (20_000 / words) ** 0.4)


def tuning(sources: dict[str, Path]) -> Settings:
    """What makes a network fine-tune a copy of the encoder. Only the final models do."""
    return {"tuned": load(sources[ENCODER]).settings}


def without_scores(stages: Stages, reranker: Path) -> Path:
    """As the model keeps it."""
    settings, arrays = load(reranker)
    return stages.keep(Parameters(settings, {n: own for n, own in arrays.items() if n != HELD_OUT}))

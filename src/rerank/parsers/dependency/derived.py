"""The phrase-structure parsers as dependency parsers, by way of head projection."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from rerank.features.parameters import Parameters, Settings
from rerank.kernels import Array
from rerank.parsers.constituency import grammars, spans
from rerank.parsers.constituency.grammar_training import train_grammars
from rerank.parsers.constituency.interface import PhraseChart
from rerank.parsers.constituency.span_training import train_spans
from rerank.treebanks.folds import Progress, no_progress
from rerank.treebanks.projection import dependencies, project, relation_chains
from rerank.treebanks.sentence import Sentence, Treebank
from rerank.treebanks.trees import Trees


class DerivedChart:
    """A tree is scored as it is with its non-projective arcs lifted."""

    def __init__(self, chart: PhraseChart) -> None:
        self._chart = chart

    def nbest(self, count: int) -> list[Trees]:
        return list(map(dependencies, self._chart.nbest(count)))

    def score(self, candidates: Sequence[Trees]) -> list[Array]:
        return self._chart.score(list(map(project, candidates)))


def grammar_lessons(
    treebanks: Sequence[Treebank], settings: Settings, seed: int
) -> tuple[list[Treebank], Settings]:
    """Source 0, filled up with a sample of the other sources' trees that have only its relations.

    A grammar cannot tell sources apart, so source 0 is repeated to outweigh the sample.
    """
    labels = settings["labels"][: settings["own_labels"]]
    own, known = [t for t in treebanks if not t.source], set(labels)
    foreign = [
        sentence
        for treebank in treebanks
        for sentence in treebank.sentences
        if treebank.source and known.issuperset(word.deprel for word in sentence)
    ]
    size = sum(treebank.size for treebank in own)
    order = np.random.default_rng(seed).permutation(len(foreign))
    fits = np.cumsum([len(foreign[s]) for s in order]) <= settings["filled_words"] - size
    sample = own[0].having([foreign[s] for s in order[fits]])
    lessons = [*own * min(1 + sample.size // (2 * size), settings["most_repeats"]), sample]
    return lessons, settings | {"labels": labels, "chains": relation_chains(labels)}


class GrammarParser:
    COST: ClassVar[int] = 1000
    SETTINGS: ClassVar[Settings] = {
        **grammars.SETTINGS,
        "headed": True,
        "most_cycles": 4,  # with relations as labels, a fifth triples the time
        "filled_words": 70_000,
        "most_repeats": 3,
    }

    def __init__(self, parameters: Parameters) -> None:
        self._grammars = grammars.Grammars(parameters)

    def chart(self, sentences: Sequence[Sentence]) -> DerivedChart:
        return DerivedChart(self._grammars.chart(sentences))

    @staticmethod
    def train(
        treebanks: Sequence[Treebank],
        settings: Settings,
        seed: int,
        start: Parameters | None = None,
        progress: Progress = no_progress,
    ) -> Parameters:
        if all(treebank.source for treebank in treebanks):
            return Parameters({}, {})  # EM starts afresh, so pretraining has nothing to hand on
        return train_grammars(*grammar_lessons(treebanks, settings, seed), seed, progress)


class SpanParser:
    COST: ClassVar[int] = 3000
    SETTINGS: ClassVar[Settings] = {**spans.SETTINGS, "headed": True}

    def __init__(self, parameters: Parameters) -> None:
        self._parser = spans.SpanParser(parameters)

    def chart(self, sentences: Sequence[Sentence]) -> DerivedChart:
        return DerivedChart(self._parser.chart(sentences))

    @staticmethod
    def train(
        treebanks: Sequence[Treebank],
        settings: Settings,
        seed: int,
        start: Parameters | None = None,
        progress: Progress = no_progress,
    ) -> Parameters:
        chains = {"chains": relation_chains(settings["labels"])}
        return train_spans(treebanks, settings | chains, seed, start, progress)

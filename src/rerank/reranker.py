"""The maxent model applied to trees of either kind."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import exp, inf
from typing import Any

import numpy as np

from rerank import maxent
from rerank.features.candidates import CandidateFeatures
from rerank.features.columns import Columns
from rerank.features.parameters import Parameters, Settings
from rerank.features.phrases import PhraseFeatures
from rerank.kernels import Array
from rerank.treebanks.brackets import bracket_errors
from rerank.treebanks.folds import assign_folds
from rerank.treebanks.sentence import Sentence
from rerank.treebanks.trees import correct_arcs

HELD_OUT = "held_out"
_FOLDS = 3

List = Any
"""`Candidates` or, if the settings have `chains`, `PhraseCandidates`."""


def _features(settings: Settings) -> CandidateFeatures | PhraseFeatures:
    return (PhraseFeatures if "chains" in settings else CandidateFeatures)(settings)


def gains_of(gold: Sentence, listed: List, settings: Settings) -> Array:
    if "chains" in settings:
        return -bracket_errors(gold.trees[0], listed.brackets, settings["chains"])
    return correct_arcs(gold, listed.heads, listed.labels, settings["labels"]) - len(gold)


def full_weights(parameters: Parameters, columns: Columns) -> Array:
    weights = np.zeros(len(columns.groups))
    weights[parameters.arrays["columns"]] = parameters.arrays["weights"]
    return weights


class Reranker:
    def __init__(self, parameters: Parameters) -> None:
        self.settings = parameters.settings
        self.parsers: list[str] = self.settings["parsers"]
        self.list_size = self.settings["list_size"]
        self._features = _features(self.settings)
        self._weights = full_weights(parameters, self._features.columns)
        # As `plain_reranker` makes it, which needs no features.
        self._is_sum = np.array_equal(parameters.arrays["weights"], np.ones(2 * len(self.parsers)))

    def scores(self, sentences: Sequence[Sentence], lists: Sequence[List]) -> list[Array]:
        """The unnormalised log probability of each tree of each list."""
        if self._is_sum:
            scores = np.concatenate([listed.scores for listed in lists]).sum((1, 2))
        else:
            scores = np.atleast_1d(self._features.matrix(sentences, lists) @ self._weights)
        starts = accumulate((len(listed.scores) for listed in lists), initial=0)
        return [scores[start:end] for start, end in pairwise(starts)]

    def group_scores(
        self, sentences: Sequence[Sentence], lists: Sequence[List]
    ) -> dict[str, Array]:
        """What each group that has weights adds to the score of each tree of all lists."""
        matrix, groups = (
            self._features.matrix(sentences, lists).tocsr(),
            self._features.columns.groups,
        )
        used = dict.fromkeys(groups[self._weights != 0].tolist())
        return {name: matrix @ (self._weights * (groups == name)) for name in used}

    def parts(self, sentence: Sentence, listed: List) -> dict[tuple[str, str], Array]:
        """Each tree's score by group and, for dependencies, by feature."""
        if isinstance(self._features, CandidateFeatures):
            return self._features.parts(sentence, listed, self._weights)
        return {(name, "all"): own for name, own in self.group_scores([sentence], [listed]).items()}


def ranked(scores: Array, count: int) -> list[tuple[int, int, float]]:
    """The rank, number and probability of the best `count` trees of a list."""
    values = scores.tolist()
    order = sorted(range(len(values)), key=values.__getitem__, reverse=True)[:count]
    odds = [exp(value - values[order[0]]) for value in values]
    trees, total = (tree for tree in order if values[tree] > -inf), sum(odds)
    return [(rank, tree, odds[tree] / total) for rank, tree in enumerate(trees, 1)]


def plain_reranker(settings: Settings) -> Parameters:
    """Ranks by the sum of the parsers' scores, and so needs no jackknifed lists."""
    columns = np.arange(2 * len(settings["parsers"]))
    settings = {**settings, "word_groups": {}, "plugins": [], "groups": ["scores"]}
    return Parameters(settings, {"columns": columns, "weights": np.ones(len(columns))})


def fit_weights(
    data: maxent.Lists,
    columns: Columns,
    folds: Sequence[int],
    training: Array,
    settings: Settings,
    start: Array | None = None,
) -> tuple[Parameters, Array]:
    """Choose features on all lists and fit to those that `training` marks; the rest are dev's.

    Also returns each candidate's held-out score.
    """
    data.features.eliminate_zeros()
    start = 0.5 * (columns.groups == "scores") if start is None else start
    problem = maxent.Problem(data, columns.groups, columns.dense, start)
    choice, held_out = maxent.cross_validate(problem, folds)
    weights = maxent.fit(data.select(training), problem.penalties(choice), problem.start)
    factor = maxent.calibrate(data, held_out)
    weights, held_out = factor * weights, factor * held_out
    arrays = {"columns": np.flatnonzero(weights), "weights": weights[weights != 0]}
    return Parameters({**settings, **choice._asdict()}, arrays), held_out


def train_reranker(
    sentences: Sequence[Sentence], lists: Sequence[List], training: int, settings: Settings
) -> Parameters:
    """The sentences have predicted tags and gold trees. The first `training` are not dev's.

    The array `HELD_OUT` has each tree's score by cross-validation, and is no part of the model.
    """
    features = _features(settings)
    gains = [gains_of(sentence, listed, settings) for sentence, listed in zip(sentences, lists)]
    matrix = features.matrix(sentences, lists).tocsr()
    data = maxent.Lists(matrix, np.array([len(gain) for gain in gains]), np.concatenate(gains))
    folds, own = assign_folds(sentences, _FOLDS), np.arange(len(lists)) < training
    fitted, held_out = fit_weights(data, features.columns, folds, own, settings)
    return Parameters(fitted.settings, fitted.arrays | {HELD_OUT: held_out})

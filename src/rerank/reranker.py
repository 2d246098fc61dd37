"""The maxent model applied to dependency trees."""

from collections.abc import Sequence

import numpy as np

from rerank import maxent
from rerank.features.candidates import CandidateFeatures
from rerank.features.parameters import Parameters, Settings
from rerank.kernels import Array
from rerank.treebanks.folds import assign_folds
from rerank.treebanks.sentence import Sentence
from rerank.treebanks.trees import Candidates, correct_arcs

_FOLDS = 3


class Reranker:
    def __init__(self, parameters: Parameters) -> None:
        settings, arrays = parameters
        self.parsers: list[str] = settings["parsers"]
        self.list_size: int = settings["list_size"]
        self._features = CandidateFeatures(settings)
        self._weights = np.zeros(len(self._features.groups))
        self._weights[arrays["columns"]] = arrays["weights"]

    def scores(self, sentences: Sequence[Sentence], lists: Sequence[Candidates]) -> list[Array]:
        """The unnormalised log probability of each tree of each list."""
        scores = np.atleast_1d(self._features.matrix(sentences, lists) @ self._weights)
        return np.split(scores, np.cumsum([len(candidates.heads) for candidates in lists])[:-1])


def plain_reranker(settings: Settings) -> Parameters:
    """Ranks by the sum of the parsers' scores, and so needs no jackknifed lists."""
    columns = np.arange(2 * len(settings["parsers"]))
    settings = {**settings, "word_groups": {}, "groups": ["scores"]}
    return Parameters(settings, {"columns": columns, "weights": np.ones(len(columns))})


def train_reranker(
    sentences: Sequence[Sentence], lists: Sequence[Candidates], training: int, settings: Settings
) -> Parameters:
    """Choose features on all lists and fit to the first `training`; the rest are dev's.

    The sentences have predicted tags and gold trees.
    """
    features = CandidateFeatures(settings)
    labels = settings["labels"]
    gains = [correct_arcs(s, c.heads, c.labels, labels) - len(s) for s, c in zip(sentences, lists)]
    matrix = features.matrix(sentences, lists).tocsr()
    matrix.eliminate_zeros()
    data = maxent.Lists(matrix, np.array([len(gain) for gain in gains]), np.concatenate(gains))
    problem = maxent.Problem(
        data, features.groups, features.dense, 0.5 * (features.groups == "scores")
    )
    choice, held_out = maxent.cross_validate(problem, assign_folds(sentences, _FOLDS))
    own = data.select(np.arange(len(lists)) < training)
    weights = maxent.fit(own, problem.penalties(choice), problem.start)
    weights *= maxent.calibrate(data, held_out)
    arrays = {"columns": np.flatnonzero(weights), "weights": weights[weights != 0]}
    return Parameters({**settings, **choice._asdict()}, arrays)

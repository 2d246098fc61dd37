"""Merging the parsers' n-best lists, and having every parser score every tree."""

from collections.abc import Sequence

import numpy as np

from rerank import crossover
from rerank.features.linear import MAX_CLASSES
from rerank.kernels import Array
from rerank.parsers.dependency.interface import Chart
from rerank.treebanks.trees import Candidates, Trees

_MOST_GRAFTS = 300  # only a sentence of hundreds of words has more


class _Pool:
    """The distinct trees of one sentence, in order of appearance, and the scores of the first."""

    def __init__(self, lists: Sequence[Trees], parsers: int) -> None:
        self._numbers: dict[bytes, int] = {}
        self.trees, self.scores = lists[0].first(0), np.empty((0, parsers, 2))
        self.listed = self.add(Trees(*map(np.concatenate, zip(*lists))))

    def add(self, trees: Trees) -> list[int]:
        """The number of each tree in the pool."""
        codes, known = trees.heads * MAX_CLASSES + trees.labels, self._numbers
        rows = codes.view(np.dtype((np.void, codes.strides[0]))).ravel().tolist()
        numbers = [known.setdefault(row, len(known)) for row in rows]
        codes = np.frombuffer(b"".join(known), np.int32).reshape(len(known), -1)
        self.trees = Trees(codes // MAX_CLASSES, codes & (MAX_CLASSES - 1))
        return numbers

    def unscored(self) -> Trees:
        return Trees(self.trees.heads[len(self.scores) :], self.trees.labels[len(self.scores) :])

    def sums(self) -> Array:
        return np.add.reduce(self.scores, (1, 2), np.float32)


def _score(charts: Sequence[Chart], pools: Sequence[_Pool]) -> None:
    new, start = [pool.unscored() for pool in pools], 0
    scores = np.stack([np.concatenate(chart.score(new)) for chart in charts], 1)
    for pool, own in zip(pools, new):
        rows = slice(start, start := start + len(own.heads))
        pool.scores = np.concatenate([pool.scores, scores[rows]])


def _cross(charts: Sequence[Chart], pools: Sequence[_Pool], count: int) -> None:
    grafts = [crossover.grafts(pool.trees, int(pool.sums().argmax())) for pool in pools]
    grafts = [own.first(_MOST_GRAFTS) for own in grafts]
    numbers = list(map(_Pool.add, pools, grafts))
    _score(charts, pools)
    for pool, grafted, own in zip(pools, grafts, numbers):
        pool.add(crossover.combinations(grafted, pool.sums()[own], count))
    _score(charts, pools)


def merge(charts: Sequence[Chart], count: int) -> list[Candidates]:
    """For each sentence, `count` trees from each parser and their crossovers, each once."""
    if len(charts) == 1:
        own, ranks = charts[0].nbest(count), np.arange(1, count + 1, dtype=np.int32)[:, None]
        pairs = zip(own, charts[0].score(own))
        return [
            Candidates(*trees, scores[:, None], ranks[: len(scores)]) for trees, scores in pairs
        ]
    lists = list(zip(*(chart.nbest(count) for chart in charts)))
    pools, merged = [_Pool(own, len(charts)) for own in lists], []
    _score(charts, pools)
    _cross(charts, pools, 2 * count)
    for pool, proposed in zip(pools, lists):
        ranks, numbers = np.zeros(pool.scores.shape[:2], np.int32), iter(pool.listed)
        for parser, trees in enumerate(proposed):
            for rank in range(len(trees.heads)):
                ranks[next(numbers), parser] = rank + 1
        merged.append(Candidates(*pool.trees, pool.scores, ranks))
    return merged


def extend(candidates: Candidates, more: Candidates) -> Candidates:
    """`candidates`, followed by those of `more` that are new, which get no ranks."""
    pool = _Pool([Trees(*candidates[:2])], 0)
    new = more.select(np.array(pool.add(Trees(*more[:2]))) >= len(candidates.heads))
    new.ranks[:] = 0
    return Candidates(*map(np.concatenate, zip(candidates, new)))

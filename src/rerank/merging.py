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
    """The distinct trees of one sentence, in order of appearance."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}
        self._scores: list[Array] = []

    def add(self, trees: Trees) -> list[int]:
        """The number of each tree in the pool."""
        codes = trees.heads * MAX_CLASSES + trees.labels
        rows = codes.view(f"V{codes[0].nbytes}").ravel().tolist()
        return [self._numbers.setdefault(row, len(self._numbers)) for row in rows]

    def trees(self, start: int = 0) -> Trees:
        rows = list(self._numbers)
        codes = np.frombuffer(b"".join(rows[start:]), np.int32).reshape(-1, len(rows[0]) // 4)
        return Trees(*np.divmod(codes, MAX_CLASSES))

    def unscored(self) -> Trees:
        return self.trees(sum(map(len, self._scores)))

    def add_scores(self, scores: Array) -> None:
        self._scores.append(scores)

    def scores(self) -> Array:
        return np.concatenate(self._scores)

    def sums(self) -> Array:
        return self.scores().sum((1, 2), np.float32)


def _score(charts: Sequence[Chart], pools: Sequence[_Pool]) -> None:
    new = [pool.unscored() for pool in pools]
    for pool, scores in zip(pools, zip(*(chart.score(new) for chart in charts))):
        pool.add_scores(np.stack(scores, 1))


def _cross(charts: Sequence[Chart], pools: Sequence[_Pool], count: int) -> None:
    grafts = [crossover.grafts(pool.trees(), int(pool.sums().argmax())) for pool in pools]
    grafts = [own.first(_MOST_GRAFTS) for own in grafts]
    numbers = list(map(_Pool.add, pools, grafts))
    _score(charts, pools)
    for pool, grafted, own in zip(pools, grafts, numbers):
        pool.add(crossover.combinations(grafted, pool.sums()[own], count))
    _score(charts, pools)


def merge(charts: Sequence[Chart], count: int) -> list[Candidates]:
    """For each sentence, `count` trees from each parser and their crossovers, each once."""
    lists = list(zip(*(chart.nbest(count) for chart in charts)))
    pools = [_Pool() for _ in lists]
    listed = [[pool.add(trees) for trees in own] for pool, own in zip(pools, lists)]
    _score(charts, pools)
    if len(charts) > 1:
        _cross(charts, pools, 2 * count)
    merged = []
    for pool, own in zip(pools, listed):
        scores = pool.scores()
        ranks = np.zeros(scores.shape[:2], np.int32)
        for parser, numbers in enumerate(own):
            ranks[numbers, parser] = range(1, len(numbers) + 1)
        merged.append(Candidates(*pool.trees(), scores, ranks))
    return merged


def extend(candidates: Candidates, more: Candidates) -> Candidates:
    """`candidates`, followed by those of `more` that are new, which get no ranks."""
    pool = _Pool()
    known = len(pool.add(Trees(*candidates[:2])))
    new = more.select(np.array(pool.add(Trees(*more[:2]))) >= known)
    new.ranks[:] = 0
    return Candidates(*map(np.concatenate, zip(candidates, new)))

"""Merging the parsers' n-best lists, and having every parser score every tree."""

from collections.abc import Sequence

import numpy as np

from rerank.kernels import Array, kernel
from rerank.parsers.dependency.interface import Chart
from rerank.parsers.dependency.spanning import graph_of, k_best_trees
from rerank.treebanks.trees import Candidates, Trees

_LABELS = 1024


@kernel
def _edge_votes(heads: Array, labels: Array, ranks: Array, count: int) -> tuple[Array, Array]:
    """The distinct labelled arcs as sorted codes, and how early the parsers list each."""
    trees, n = heads.shape
    codes, votes = np.empty(trees * n, np.int64), np.empty(trees * n)
    earliest = np.empty((trees, ranks.shape[1]), np.int64)
    end = 0
    for word in range(1, n):
        start = end
        for tree in range(trees):
            code = (word * n + heads[tree, word]) * _LABELS + labels[tree, word]
            edge = start
            while edge < end and codes[edge] != code:
                edge += 1
            if edge == end:
                codes[edge], earliest[edge - start] = code, 2 * count
                end += 1
            for parser in range(ranks.shape[1]):
                if 0 < ranks[tree, parser] < earliest[edge - start, parser]:
                    earliest[edge - start, parser] = ranks[tree, parser]
        for edge in range(start, end):
            votes[edge] = -0.5 * np.log(earliest[edge - start, 0])
            for parser in range(ranks.shape[1]):
                votes[edge] -= np.log(earliest[edge - start, parser])
    return codes[:end], votes[:end]


def blends(trees: Trees, ranks: Array, count: int) -> Trees:
    """The best spanning trees over the arcs of all lists (Sagae and Lavie, 2006).

    In a long sentence each parser is right in other places, and no list holds the combination.
    The first parser, the strongest, has half a vote more.
    """
    n = trees.heads.shape[1]
    codes, votes = _edge_votes(*trees, ranks, count)
    arcs, labels = np.divmod(codes, _LABELS)
    graph = graph_of(n - 1, arcs % n, arcs // n, votes)
    edges = k_best_trees(graph, count)
    blended = Trees(graph.heads[edges], labels[edges].astype(np.int32))
    blended.heads[:, 0] = blended.labels[:, 0] = 0
    return blended


def union(lists: Sequence[Trees]) -> tuple[Trees, Array]:
    """The distinct trees in order of appearance, and their ranks [tree, list], 0 if absent."""
    heads, labels = (np.concatenate(column) for column in zip(*lists))
    codes = (heads * _LABELS + labels).view(f"V{heads.shape[1] * heads.itemsize}").ravel().tolist()
    numbers: dict[bytes, int] = {}
    rows = np.array([numbers.setdefault(code, len(numbers)) for code in codes])
    ranks, first = np.zeros((len(numbers), len(lists)), np.int32), np.empty(len(numbers), np.int64)
    first[rows] = np.arange(len(rows))
    start = 0
    for column, trees in enumerate(lists):
        ranks[rows[start : start + len(trees.heads)], column] = range(1, len(trees.heads) + 1)
        start += len(trees.heads)
    return Trees(heads[first], labels[first]), ranks


def merge(charts: Sequence[Chart], count: int) -> list[Candidates]:
    """For each sentence, `count` trees from each parser and as many blends, without repeats."""
    merged = []
    for lists in zip(*(chart.nbest(count) for chart in charts)):
        trees, ranks = union(lists)
        if len(charts) > 1:
            trees, ranks = union([*lists, blends(trees, ranks, count)])
        merged.append((trees, ranks[:, : len(charts)].copy()))
    scores = zip(*(chart.score([trees for trees, _ in merged]) for chart in charts))
    return [
        Candidates(*trees, np.stack(own, 1), ranks) for (trees, ranks), own in zip(merged, scores)
    ]


def extend(candidates: Candidates, more: Candidates) -> Candidates:
    """`candidates`, followed by those of `more` that are new, which get no ranks."""
    _, ranks = union([Trees(*candidates[:2]), Trees(*more[:2])])
    new = more.select(ranks[len(candidates.heads) :, 1] - 1)
    new.ranks[:] = 0
    return Candidates(*map(np.concatenate, zip(candidates, new)))

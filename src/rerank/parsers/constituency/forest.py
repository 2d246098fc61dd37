"""Forests: sets of binarised trees that share their parts.

A pruned chart, an n-best list and a stretch of a treebank are all forests, so that parsing,
scoring and training take the same inside and outside passes.
"""

from typing import NamedTuple

import numpy as np

from rerank.kernels import Array, kernel

SYMBOL = 2
RULE, LEFT, RIGHT = range(3)


class Forest(NamedTuple):
    """Children come before parents. A node without edges is a word under a tag."""

    nodes: Array  # int32 [node, 3]: start, end, symbol
    firsts: Array  # int32 [node + 1], into `edges`
    edges: Array  # int32 [edge, 3]: rule, left node, right node or -1
    roots: Array  # int32 [tree]


class Lattice(NamedTuple):
    """The tags that each word may have."""

    tags: Array  # int32 [word, choice]: symbols, then -1
    weights: Array  # float32 [word, choice]
    rows: Array  # int32 [word, choice, view]: rows of a grammar's lexicon, or 0


@kernel
def prune(forest: Forest, posteriors: Array, floor: float) -> Forest:
    """The edges above `floor`, and each kept node's best, so that a tree always remains."""
    nodes, firsts, edges, roots = forest
    numbers, kept = np.zeros(len(nodes) + 1, np.int32), np.zeros(len(edges), np.bool_)
    numbers[roots[0]] = 1
    for node in range(len(nodes) - 1, -1, -1):
        if numbers[node]:
            best = firsts[node]
            for edge in range(firsts[node], firsts[node + 1]):
                best = edge if posteriors[edge] > posteriors[best] else best
            for edge in range(firsts[node], firsts[node + 1]):
                if edge == best or posteriors[edge] > floor:
                    kept[edge] = numbers[edges[edge, LEFT]] = numbers[edges[edge, RIGHT]] = 1
    new = Forest(np.empty_like(nodes), np.zeros_like(firsts), np.empty_like(edges), roots.copy())
    numbers[-1], count, size = -1, 0, 0
    for node in range(len(nodes)):
        if numbers[node]:
            for field in range(3):
                new.nodes[count, field] = nodes[node, field]
            for edge in range(firsts[node], firsts[node + 1]):
                if kept[edge]:
                    new.edges[size, RULE] = edges[edge, RULE]
                    for side in (LEFT, RIGHT):
                        new.edges[size, side] = numbers[edges[edge, side]]
                    size += 1
            numbers[node], count = count, count + 1
            new.firsts[count] = size
    new.roots[0] = count - 1
    return Forest(
        new.nodes[:count].copy(), new.firsts[: count + 1].copy(), new.edges[:size].copy(), new.roots
    )


def edge_heads(forest: Forest) -> Array:
    """The node [edge] that each edge builds."""
    return np.repeat(np.arange(len(forest.nodes)), forest.firsts[1:] - forest.firsts[:-1])

"""The k best trees of a forest (Huang and Chiang, 2005, algorithm 2)."""

from typing import NamedTuple

import numpy as np

from rerank.kernels import Array, inner, int64, kernel
from rerank.parsers.constituency.forest import LEFT, RIGHT, Forest
from rerank.treebanks.brackets import BARE, CHAIN, END, START


class _Lists(NamedTuple):
    """Derivations [node, rank]. The last node stands for the right child of a unary edge."""

    scores: Array
    keys: Array  # a hash of the brackets, which leaves out the tags
    ways: Array  # [node, rank, 3]: the edge, and the ranks of its children
    sizes: Array  # [node]


@inner
def _score(f: Forest, scores: Array, lists: _Lists, edge: int, a: int, b: int) -> float:
    left, right = f.edges[edge, LEFT], f.edges[edge, RIGHT]
    if a >= lists.sizes[left] or b >= lists.sizes[right]:
        return -np.inf
    return scores[edge] + lists.scores[left, a] + lists.scores[right, b]


@kernel
def _derivations(f: Forest, scores: Array, chains: Array, count: int) -> _Lists:
    shape = (len(f.nodes) + 1, count)
    lists = _Lists(
        np.zeros(shape),
        np.zeros(shape, np.int64),
        np.empty((*shape, 3), np.int32),
        np.ones(shape[0], np.int64),
    )
    # Trees that differ only in tags are one, so more than `count` may have to be drawn.
    draws = 16 * count
    waiting, gains = (
        np.empty((len(f.edges) + draws + 1, 3), np.int64),
        np.empty(len(f.edges) + draws + 1),
    )
    for node in range(len(f.nodes)):
        size, found = f.firsts[node + 1] - f.firsts[node], 0
        for place in range(size):
            edge = int64(f.firsts[node] + place)
            waiting[place, 0], waiting[place, 1], waiting[place, 2] = edge, 0, 0
            gains[place] = _score(f, scores, lists, edge, waiting[place, 1], waiting[place, 2])
        for _ in range(draws if size else 0):
            best = 0
            for place in range(size):
                best = place if gains[place] > gains[best] else best
            if found == count or (found and gains[best] == -np.inf):
                break
            edge, a, b = waiting[best, 0], waiting[best, 1], waiting[best, 2]
            key = lists.keys[f.edges[edge, LEFT], a] + lists.keys[f.edges[edge, RIGHT], b]
            if chains[edge] != BARE:
                own = ((f.nodes[node, START] << 16) + f.nodes[node, END] << 24) + chains[edge]
                own *= 0x1E3779B97F4A7C15
                key += (own ^ own >> 29) * 0x3F58476D1CE4E5B9
            is_new = True
            for rank in range(found):
                is_new &= lists.keys[node, rank] != key
            if is_new:
                lists.scores[node, found], lists.keys[node, found] = gains[best], key
                for field in range(3):
                    lists.ways[node, found, field] = waiting[best, field]
                lists.sizes[node] = found = found + 1
            waiting[best, 2], gains[best] = b + 1, _score(f, scores, lists, edge, a, b + 1)
            if b == 0:
                waiting[size, 0], waiting[size, 1], waiting[size, 2] = edge, a + 1, b
                gains[size], size = _score(f, scores, lists, edge, a + 1, b), size + 1
    return lists


@kernel
def k_best(f: Forest, scores: Array, chains: Array, count: int) -> tuple[Array, Array]:
    """Brackets and scores of up to `count` distinct trees. Of equals, the earlier edge's is first.

    A tree's score is the sum of `scores` [edge]. `chains` [edge] are those of unary edges.
    """
    lists, root = _derivations(f, scores, chains, count), f.roots[0]
    room = 2 * f.nodes[root, END] - 1
    brackets, stack = (
        np.zeros((lists.sizes[root], room, 3), np.int32),
        np.empty((room, 2), np.int64),
    )
    backwards = np.empty((room, 3), np.int32)
    for tree in range(len(brackets)):
        stack[0, 0], stack[0, 1], depth, rows, closed = root, tree, 1, 0, False
        while depth:
            depth -= 1
            node, rank, chain = stack[depth, 0], stack[depth, 1], BARE
            is_word = f.firsts[node] == f.firsts[node + 1]
            if not is_word:
                edge = lists.ways[node, rank, 0]
                chain = chains[edge]
                for side in (LEFT, RIGHT):
                    if f.edges[edge, side] >= 0:
                        stack[depth, 0], stack[depth, 1] = (
                            f.edges[edge, side],
                            lists.ways[node, rank, side],
                        )
                        depth += 1
            if chain != BARE or (is_word and not closed):
                backwards[rows, START], backwards[rows, END] = (
                    f.nodes[node, START],
                    f.nodes[node, END],
                )
                backwards[rows, CHAIN], rows = chain, rows + 1
            closed = chain != BARE
        for row in range(rows):
            for field in range(3):
                brackets[tree, row, field] = backwards[rows - 1 - row, field]
    return brackets, lists.scores[root, : len(brackets)].copy()

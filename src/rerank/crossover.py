"""New trees from pieces of listed ones.

In a long sentence each parser is right in other places, and no list holds the combination. A
*graft* is the best tree with one local difference taken from another tree. Once the grafts have
scores, the promising ones are applied together.
"""

import numpy as np

from rerank.features.linear import best_indices
from rerank.kernels import Array, has, inner, kernel
from rerank.parsers.dependency.hashed import combine
from rerank.treebanks.trees import Trees, chosen_trees


@inner
def _is_tree(heads: Array, base: Array) -> bool:
    """For `heads` that differ from those of the tree `base` in a few words."""
    roots = 0
    for word in range(1, len(heads)):
        roots += heads[word] == 0
        above, steps = word, len(heads)
        while heads[word] != base[word] and above != 0:
            above, steps = heads[above], steps - 1
            if steps == 0:
                return False
    return roots == 1


@inner
def _group(heads: Array, base: Array, groups: Array) -> None:
    """Give one number to reattached words that hang together in either tree."""
    for word in range(len(heads)):
        groups[word] = word
    for word in range(1, len(heads)):
        for head in (heads[word], base[word]):
            if heads[word] != base[word] and heads[head] != base[head]:
                old = groups[head]
                for other in range(len(heads)):
                    if groups[other] == old:
                        groups[other] = groups[word]


@kernel
def grafts(trees: Trees, base: int) -> Trees:
    """Tree `base`, then its variants with one word, or one group of words, as in another tree."""
    heads, labels = trees
    n = heads.shape[1]
    room = 4 * n + 1
    found = Trees(np.empty((room + 1, n), np.int32), np.empty((room + 1, n), np.int32))
    keys, groups = np.zeros(room, np.int64), np.empty(n, np.int64)
    for word in range(n):
        found.heads[0, word], found.labels[0, word] = heads[base, word], labels[base, word]
    count = 1
    for tree in range(len(heads)):
        _group(heads[tree], heads[base], groups)
        for word in range(1, n):
            if heads[tree, word] == heads[base, word] and labels[tree, word] == labels[base, word]:
                continue
            for whole_group in range(2):
                key = 1
                for w in range(n):
                    taken = w == word or (whole_group and groups[w] == groups[word])
                    source = tree if taken else base
                    found.heads[count, w], found.labels[count, w] = (
                        heads[source, w],
                        labels[source, w],
                    )
                    if taken:
                        key = combine(key, (w * n + heads[tree, w]) * 2048 + labels[tree, w])
                if (
                    count < room
                    and not has(keys, count, key)
                    and _is_tree(found.heads[count], heads[base])
                ):
                    keys[count] = key
                    count += 1
    return Trees(found.heads[:count].copy(), found.labels[:count].copy())


@inner
def _apply(grafted: Trees, graft: int, trees: Trees, source: int, target: int) -> bool:
    """Write tree `source` with a graft into `target`; false if the two clash."""
    for word in range(trees.heads.shape[1]):
        base = grafted.heads[0, word], grafted.labels[0, word]
        old = trees.heads[source, word], trees.labels[source, word]
        new = grafted.heads[graft, word], grafted.labels[graft, word]
        if new != base and old != base:
            return False
        trees.heads[target, word], trees.labels[target, word] = old if new == base else new
    return _is_tree(trees.heads[target], grafted.heads[0])


@kernel
def combinations(grafted: Trees, scores: Array, count: int) -> Trees:
    """The `count` best sets of grafts, were their gains in `scores` to add up."""
    n = grafted.heads.shape[1]
    trees = Trees(np.empty((2 * count, n), np.int32), np.empty((2 * count, n), np.int32))
    gains, order = np.full(2 * count, -np.inf, np.float32), np.empty(count, np.int64)
    for word in range(n):
        trees.heads[0, word], trees.labels[0, word] = (
            grafted.heads[0, word],
            grafted.labels[0, word],
        )
    gains[0] = order[0] = 0
    size = 1
    promising = np.empty(count + n // 4, np.int64)
    for graft in promising[: best_indices(scores, -np.inf, promising)]:
        target = 0
        for source in order[: size if graft else 0]:
            while gains[target] > -np.inf:
                target += 1
            if _apply(grafted, graft, trees, source, target):
                gains[target] = gains[source] + scores[graft] - scores[0]
        size = best_indices(gains, -np.inf, order)
        for tree in range(len(gains)):
            if not has(order, size, tree):
                gains[tree] = -np.inf
    return chosen_trees(trees, order, size)

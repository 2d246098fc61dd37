"""The sparse graph parser's search, after Bohnet (2010) and Björkelund et al. (2013).

First-order scores prune the arcs. From the best projective tree over what is left, the search
moves one word at a time, crossing arcs if that pays. It always goes on from the best tree it has
met, so it first climbs to a peak and then lists the peak's neighbourhood in order of score.
"""

from typing import NamedTuple

import numpy as np

from rerank.features import linear
from rerank.features.linear import Learner
from rerank.kernels import Array, has, inner, int64, kernel
from rerank.parsers.dependency import sparse_parts as parts
from rerank.parsers.dependency.agenda import new_agenda, pop, push
from rerank.parsers.dependency.eisner import best_projective_tree
from rerank.parsers.dependency.hashed import combine
from rerank.parsers.dependency.sparse_parts import GRANDPARENT, NO_LABEL, SIBLING, Parts
from rerank.treebanks.trees import ROOT_LABEL, Trees, chosen_trees, dominates

_NO_TREE = Trees(np.empty((0, 0), np.int32), np.empty((0, 0), np.int32))
_LABELS = 2
_MOST_CLIMBS = 30


class Edges(NamedTuple):
    """The labelled arcs left after pruning, all [word, edge]. Head -1 pads."""

    heads: Array
    labels: Array
    scores: Array


@kernel
def first_order(p: Parts) -> Array:
    """Unlabelled arc scores [dependent, head]."""
    n = len(p.table)
    arcs = np.full((n, n), -np.inf, np.float32)
    for dependent in range(1, n):
        for head in range(n):
            if head != dependent:
                arcs[dependent, head] = parts.arc_score(p, head, dependent)
    return arcs


@kernel
def prune(p: Parts, arcs: Array, gold: Trees, margin: float) -> Edges:
    """Each word's best heads and the word before it, so that a projective tree exists.

    A `gold` tree, if there is one, stays within reach, and every error scores a `margin` more.
    """
    n, width = len(arcs), _LABELS * (p.model.heads + 2)
    edges = Edges(
        np.full((n, width), -1), np.zeros((n, width), np.int64), np.full((n, width), -np.inf)
    )
    heads, labels = np.empty(p.model.heads + 2, np.int64), np.empty(_LABELS, np.int64)
    scores = np.empty(p.model.labels, np.float32)
    for word in range(1, n):
        count = linear.best_indices(arcs[word], -np.inf, heads[: p.model.heads])
        gold_head = int64(gold.heads[0, word]) if len(gold.heads) else word - 1
        for head in (word - 1, gold_head):
            if not has(heads, count, head):
                heads[count] = head
                count += 1
        for k in range(count):
            parts.label_scores(p, heads[k], word, scores)
            score = arcs[word, heads[k]] + margin * (heads[k] != gold_head)
            if len(gold.heads) and heads[k] == gold_head:
                score += margin / 2
                scores[gold.labels[0, word]] -= margin / 2
            if heads[k] == 0:
                labels[0], found = ROOT_LABEL, 1
            else:
                scores[ROOT_LABEL] = -np.inf
                found = linear.best_indices(scores, -np.inf, labels)
            for j in range(found):
                edge = _LABELS * k + j
                edges.heads[word, edge], edges.labels[word, edge] = heads[k], labels[j]
                edges.scores[word, edge] = score + scores[labels[j]]
    return edges


@kernel
def _projective_start(p: Parts, edges: Edges, reach: float) -> Array:
    """The edge [word] of the best projective tree, each arc with its best label."""
    n, width = edges.heads.shape
    arcs, rows = np.full((n, n), -np.inf, np.float32), np.zeros((n, n), np.int64)
    for word in range(1, n):
        floor = linear.highest(edges.scores[word]) - reach
        for edge in range(0, width, _LABELS):
            head = edges.heads[word, edge]
            if head == word - 1 or (head >= 0 and edges.scores[word, edge] > floor):
                arcs[head, word] = edges.scores[word, edge]
                rows[head, word] = (word * width + edge) // _LABELS
    labels = edges.labels.ravel()[::_LABELS]
    siblings = np.zeros((len(labels), n), np.float32)
    for head in range(1, n):
        for word in range(1, n):
            if arcs[head, word] > -np.inf:
                row = rows[head, word]
                for s in range(min(head, word + 1), max(head + 1, word)):
                    if s == head or arcs[head, s] > -np.inf:
                        third = n if s == head else s
                        other = NO_LABEL if s == head else labels[rows[head, s]]
                        score = parts.pair_score(
                            p, int64(SIBLING), head, word, third, labels[row], other
                        )
                        siblings[row, s] = score
    heads = best_projective_tree(arcs, rows, siblings)
    tree = np.zeros(n, np.int64)
    for word in range(1, n):
        tree[word] = rows[heads[word], word] * _LABELS - word * width
    return tree


@inner
def _surroundings(p: Parts, heads: Array, labels: Array, word: int) -> float:
    """What the higher-order parts gain from the arc into `word`, save others' crossings."""
    head, total = heads[word], 0.0
    for kind in range(3):
        total += parts.word_pair_score(p, kind, heads, labels, word)
    outer = parts.next_sibling(heads, head, word, -1 if word < head else 1)
    if outer < len(heads):
        total += parts.word_pair_score(p, int64(SIBLING), heads, labels, outer)
        heads[word] = -1
        total -= parts.word_pair_score(p, int64(SIBLING), heads, labels, outer)
        heads[word] = head
    for child in range(1, len(heads)):
        if heads[child] == word:
            total += parts.word_pair_score(p, int64(GRANDPARENT), heads, labels, child)
    return total


@inner
def _demotion(edges: Edges, tree: Array, word: int) -> tuple[int, int]:
    """The root word, and its best edge from `word`, or -1 if all were pruned."""
    root = 1
    while edges.heads[root, tree[root]] != 0:
        root += 1
    for edge in range(edges.heads.shape[1]):
        if edges.heads[root, edge] == word:
            return root, edge
    return root, -1


@inner
def _new_root_gain(
    p: Parts, edges: Edges, tree: Array, heads: Array, labels: Array, word: int
) -> float:
    """What making `word` the root, with the old root under it, gains beside its own arc."""
    root, edge = _demotion(edges, tree, word)
    if edge < 0:
        return -np.inf
    head, label = heads[word], labels[word]
    gain = edges.scores[root, edge] - edges.scores[root, tree[root]]
    gain -= parts.second_order_score(p, heads, labels)
    heads[word], labels[word], heads[root], labels[root] = (
        0,
        ROOT_LABEL,
        word,
        edges.labels[root, edge],
    )
    gain += parts.second_order_score(p, heads, labels)
    heads[word], labels[word], heads[root], labels[root] = head, label, 0, ROOT_LABEL
    return gain


@inner
def _move_gains(
    p: Parts, edges: Edges, tree: Array, heads: Array, labels: Array, reach: float, gains: Array
) -> None:
    """Estimate into `gains` [word, edge] what each move gains; skip those that start hopeless."""
    for word in range(len(heads)):
        head, label, now = heads[word], labels[word], np.nan
        for edge in range(gains.shape[1]):
            gains[word, edge] = -np.inf
            new = edges.heads[word, edge]
            gain = edges.scores[word, edge] - edges.scores[word, tree[word]]
            if head == 0 or new < 0 or edge == tree[word] or gain < -reach:
                continue
            if new == 0:
                gains[word, edge] = gain + _new_root_gain(p, edges, tree, heads, labels, word)
            elif not dominates(heads, word, new):
                if np.isnan(now):
                    now = _surroundings(p, heads, labels, word)
                heads[word], labels[word] = new, edges.labels[word, edge]
                gains[word, edge] = gain + _surroundings(p, heads, labels, word) - now
                heads[word], labels[word] = head, label


@kernel
def search(p: Parts, edges: Edges, count: int, reach: float) -> Trees:
    """Up to `count` trees, best first."""
    n, width = edges.heads.shape
    room = count + _MOST_CLIMBS
    trees, scores = np.empty((room, n), np.int64), np.empty(room, np.float32)
    heads, labels = np.zeros((room, n), np.int32), np.zeros((room, n), np.int32)
    gains, moves = np.empty((n, width), np.float32), np.empty(count + 2, np.int64)
    for word, edge in enumerate(_projective_start(p, edges, reach)):
        trees[0, word] = edge
    seen, queue = np.empty(room, np.int64), new_agenda(room * len(moves) + 1, int64(2))
    push(queue, 0.0, (int64(0), int64(0)))  # an estimated score, a tree, and a move from it
    found = 0
    while queue.size[0] and found < room:
        estimate, entry = pop(queue)
        parent, move, ahead = queue.entries[entry, 0], queue.entries[entry, 1], 0
        for other in range(found):
            ahead += scores[other] >= estimate
        if ahead >= count:
            break
        tree = trees[found]
        for word in range(n):
            tree[word] = trees[parent, word]
        if edges.heads[move // width, move % width] == 0:
            root, edge = _demotion(edges, tree, move // width)
            tree[root] = edge
        tree[move // width] = move % width
        key, score = 1, 0.0
        for word in range(1, n):
            heads[found, word] = edges.heads[word, tree[word]]
            labels[found, word] = edges.labels[word, tree[word]]
            key = combine(key, tree[word] + 1)
            score += edges.scores[word, tree[word]]
        if has(seen, found, key):
            continue
        score += parts.second_order_score(p, heads[found], labels[found])
        seen[found], scores[found] = key, score
        _move_gains(p, edges, tree, heads[found], labels[found], reach, gains)
        for move in moves[: linear.best_indices(gains.ravel(), -np.inf, moves)]:
            push(queue, score + gains[move // width, move % width], (found, move))
        found += 1
    best = np.empty(count, np.int64)
    return chosen_trees(
        Trees(heads, labels), best, linear.best_indices(scores[:found], -np.inf, best)
    )


def nbest(p: Parts, count: int, reach: float) -> Trees:
    """An arc is out of reach if its own score is more than `reach` under that of its rival."""
    return search(p, prune(p, first_order(p), _NO_TREE, 0.0), count, reach)


@kernel
def add_loss_gradient(
    p: Parts, learner: Learner, gold: Trees, margin: float, reach: float, pruner_weight: float
) -> None:
    """A structured hinge loss, and one on each word's first-order heads, which do the pruning."""
    arcs = first_order(p)
    wrong = search(p, prune(p, arcs, gold, margin), int64(1), reach)
    parts.add_tree_gradient(p, learner, wrong.heads[0], wrong.labels[0], 1.0)
    parts.add_tree_gradient(p, learner, gold.heads[0], gold.labels[0], -1.0)
    best = np.empty(1, np.int64)
    for word in range(1, len(arcs)):
        head = int64(gold.heads[0, word])
        arcs[word, head] -= margin
        last = linear.best_indices(arcs[word], -np.inf, best) - 1
        if head not in best[: last + 1]:
            parts.add_arc_gradient(p, learner, best[last], word, int64(0), pruner_weight)
            parts.add_arc_gradient(p, learner, head, word, int64(0), -pruner_weight)

"""Exact k-best single-rooted spanning trees (Camerini, Fratta and Maffioli, 1980).

The graph may have parallel edges, which is how labels take part. Edges from the root are
penalised so heavily that a tree has two only where no tree has one.
"""

from typing import NamedTuple

import numpy as np

from rerank.kernels import Array, inner, int64, kernel
from rerank.parsers.dependency.agenda import new_agenda, pop, push

# Keeps a known best tree the best in a tie. Trees nearer in score than this may swap places.
_TIE_BREAK = 1e-7


class Graph(NamedTuple):
    """Edges sorted by dependent; those into word `d` are `starts[d]` to `starts[d + 1]`."""

    starts: Array  # [word + 1], words from 0
    heads: Array  # [edge]
    dependents: Array  # [edge]
    scores: Array  # [edge]


class _Contraction(NamedTuple):
    """Chu-Liu-Edmonds' hierarchy. Nodes are the words, then one for each contracted cycle."""

    parent: Array  # [node]: the cycle that holds it, or -1
    chosen: Array  # [node]: its best incoming edge
    gain: Array  # [node]: that edge's score, less those of the edges it displaces inside
    kept: Array  # [node]: whether that edge is in the tree
    top: Array  # [word]: the outermost node that holds it
    displaced: Array  # [word]: the sum of `gain` over the nodes that hold it, below `top`


@inner
def _contract(graph: Graph, scores: Array, c: _Contraction) -> int:
    """Choose an edge into every node; return the number of nodes, or 0 if there is no tree."""
    words = nodes = len(c.top)
    for word in range(words):
        c.top[word], c.displaced[word], c.parent[word] = word, 0.0, -1
    node = 1
    while node < nodes:
        c.gain[node] = -np.inf
        for word in range(node, node + 1) if node < words else range(1, words):
            if c.top[word] == node:
                for e in range(graph.starts[word], graph.starts[word + 1]):
                    gain = scores[e] - c.displaced[word]
                    if gain > c.gain[node] and c.top[graph.heads[e]] != node:
                        c.gain[node], c.chosen[node] = gain, e
        if c.gain[node] == -np.inf:
            return 0
        above = c.top[graph.heads[c.chosen[node]]]
        while 0 < above < node:
            above = c.top[graph.heads[c.chosen[above]]]
        if above == node:
            c.parent[nodes] = -1
            while c.parent[above] < 0:
                c.parent[above] = nodes
                above = c.top[graph.heads[c.chosen[above]]]
            for word in range(1, words):
                if c.parent[c.top[word]] == nodes:
                    c.displaced[word] += c.gain[c.top[word]]
                    c.top[word] = nodes
            nodes += 1
        node += 1
    return nodes


@inner
def _expand(graph: Graph, c: _Contraction, nodes: int, tree: Array) -> None:
    """Write the best tree's edge into each word."""
    for node in range(nodes):
        c.kept[node] = True
    for node in range(nodes - 1, 0, -1):
        if c.kept[node]:
            inside = graph.dependents[c.chosen[node]]
            tree[inside] = c.chosen[node]
            while inside != node:
                c.kept[inside] = False
                inside = c.parent[inside]


@kernel
def _subtree_ranges(graph: Graph, tree: Array) -> tuple[Array, Array]:
    """Preorder numbers and subtree sizes, which answer "is it below?" in one step."""
    words = len(tree)
    size, depth, deepest = np.full(words, 1), np.zeros(words, np.int64), 0
    for word in range(1, words):
        above = word
        while above:
            above = graph.heads[tree[above]]
            size[above] += 1
            depth[word] += 1
        deepest = max(deepest, depth[word])
    first, free = np.zeros(words, np.int64), np.full(words, 1)
    for level in range(1, deepest + 1):
        for word in range(1, words):
            if depth[word] == level:
                head = graph.heads[tree[word]]
                first[word], free[word] = free[head], free[head] + 1
                free[head] += size[word]
    return first, size


@kernel
def _least_loss(
    graph: Graph, scores: Array, c: _Contraction, tree: Array, forced: Array
) -> tuple[float, int]:
    """How far the second best tree is behind `tree`, and an edge of `tree` that it lacks."""
    first, size = _subtree_ranges(graph, tree)
    least, edge = np.inf, -1
    for e in range(len(scores)):
        node, gain = graph.dependents[e], scores[e]
        if gain == -np.inf or tree[node] == e:
            continue
        while node >= 0:
            if c.kept[node]:
                entry = graph.dependents[c.chosen[node]]
                if 0 <= first[graph.heads[e]] - first[entry] < size[entry]:
                    break  # it would close a cycle, here and in every larger node
                if c.gain[node] - gain < least and not forced[entry]:
                    least, edge = c.gain[node] - gain, c.chosen[node]
            gain -= c.gain[node]
            node = c.parent[node]
    return least, edge


@kernel
def _constrain(graph: Graph, scores: Array, rules: Array, last: int) -> tuple[Array, Array]:
    """Scores under a chain of `rules` [rule, 3]: previous rule, edge, whether it is forced."""
    constrained, forced = scores.copy(), np.zeros(len(graph.starts) - 1, np.bool_)
    while last >= 0:
        previous, edge, force = rules[last]
        if force:
            word = graph.dependents[edge]
            forced[word] = True
            for other in range(graph.starts[word], graph.starts[word + 1]):
                if other != edge:
                    constrained[other] = -np.inf
        else:
            constrained[edge] = -np.inf
        last = previous
    return constrained, forced


@kernel
def k_best_trees(graph: Graph, count: int) -> Array:
    """Edges [tree, word] of the best trees, in falling order of score. Column 0 is unused."""
    words = len(graph.starts) - 1
    penalty, scores = 1.0, np.empty(len(graph.scores))
    for e in range(len(scores)):
        penalty = max(penalty, 2 * words * abs(graph.scores[e]) + 1)
    for e in range(len(scores)):
        scores[e] = graph.scores[e] - penalty * (graph.heads[e] == 0)
    c = _Contraction(
        np.empty(2 * words, np.int64),
        np.empty(2 * words, np.int64),
        np.empty(2 * words),
        np.empty(2 * words, np.bool_),
        np.empty(words, np.int64),
        np.empty(words),
    )
    trees, rules = np.zeros((count, words), np.int64), np.empty((2 * count, 3), np.int64)
    # The second best of each class of trees: minus its loss, the class's best tree and last rule,
    # and the edge that tells the two apart.
    queue, found, none = new_agenda(2 * count, int64(3)), 0, int64(-1)
    push(queue, 0.0, (none, none, none))
    while queue.size[0] and found < count:
        score, entry = pop(queue)
        parent, rule, edge = queue.entries[entry]
        banned = none
        if parent >= 0:
            banned = 2 * found
            for force in range(2):
                row = rules[banned + force]
                row[0], row[1], row[2] = rule, edge, force
        constrained, forced = _constrain(graph, scores, rules, banned)
        nodes = _contract(graph, constrained, c)
        if not nodes:
            break
        _expand(graph, c, nodes, trees[found])
        roots = 0
        for word in range(1, words):
            roots += graph.heads[trees[found, word]] == 0
        if roots > 1:
            break
        found += 1
        if found == count:
            break
        behind, split = _least_loss(graph, constrained, c, trees[found - 1], forced)
        if split >= 0:
            push(queue, score - behind, (found - 1, banned, split))
        if parent >= 0:
            constrained, forced = _constrain(graph, scores, rules, banned + 1)
            for word in range(1, words):
                constrained[trees[parent, word]] += _TIE_BREAK
                score -= scores[trees[found - 1, word]] - scores[trees[parent, word]]
            _expand(graph, c, _contract(graph, constrained, c), trees[parent])
            behind, split = _least_loss(graph, constrained, c, trees[parent], forced)
            if split >= 0:
                push(queue, score - behind, (parent, banned + 1, split))
    return trees[:found]

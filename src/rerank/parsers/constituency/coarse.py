"""The one exhaustive pass: inside and outside under an unsplit grammar, which yields a forest.

A phrase is at most `WIDEST` words wide unless it starts the sentence, so that time and memory grow
only in proportion to a long sentence.
"""

from typing import NamedTuple

import numpy as np

from rerank.kernels import Array, inner, kernel, summing
from rerank.parsers.constituency.binarisation import Symbols, split_keys
from rerank.parsers.constituency.forest import LEFT, RIGHT, RULE, SYMBOL, Forest, Lattice
from rerank.treebanks.brackets import END, START

WIDEST = 120
_EDGES_A_WORD = 2000


class Skeleton(NamedTuple):
    """The rules that the training trees show. Rule 0 stands for all others."""

    rules: Array  # [rule, 4], as `split_keys` gives them; sorted by parent
    weights: Array  # [rule]
    parents: Array  # [symbol + 1], into `rules`
    order: Array  # the rules by group, and in a group by their children
    groups: Array  # into `order`: by left tag, by right tag, other binary rules, unary rules
    tags: int


def build_skeleton(symbols: Symbols, keys: Array, weights: Array) -> Skeleton:
    """From the sorted keys of the rules from 1 on, and their weights."""
    rules, tags = np.vstack([np.full((1, 4), -1, np.int32), split_keys(keys)]), symbols.tags
    rules[0, 3] = 0
    _, left, right, _ = rules[1:].T
    groups = np.select(
        [right < 0, left < tags, right < tags], [2 * tags + 1, left, tags + right], 2 * tags
    )
    order = np.lexsort((right, left, groups))
    return Skeleton(
        rules,
        np.concatenate([[0.0], weights]),
        np.searchsorted(rules[:, 0], np.arange(symbols.size + 1)),
        order + 1,
        np.searchsorted(groups[order], np.arange(2 * tags + 3)),
        tags,
    )


class _Chart(NamedTuple):
    inside: Array  # at `_row` plus the end
    words: int
    widest: int
    symbols: int


@inner
def _row(chart: _Chart, start: int, symbol: int) -> int:
    if start == 0:
        return symbol * chart.words - 1
    return (
        chart.symbols * (chart.words + (start - 1) * chart.widest)
        + symbol * chart.widest
        - start
        - 1
    )


@inner
def _cell(chart: _Chart, start: int, end: int) -> int:
    return end - 1 if start == 0 else chart.words + (start - 1) * chart.widest + end - start - 1


@summing
def _dot(a: Array, b: Array) -> float:
    result = 0.0
    for k in range(len(a)):
        result += a[k] * b[k]
    return result


@inner
def _add_binary(s: Skeleton, chart: _Chart, column: Array, start: int, end: int) -> None:
    """`column` [symbol, start] holds the cells that end at `end`."""
    first = max(start + 1, end - chart.widest)
    for group in range(2 * s.tags + 1):
        low, high = first, end
        if group < s.tags:
            high = start + 2
            if low >= high or chart.inside[_row(chart, start, group) + low] == 0:
                continue
        elif group < 2 * s.tags:
            low = end - 1
            if column[group - s.tags, low] == 0:
                continue
        left = right = -1
        for rule in s.order[s.groups[group] : s.groups[group + 1]]:
            if s.rules[rule, LEFT] != left or s.rules[rule, RIGHT] != right:
                left, right = s.rules[rule, LEFT], s.rules[rule, RIGHT]
                row = _row(chart, start, left)
                both = _dot(chart.inside[row + low : row + high], column[right, low:high])
            column[s.rules[rule, 0], start] += s.weights[rule] * both


@kernel
def _inside(s: Skeleton, lattice: Lattice, span_weights: Array) -> _Chart:
    n, symbols = len(lattice.tags), len(s.parents) - 1
    widest = min(n, WIDEST)
    chart = _Chart(np.zeros(symbols * (n + (n - 1) * widest)), n, widest, symbols)
    column = np.zeros((symbols, n))
    for end in range(1, n + 1):
        for choice, tag in enumerate(lattice.tags[end - 1]):
            if tag >= 0:
                column[tag, end - 1] = lattice.weights[end - 1, choice]
        lowest = max(0, end - widest - 1)
        for place in range(end - 1, lowest - 1, -1):
            start = place if place > lowest else 0
            if end - start > 1:
                _add_binary(s, chart, column, start, end)
            for rule in s.order[s.groups[-2] :]:
                weight = s.weights[rule] * span_weights[start, end]
                column[s.rules[rule, 0], start] += weight * column[s.rules[rule, LEFT], start]
        # Scaling all cells that end here is scaling this word, which no posterior notices.
        prefix = 0.0
        for symbol in range(symbols):
            prefix += column[symbol, 0]
        scale = 1 / prefix if prefix > 0 else 1.0
        for symbol in range(symbols):
            for place in range(lowest, end):
                start = place if place > lowest else 0
                if column[symbol, start]:
                    chart.inside[_row(chart, start, symbol) + end] = scale * column[symbol, start]
                    column[symbol, start] = 0
    return chart


class _Outside(NamedTuple):
    """An *item* is a cell's number times the number of symbols, plus a symbol."""

    posteriors: Array  # [item]
    reached: Array  # [item]: whether a kept edge leads to it
    edges: Array  # kept ones, from the back: rule, left item, right item or -1
    span_weights: Array
    least: float  # the posterior below which a node passes nothing down
    floor: float  # the posterior above which an edge is kept


@inner
def _keep(o: _Outside, free: int, rule: int, left: int, right: int) -> int:
    if free > 0:
        o.edges[free - 1, RULE], o.edges[free - 1, LEFT], o.edges[free - 1, RIGHT] = (
            rule,
            left,
            right,
        )
    o.reached[left] = o.reached[right] = True
    return free - 1


@inner
def _expand(
    s: Skeleton, c: _Chart, o: _Outside, start: int, end: int, symbol: int, free: int
) -> int:
    """Share a node's posterior among its edges. `free` counts the rows of `edges` still unused."""
    cell = _cell(c, start, end) * c.symbols
    share = o.posteriors[cell + symbol] / c.inside[_row(c, start, symbol) + end]
    floor = o.floor if o.reached[cell + symbol] else np.inf
    best, choice = 0.0, (0, 0, 0)
    for rule in range(s.parents[symbol], s.parents[symbol + 1]):
        left, right = s.rules[rule, LEFT], s.rules[rule, RIGHT]
        low = end if right < 0 else end - 1 if right < s.tags else max(start + 1, end - c.widest)
        high = end + 1 if right < 0 else min(start + 2, end) if left < s.tags else end
        row = _row(c, start, left)
        for split in range(low, high):
            value = s.weights[rule] * c.inside[row + split]
            if value:
                second = -1 if right < 0 else _cell(c, split, end) * c.symbols + right
                value *= (
                    o.span_weights[start, end]
                    if right < 0
                    else c.inside[_row(c, split, right) + end]
                )
                first = _cell(c, start, split) * c.symbols + left
                o.posteriors[first] += share * value
                o.posteriors[second] += share * value
                if share * value > floor:
                    free, best = _keep(o, free, rule, first, second), np.inf
                elif value > best:
                    best, choice = value, (rule, first, second)
    if o.reached[cell + symbol] and 0 < best < np.inf:
        free = _keep(o, free, *choice)
    return free


@kernel
def _outside(
    s: Skeleton, c: _Chart, span_weights: Array, least: float, floor: float
) -> tuple[Forest, Array]:
    """The forest has no root if its edges found no room."""
    n, items, room = c.words, len(c.inside) + 1, _EDGES_A_WORD * c.words
    o = _Outside(
        np.zeros(items),
        np.zeros(items, np.bool_),
        np.empty((room, 3), np.int32),
        span_weights,
        least,
        floor,
    )
    nodes, firsts = np.empty((room, 3), np.int32), np.full(room + 1, room, np.int32)
    numbers, marginals = np.empty(items, np.int32), np.zeros((n + 1, n + 1), np.float32)
    root = _cell(c, 0, n) * c.symbols + s.tags
    o.posteriors[root] = o.reached[root] = c.inside[_row(c, 0, s.tags) + n] > 0
    node = free = room
    for start in range(n):
        for end in range(min(n, start + c.widest) if start else n, start, -1):
            cell = _cell(c, start, end) * c.symbols
            for step in range(c.symbols):
                symbol = (s.tags + step) % c.symbols  # categories, inner symbols, tags
                if o.reached[cell + symbol] or o.posteriors[cell + symbol] > least:
                    free = _expand(s, c, o, start, end, symbol, free)
                    if symbol >= s.tags and s.rules[s.parents[symbol], RIGHT] < 0:
                        marginals[start, end] += o.posteriors[cell + symbol]
                if o.reached[cell + symbol] and node > 0:
                    node -= 1
                    nodes[node, START], nodes[node, END], nodes[node, SYMBOL] = start, end, symbol
                    numbers[cell + symbol], firsts[node] = node, free
    if free <= 0 or node == 0:
        node = free = room
    numbers[-1] = node - 1
    for edge in range(free, room):
        for side in (LEFT, RIGHT):
            o.edges[edge, side] = numbers[o.edges[edge, side]] - node
    roots = np.full(int(node < room), room - node - 1, np.int32)
    firsts = (firsts[node:] - free).astype(np.int32)
    return Forest(nodes[node:].copy(), firsts, o.edges[free:].copy(), roots), marginals


def coarse_forest(
    skeleton: Skeleton, lattice: Lattice, span_weights: Array, least: float, floor: float
) -> tuple[Forest, Array]:
    """The edges whose posterior is above `floor`, and each span's chance [start, end] of a phrase.

    Each phrase weighs `span_weights` [start, end] more. Nodes under `least` count as impossible.
    The forest is empty if the rules allow no tree.
    """
    chart = _inside(skeleton, lattice, span_weights)
    while True:
        forest, marginals = _outside(skeleton, chart, span_weights, least, floor)
        if len(forest.roots) or not marginals.any():
            return forest, marginals
        floor = max(10 * floor, 1e-9)

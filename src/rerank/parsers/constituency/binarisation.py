"""Binarising trees into a forest.

Symbols are numbered tags first, then categories from ROOT on, then two *inner* symbols for each
*stem*. Binary rules build inner symbols. One unary rule then closes a span with its whole chain, so
chains of any length survive. A phrase's stem is its innermost category, and its children are joined
from the left; the second inner symbol marks it as complete. In *headed* trees, which are derived
from dependencies, the stem is the head's tag and the head takes first its left sisters and then its
right ones; the second inner symbol marks that it has turned right.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rerank.kernels import Array, inner, int64, kernel
from rerank.parsers.constituency.forest import SYMBOL, Forest
from rerank.treebanks.brackets import BARE, CHAIN, END, START
from rerank.treebanks.phrase_tree import TOP


class Symbols(NamedTuple):
    tags: int  # how many there are; also the symbol of ROOT
    inner: int  # the first inner symbol
    size: int
    tops: Array  # [chain]: the symbol of its outermost category
    stems: Array  # [chain]
    headed: bool


def number_symbols(tags: int, chains: Sequence[Sequence[str]], headed: bool) -> Symbols:
    ends = [TOP, *(chain[end] for chain in chains[1:] for end in (0, -1))]
    numbers = {category: number for number, category in enumerate(dict.fromkeys(ends))}
    tops, stems = (np.array([0, *(numbers[c[end]] for c in chains[1:])]) for end in (0, -1))
    first = tags + len(numbers)
    size = first + 2 * (tags if headed else len(numbers))
    return Symbols(tags, first, size, tags + tops, stems, headed)


class _Builder(NamedTuple):
    """An *item* is a node, or for a word the first of its nodes, one for each tag."""

    nodes: Array
    firsts: Array
    edges: Array
    keys: Array  # [edge]: its rule, as `split_keys` reads it
    choices: Array  # [item]: how many nodes it has
    known: Array  # a hash table [slot, 2] of what items were built from, and the item plus 1
    counts: Array  # [2]: nodes, edges


@inner
def _join(b: _Builder, symbols: Symbols, symbol: int, left: int, right: int, chain: int) -> int:
    """The node over two items or, if `right` is -1, over one. Equal subtrees share a node."""
    second = right if right >= 0 else len(b.nodes) + chain
    source = (left * (len(b.nodes) + len(symbols.tops)) + second) * symbols.size + symbol
    slot = (source * 0x1E3779B97F4A7C15 >> 24) & (len(b.known) - 1)
    while b.known[slot, 1] and b.known[slot, 0] != source:
        slot = (slot + 1) & (len(b.known) - 1)
    if not b.known[slot, 1]:
        node, edge = b.counts[0], b.counts[1]
        for first in range(left, left + b.choices[left]):
            for last in range(right, right + b.choices[right]):
                key = (symbol << 20) + b.nodes[first, SYMBOL]
                b.keys[edge] = (key << 21) + (b.nodes[last, SYMBOL] if last >= 0 else 2**20 + chain)
                b.edges[edge, 1], b.edges[edge, 2] = first, last
                edge += 1
        b.nodes[node, START], b.nodes[node, SYMBOL] = b.nodes[left, START], symbol
        b.nodes[node, END] = b.nodes[right if right >= 0 else left, END]
        b.firsts[node + 1] = b.counts[1] = edge
        b.known[slot, 0], b.known[slot, 1], b.counts[0] = source, node + 1, node + 1
    return b.known[slot, 1] - 1


def split_keys(keys: Array) -> Array:
    """Rules [rule, 4]: parent, left symbol, right symbol or -1, and a unary rule's chain."""
    unary, last = keys >> 20 & 1, keys & 2**20 - 1
    columns = [keys >> 41, keys >> 21 & 2**20 - 1, np.where(unary, -1, last), unary * last]
    return np.column_stack(columns).astype(np.int32)


@inner
def _phrase(b: _Builder, symbols: Symbols, children: Array, chain: int) -> int:
    head, stem, none = 0, symbols.stems[chain], int64(-1)
    if symbols.headed:
        while b.nodes[children[head], SYMBOL] >= symbols.tags:
            head += 1
        stem = b.nodes[children[head], SYMBOL]
    item, symbol = children[head], symbols.inner + 2 * stem
    for sister in range(head - 1, -1, -1):
        item = _join(b, symbols, symbol, children[sister], item, chain)
    for sister in range(head + 1, len(children)):
        second = symbols.headed or sister == len(children) - 1
        item = _join(b, symbols, symbol + second, item, children[sister], chain)
    return _join(b, symbols, symbols.tops[chain], item, none, chain)


@kernel
def binarise(symbols: Symbols, brackets: Array, tags: Array) -> tuple[Forest, Array]:
    """The forest of the trees in `brackets` [bracket, 3], and the key of each edge's rule.

    `tags` are those of a `Lattice`. The forest's rules are left for the caller to look up.
    """
    room = tags.size + 2 * len(brackets)
    slots = 2
    while slots < 2 * len(brackets):
        slots *= 2
    most = 2 * len(brackets) * tags.shape[1] ** 2
    b = _Builder(
        np.empty((room, 3), np.int32),
        np.zeros(room + 1, np.int32),
        np.empty((most, 3), np.int32),
        np.empty(most, np.int64),
        np.ones(room + 1, np.int32),
        np.zeros((slots, 2), np.int64),
        np.zeros(2, np.int64),
    )
    words, stack = np.empty(len(tags), np.int64), np.empty(len(tags), np.int64)
    for word in range(len(tags)):
        words[word] = b.counts[0]
        for tag in tags[word]:
            if tag >= 0:
                node, b.counts[0] = b.counts[0], b.counts[0] + 1
                b.nodes[node, START], b.nodes[node, END], b.nodes[node, SYMBOL] = (
                    word,
                    word + 1,
                    tag,
                )
        b.choices[words[word]] = b.counts[0] - words[word]
    roots, trees, depth = np.empty(len(brackets), np.int32), 0, 0
    for row in range(len(brackets)):
        start, end, chain = brackets[row, START], brackets[row, END], int64(brackets[row, CHAIN])
        if end - start == 1:
            stack[depth], depth = words[start], depth + 1
        if chain != BARE:
            first = depth - 1
            while b.nodes[stack[first], START] > start:
                first -= 1
            stack[first], depth = _phrase(b, symbols, stack[first:depth], chain), first + 1
            if symbols.tops[chain] == symbols.tags:
                roots[trees], trees, depth = stack[0], trees + 1, 0
    count, size = b.counts[0], b.counts[1]
    forest = Forest(b.nodes[:count], b.firsts[: count + 1], b.edges[:size].copy(), roots[:trees])
    return forest, b.keys[:size].copy()

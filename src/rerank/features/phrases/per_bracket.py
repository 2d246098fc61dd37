"""Hashed features of each phrase's and each word's place in a tree.

The roles are its head word `d`, the head words `h` of its parent and `g` of its grandparent, and
its first and last words `l` and `r`. A *kind* is a phrase's chain or a bare word's tag.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rerank.features.arcs import distance_class
from rerank.features.spelling import MORPHOLOGY
from rerank.features.templates import Templates, compile_templates, fill_slots, token_keys
from rerank.kernels import Array, inner, int32, kernel
from rerank.treebanks.brackets import BARE, CHAIN, END, START

_COLUMNS = ("word", "mark", *MORPHOLOGY)
_UPOS = _COLUMNS.index("upos")
_EXTRAS = (
    *("kind", "parent", "grandparent", "before", "earlier", "after", "rule", "parallel", "spine"),
    *("width", "rest", "distance", "agreement"),
)
_D, _H, _G, _L, _R, _KIND, _PARENT, _GRAND, _BEFORE, _EARLIER, _AFTER, _RULE, _PARALLEL, _SPINE = (
    range(14)
)


class BracketFeatures(NamedTuple):
    templates: Templates
    offsets: Array  # [template]: the first column of its group
    mask: int
    head_ranks: Array  # [chain, kind]


class Words(NamedTuple):
    table: Array  # hashes [word, column]
    kinds: Array  # [word]
    values: Array  # [word, feature]: hashes of the features that may agree, or 0


def compile_bracket_templates(templates: Sequence[str]) -> Templates:
    return compile_templates(templates, "dhglr", _COLUMNS, _EXTRAS)


@inner
def _parallel(words: Words, a: Array, b: Array) -> int:
    """How alike two sisters of one kind are, as conjuncts tend to be."""
    longer = (a[_R] - a[_L]) - (b[_R] - b[_L])
    same_head = words.table[a[_D], _UPOS] == words.table[b[_D], _UPOS]
    return 1 + (a[_RULE] == b[_RULE]) + 2 * same_head + 4 * (3 + min(max(longer, -3), 3))


@inner
def _fill_family(
    f: BracketFeatures, words: Words, places: Array, row: int, children: Array
) -> None:
    own, head = places[row], children[0]
    for child in children:
        own[_RULE] = (own[_RULE] * 1009 + places[child, _KIND]) % 2147483647
        if (
            f.head_ranks[own[_KIND], places[child, _KIND]]
            < f.head_ranks[own[_KIND], places[head, _KIND]]
        ):
            head = child
    own[_D] = places[head, _D]
    for number, child in enumerate(children):
        place = places[child]
        place[_H], place[_PARENT] = own[_D], own[_KIND]
        place[_BEFORE] = places[children[number - 1], _KIND] if number > 0 else 0
        place[_EARLIER] = places[children[number - 2], _KIND] if number > 1 else 0
        place[_AFTER] = places[children[number + 1], _KIND] if number + 1 < len(children) else 0
        if number > 1 and place[_EARLIER] == place[_KIND]:
            place[_PARALLEL] = _parallel(words, place, places[children[number - 2]])


@kernel
def tree_places(f: BracketFeatures, words: Words, brackets: Array) -> Array:
    """[tree, bracket, field]: all that the features take from the trees. Padding has no kind."""
    all_places = np.zeros((len(brackets), brackets.shape[1], 14), np.int32)
    stack, parents = np.empty(brackets.shape[1], np.int64), np.empty(brackets.shape[1], np.int64)
    last = len(words.kinds) - 1
    while last and words.table[last, 1]:  # closing punctuation is no part of the right spine
        last -= 1
    for tree in range(len(brackets)):
        places, depth, rows = all_places[tree], 0, 0
        for row in range(brackets.shape[1]):
            start, end, chain = (
                brackets[tree, row, START],
                brackets[tree, row, END],
                brackets[tree, row, CHAIN],
            )
            if end:
                place, first = places[row], depth
                place[_L], place[_R], place[_D], place[_SPINE] = (
                    start,
                    end - 1,
                    start,
                    start <= last < end,
                )
                place[_KIND] = words.kinds[start] if chain == BARE else chain
                while first and places[stack[first - 1], _L] >= start:
                    first -= 1
                    parents[stack[first]] = row
                if first < depth:
                    _fill_family(f, words, places, row, stack[first:depth])
                else:
                    place[_RULE] = words.kinds[start]
                stack[first], depth, rows = row, first + 1, row + 1
        for row in range(rows - 1):
            places[row, _G], places[row, _GRAND] = (
                places[parents[row], _H],
                places[parents[row], _PARENT],
            )
    return all_places


@inner
def _fill(f: BracketFeatures, keys: Array, words: Words, place: Array, out: Array) -> None:
    d, h, g, left, right, kind, parent, grand, before, earlier, after, rule, parallel, spine = place
    agreement = 0
    for feature in range(words.values.shape[1]):
        a, b = words.values[d, feature], words.values[h, feature]
        agreement = 3 * agreement + (1 + (a != b) if a and b and d != h else 0)
    extras = (kind, parent, grand, before, earlier, after, rule, parallel, spine)
    measures = (
        int32(distance_class(left, right + 1)),
        int32(distance_class(right + 1, len(words.kinds))),
        int32(distance_class(h, d)),
        int32(agreement),
    )
    fill_slots(f.templates, keys, (d, h, g, left, right), extras + measures, out)


@inner
def _same(a: Array, b: Array) -> bool:
    differences = 0
    for field in range(len(a)):
        differences += a[field] != b[field]
    return differences == 0


@kernel
def _changes(places: Array) -> list[tuple[int, int, int]]:
    """A tree, and the rows of one span in it and in tree 0, where they differ; -1 is no row."""
    changes, rows = [(0, 0, 0)], places.shape[1]
    for tree in range(1, len(places)):
        own = base = 0
        # Both lists are sorted by end and then by falling start, and close with the whole sentence.
        while own < rows and places[tree, own, _KIND]:
            a, b = places[tree, own], places[0, base]
            order = (a[_R] - b[_R]) * rows + b[_L] - a[_L]
            if not _same(a, b):
                changes.append((tree, own if order <= 0 else -1, base if order >= 0 else -1))
            own, base = own + (order <= 0), base + (order >= 0)
    return changes[1:]


@kernel
def bracket_entries(
    f: BracketFeatures, words: Words, brackets: Array
) -> tuple[Array, Array, Array]:
    """Rows, columns and values: each tree's features less those of tree 0."""
    places, keys = tree_places(f, words, brackets), token_keys(f.templates, words.table)
    changes, slots = _changes(places), np.empty((2, len(f.offsets)), np.uint32)
    room = 2 * len(changes) * len(f.offsets)
    rows, columns, values = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
    count = 0
    for tree, own, base in changes:
        for side, row in enumerate((base, own)):
            if row >= 0:
                _fill(f, keys, words, places[side * tree, row], slots[side])
        for t in range(len(f.offsets)):
            for side, row in enumerate((base, own)):
                if row >= 0 and (min(own, base) < 0 or slots[0, t] != slots[1, t]):
                    rows[count], values[count] = tree, 2 * side - 1
                    columns[count] = f.offsets[t] + (slots[side, t] & f.mask)
                    count += 1
    return rows[:count], columns[:count], values[:count]

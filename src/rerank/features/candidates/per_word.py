"""Hashed features of each word's place in a tree.

The roles are the word `d`, its head `h`, and the leftmost and rightmost words `l` and `r` of its
subtree, which no parser sees.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from rerank.features.arcs import agreement, distance_class
from rerank.features.candidates.paths import phrase_path
from rerank.features.candidates.whole_tree import favourite_trees
from rerank.features.spelling import MORPHOLOGY, word_morphology
from rerank.features.templates import (
    Templates,
    compile_templates,
    fill_slots,
    stable_hash,
    token_keys,
)
from rerank.kernels import Array, inner, kernel
from rerank.treebanks.sentence import Sentence, Word
from rerank.treebanks.trees import Candidates, is_projective

_COLUMNS = ("mark", *MORPHOLOGY)
_UPOS, _TAG, _CORE = map(_COLUMNS.index, ("upos", "tag", "core"))
_ROOT = Word(0, "", upos="", xpos="")
_EXTRAS = (
    *("label", "above", "frame", "twins", "crossing", "votes", "path", "steps"),
    *("width", "alike", "distance", "case", "number", "gender", "person"),
)
_HEAD, _LEFT, _RIGHT, _LABEL, _ABOVE, _FRAME, _TWINS, _CROSSING, _VOTES, _PATH, _STEPS = range(11)


_MEANINGS = {
    "d": "word's",
    "h": "head's",
    "l": "phrase's first",
    "r": "phrase's last",
    "l-1": "preceding",
    "r+1": "following",
    "upos": "tag",
    "@label": "relation",
    "@above": "head's relation",
    "@frame": "own dependents",
    "@twins": "both words' function words",
    "@alike": "likeness to the head",
    "@votes": "which parsers chose it",
    "@steps": "path's length",
    **{f"@{name}": f"agreement in {name}" for name in ("case", "number", "gender", "person")},
}


def in_words(template: str) -> str:
    """
    >>> in_words("d.Case @label")
    "word's Case + relation"
    """
    atoms = (atom.split(".") for atom in template.split())
    return " + ".join(
        " ".join(_MEANINGS.get(own, own.lstrip("@")) for own in atom) for atom in atoms
    )


class WordFeatures(NamedTuple):
    templates: Templates
    offsets: Array  # [template]: the first column of its group
    mask: int
    frame_bits: Array  # [label]: its bit in the set of a word's dependents
    twin_bits: Array  # [label]: its bit in a smaller such set, in which conjuncts tend to be alike


def compile_word_templates(templates: Sequence[str]) -> Templates:
    return compile_templates(templates, "hdlr", _COLUMNS, _EXTRAS)


def word_tables(sentences: Sequence[Sentence]) -> list[Array]:
    """Hashes [word, column] with a row for the root. `mark` is the form of a punctuation mark."""
    words = [word for sentence in sentences for word in (_ROOT, *sentence.words)]
    marks = [stable_hash(word.form) if word.upos == "PUNCT" else 0 for word in words]
    table = np.column_stack([np.array(marks, np.uint32), word_morphology(words)])
    starts = accumulate((len(sentence.words) + 1 for sentence in sentences), initial=0)
    return [table[start:end] for start, end in pairwise(starts)]


@kernel
def _places(f: WordFeatures, c: Candidates, links: Array) -> Array:
    """[tree, word, field]: all that the features take from the tree."""
    trees, n = c.heads.shape
    favourites = favourite_trees(c.ranks)
    places = np.zeros((trees, n, 11), np.int64)
    for tree in range(trees):
        heads, labels, twins = c.heads[tree], c.labels[tree], np.zeros(n, np.int64)
        for word in range(1, n):
            above = word
            while above:
                places[tree, above, _LEFT] = places[tree, above, _LEFT] or word
                places[tree, above, _RIGHT] = word
                above = heads[above]
            places[tree, heads[word], _FRAME] |= f.frame_bits[labels[word]]
            twins[heads[word]] |= f.twin_bits[labels[word]]
        for word in range(1, n):
            place, head = places[tree, word], heads[word]
            place[_HEAD], place[_LABEL], place[_ABOVE] = head, labels[word], labels[head]
            place[_TWINS] = twins[word] << 8 | twins[head]
            place[_CROSSING] = not is_projective(heads, word)
            if len(links):
                place[_PATH], place[_STEPS] = phrase_path(links, word, head)
            for favourite in favourites:
                attached = c.heads[favourite, word] == head
                labelled = attached and c.labels[favourite, word] == labels[word]
                place[_VOTES] = 3 * place[_VOTES] + attached + labelled
    return places


@inner
def _differ(a: Array, b: Array) -> bool:
    total = 0
    for field in range(len(a)):
        total += a[field] != b[field]
    return total > 0


@inner
def _fill(f: WordFeatures, keys: Array, table: Array, place: Array, word: int, out: Array) -> None:
    head, left, right, label, above, frame, twins, crossing, votes, path, steps = place
    alike = 0
    for column in (_UPOS, _TAG, _CORE):
        alike = 2 * alike + (table[head, column] == table[word, column])
    code = agreement(table, head, word)
    extras = (label, above, frame, twins, crossing, votes, path, steps)
    measures = (distance_class(left, right + 1), alike, distance_class(head, word))
    agreements = (code // 27, code // 9 % 3, code // 3 % 3, code % 3)
    fill_slots(f.templates, keys, (head, word, left, right), extras + measures + agreements, out)


@kernel
def word_entries(
    f: WordFeatures, c: Candidates, table: Array, links: Array
) -> tuple[Array, Array, Array]:
    """Rows, columns and values: each tree's features less those of tree 0.

    `links` are `parent_links`, or none.
    """
    places, keys = _places(f, c, links), token_keys(f.templates, table)
    changes = [
        (tree, word)
        for tree in range(1, len(places))
        for word in range(1, len(table))
        if _differ(places[tree, word], places[0, word])
    ]
    slots = np.empty((2, len(f.offsets)), np.uint32)
    room = 2 * len(changes) * len(f.offsets)
    rows, columns, values = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
    count = 0
    for tree, word in changes:
        for side in range(2):
            _fill(f, keys, table, places[side * tree, word], word, slots[side])
        for t in range(len(f.offsets)):
            for side in range(2 * (slots[0, t] != slots[1, t])):
                rows[count], values[count] = tree, 2 * side - 1
                columns[count] = f.offsets[t] + (slots[side, t] & f.mask)
                count += 1
    return rows[:count], columns[:count], values[:count]

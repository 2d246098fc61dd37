"""The sparse graph parser's score of a tree: a sum over arcs, labels, siblings and grandparents.

A sibling part joins a dependent to the next one towards their head, on the same side. Word
index `len(table)` stands for none.
"""

from typing import NamedTuple

import numpy as np

from rerank.features import linear
from rerank.features.arcs import agreement, distance_class
from rerank.features.linear import Learner
from rerank.features.templates import Templates, fill_slots, stable_hash, token_keys
from rerank.kernels import Array, inner, int64, kernel
from rerank.parsers.dependency.hashed import (
    UPOS,
    Memo,
    claim,
    combine,
    new_memo,
)
from rerank.treebanks.trees import is_projective

ARC_EXTRAS = ("direction", "distance", "agreement", "verbs", "marks", "alike", "source")
PAIR_EXTRAS = ("direction", "distance", "label", "other", "kind")
SIBLING, GRANDPARENT, CROSSING = range(3)
NO_LABEL = 2047
_VERBS = (stable_hash("VERB"), stable_hash("AUX"))
_MARKS = (stable_hash("PUNCT"), stable_hash("CCONJ"))


class Model(NamedTuple):
    arc: Templates  # roles h, d
    label: Templates  # roles h, d
    pairs: tuple[Templates, Templates, Templates]  # roles h, d and x, the sibling or grandparent
    labels: int
    heads: int  # how many heads of each word survive pruning


class Parts(NamedTuple):
    """All it takes to score the parts of one sentence."""

    model: Model
    weights: Array
    table: Array
    source: int
    arc_keys: Array
    label_keys: Array
    pair_keys: tuple[Array, Array, Array]
    counts: Array  # [word + 1, 2 + word]: verbs, marks, and words with that word's UPOS, so far
    slots: Array
    memo: Memo


@kernel
def sentence_parts(model: Model, weights: Array, table: Array, source: int) -> Parts:
    n = len(table)
    counts = np.zeros((n + 1, 2 + n), np.int16)
    for word in range(n):
        upos = table[word, UPOS]
        counts[word + 1, 0] = counts[word, 0] + (upos == _VERBS[0] or upos == _VERBS[1])
        counts[word + 1, 1] = counts[word, 1] + (upos == _MARKS[0] or upos == _MARKS[1])
        for other in range(n):
            counts[word + 1, 2 + other] = counts[word, 2 + other] + (upos == table[other, UPOS])
    pairs = model.pairs
    room = len(model.arc.seeds) + len(model.label.seeds)
    for templates in pairs:
        room = max(room, len(templates.seeds))
    return Parts(
        model,
        weights,
        table,
        source,
        token_keys(model.arc, table),
        token_keys(model.label, table),
        (token_keys(pairs[0], table), token_keys(pairs[1], table), token_keys(pairs[2], table)),
        counts,
        np.empty(room, np.uint32),
        new_memo(128 * n, 1),
    )


@inner
def _fill_arc(p: Parts, templates: Templates, keys: Array, head: int, dependent: int) -> None:
    before, after = p.counts[min(head, dependent) + 1], p.counts[max(head, dependent)]
    direction = int64(head > dependent)
    verbs, marks = min(after[0] - before[0], 2), min(after[1] - before[1], 3)
    like_head = min(after[2 + head] - before[2 + head], 2)
    like_dependent = min(after[2 + dependent] - before[2 + dependent], 2)
    extras = (
        direction,
        distance_class(head, dependent),
        agreement(p.table, head, dependent),
        2 * verbs + direction,
        2 * marks + direction,
        2 * (3 * like_head + like_dependent) + direction,
        p.source,
    )
    fill_slots(templates, keys, (head, dependent), extras, p.slots)


@inner
def arc_score(p: Parts, head: int, dependent: int) -> float:
    _fill_arc(p, p.model.arc, p.arc_keys, head, dependent)
    return linear.score(p.weights, p.slots[: len(p.model.arc.seeds)], 0)


@inner
def add_arc_gradient(
    p: Parts, learner: Learner, head: int, dependent: int, shift: int, amount: float
) -> None:
    _fill_arc(p, p.model.arc, p.arc_keys, head, dependent)
    linear.add_gradient(learner, p.slots[: len(p.model.arc.seeds)], shift, amount)


@inner
def label_scores(p: Parts, head: int, dependent: int, scores: Array) -> None:
    _fill_arc(p, p.model.label, p.label_keys, head, dependent)
    linear.score_classes(p.weights, p.slots[: len(p.model.label.seeds)], scores)


@inner
def _fill_pair(p: Parts, kind: int, h: int, d: int, x: int, label: int, other: int) -> None:
    direction = int64(h > d)
    if kind == GRANDPARENT:
        direction += 2 * (x > h) + 4 * (x > d)
    distance = distance_class(x if kind != CROSSING and x < len(p.table) else h, d)
    extras = (direction, distance, int64(label), int64(other), kind)
    tokens = (int64(h), int64(d), int64(x))
    fill_slots(p.model.pairs[kind], p.pair_keys[kind], tokens, extras, p.slots)


@inner
def pair_score(p: Parts, kind: int, h: int, d: int, x: int, label: int, other: int) -> float:
    """The score of arc h → d with `label`, beside word `x` with label `other`."""
    key = ((((kind * 2048 + h) * 2048 + d) * 2048 + x) * 2048 + label) * 2048 + other
    cell, fresh = claim(p.memo, combine(1, key))
    if fresh:
        _fill_pair(p, kind, h, d, x, label, other)
        p.memo.values[cell, 0] = linear.score(
            p.weights, p.slots[: len(p.model.pairs[kind].seeds)], 0
        )
    return p.memo.values[cell, 0]


@inner
def next_sibling(heads: Array, head: int, word: int, step: int) -> int:
    """The first child of `head` from `word` in direction `step`, short of the head; else none."""
    word += step
    while 0 < word < len(heads) and word != head:
        if heads[word] == head:
            return word
        word += step
    return len(heads)


@inner
def _label(labels: Array, word: int) -> int:
    return labels[word] if word < len(labels) else NO_LABEL


@inner
def pair_of(kind: int, heads: Array, word: int) -> int:
    """The third word of the part of this kind that belongs to `word`, or -1 if it has none."""
    head = heads[word]
    if head == 0:
        return -1
    if kind == SIBLING:
        return next_sibling(heads, head, word, 1 if word < head else -1)
    if kind == GRANDPARENT:
        return heads[head]
    return -1 if is_projective(heads, word) else len(heads)


@inner
def word_pair_score(p: Parts, kind: int, heads: Array, labels: Array, word: int) -> float:
    third = pair_of(kind, heads, word)
    if third < 0:
        return 0.0
    head = int64(heads[word])
    other = _label(labels, head if kind == GRANDPARENT else third)
    return pair_score(p, kind, head, word, third, int64(labels[word]), other)


@inner
def second_order_score(p: Parts, heads: Array, labels: Array) -> float:
    total = 0.0
    for word in range(1, len(heads)):
        for kind in range(3):
            total += word_pair_score(p, kind, heads, labels, word)
    return total


@kernel
def tree_scores(p: Parts, heads: Array, labels: Array) -> Array:
    """Scores [tree, 2]: of arcs with the higher-order parts, and of labels."""
    scores, row = np.zeros((len(heads), 2)), np.empty(p.model.labels, np.float32)
    for word in range(1, heads.shape[1]):
        arc, last = 0.0, -1
        for tree in range(len(heads)):
            if heads[tree, word] != last:
                last = int64(heads[tree, word])
                arc = arc_score(p, last, word)
                label_scores(p, last, word, row)
            scores[tree, 0] += arc
            scores[tree, 1] += row[labels[tree, word]]
    for tree in range(len(heads)):
        scores[tree, 0] += second_order_score(p, heads[tree], labels[tree])
    return scores


@inner
def add_tree_gradient(p: Parts, learner: Learner, heads: Array, labels: Array, sign: float) -> None:
    """Add `sign` times the gradient of a tree's score."""
    for word in range(1, len(heads)):
        head, label = int64(heads[word]), int64(labels[word])
        add_arc_gradient(p, learner, head, word, int64(0), sign)
        _fill_arc(p, p.model.label, p.label_keys, head, word)
        linear.add_class_gradient(learner, p.slots[: len(p.model.label.seeds)], label, sign)
        for kind in range(3):
            third = pair_of(kind, heads, word)
            if third >= 0:
                other = _label(labels, head if kind == GRANDPARENT else third)
                _fill_pair(p, kind, head, word, third, label, other)
                linear.add_gradient(learner, p.slots[: len(p.model.pairs[kind].seeds)], 0, sign)

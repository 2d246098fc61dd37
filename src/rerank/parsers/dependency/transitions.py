"""The easy-first transition system (Goldberg and Elhadad, 2010) and its features.

The words without a head form a *pending* list. An action attaches one pending word to another
and takes it off the list; if they are not neighbours there, the arc may be non-projective. The
last pending word becomes the root. A state is an array [word, field], with a last row for none.
"""

from typing import NamedTuple

import numpy as np

from rerank.features import linear
from rerank.features.arcs import agreement, distance_class
from rerank.features.linear import Learner
from rerank.features.templates import Templates, fill_slots, token_keys
from rerank.kernels import Array, inner, int32, int64, kernel
from rerank.parsers.dependency.hashed import (
    Memo,
    claim,
    combine,
    new_memo,
)
from rerank.treebanks.trees import ROOT_LABEL

PREVIOUS, NEXT, HEAD, LABEL, FIRST_CHILD, LAST_CHILD, MARKER, CHILD_LABELS, SIGNATURE = range(9)
FIELDS = 9
# The pair; their pending neighbours; the words pending between; the pair's children.
ROLES = ("a", "b", "p", "n", "pp", "nn", "m", "af", "al", "bf", "bl", "am", "bm")
EXTRAS = (
    *("distance", "gap", "agreement", "source"),
    *("a_labels", "b_labels", "p_labels", "n_labels", "a_edges", "b_edges"),
)


class Model(NamedTuple):
    action: Templates
    label: Templates
    labels: int
    markers: Array  # [label]: whether such a child, a preposition say, marks its head's function
    bits: Array  # [label]: its bit in a set of child labels; subtypes share one


class Scorer(NamedTuple):
    """All it takes to score the actions of one sentence."""

    model: Model
    weights: Array
    table: Array
    source: int
    action_keys: Array
    label_keys: Array
    slots: Array
    actions: Memo
    labels: Memo


class Action(NamedTuple):
    head: int
    dependent: int
    label: int


@kernel
def sentence_scorer(model: Model, weights: Array, table: Array, source: int) -> Scorer:
    return Scorer(
        model,
        weights,
        table,
        source,
        token_keys(model.action, table),
        token_keys(model.label, table),
        np.empty(max(len(model.action.seeds), len(model.label.seeds)), np.uint32),
        new_memo(128 * len(table), int64(2)),
        new_memo(min(16 * len(table), 4096), model.labels),
    )


@kernel
def initial_state(n: int) -> Array:
    """The state for a table of `n` rows. The root heads the pending list."""
    state = np.zeros((n + 1, FIELDS), np.int32)
    for word in range(n + 1):
        state[word, PREVIOUS] = word - 1 if 0 < word < n else n
        state[word, NEXT] = min(word + 1, n)
        state[word, FIRST_CHILD] = state[word, LAST_CHILD] = state[word, MARKER] = n
        state[word, SIGNATURE] = word
    state[n, LABEL] = -1
    return state


@inner
def apply(model: Model, state: Array, action: Action) -> None:
    head, dependent, label = action
    none = len(state) - 1
    before, after = state[dependent, PREVIOUS], state[dependent, NEXT]
    state[before, NEXT] = after
    if after != none:
        state[after, PREVIOUS] = before
    state[dependent, HEAD], state[dependent, LABEL] = head, label
    state[head, CHILD_LABELS] |= 1 << model.bits[label]
    if dependent < head:
        state[head, FIRST_CHILD] = min(state[head, FIRST_CHILD], dependent)
    elif state[head, LAST_CHILD] == none or dependent > state[head, LAST_CHILD]:
        state[head, LAST_CHILD] = dependent
    if model.markers[label]:
        state[head, MARKER] = min(state[head, MARKER], dependent)
    # A hash of all that features see of the word's subtree.
    signature = combine(head + 1, state[head, CHILD_LABELS] << 12)
    for child in (state[head, FIRST_CHILD], state[head, LAST_CHILD], state[head, MARKER]):
        signature = combine(signature, child * 2048 + state[child, LABEL])
    state[head, SIGNATURE] = signature >> 16


@inner
def _context(state: Array, a: int, b: int) -> tuple[int, ...]:
    """The words in `ROLES`, for pending words `a` before `b`."""
    p, n = state[a, PREVIOUS], state[b, NEXT]
    middle = state[a, NEXT] if state[a, NEXT] != b else int32(len(state) - 1)
    return (
        *(int32(a), int32(b), p, n, state[p, PREVIOUS], state[n, NEXT], middle),
        *(state[a, FIRST_CHILD], state[a, LAST_CHILD], state[b, FIRST_CHILD], state[b, LAST_CHILD]),
        *(state[a, MARKER], state[b, MARKER]),
    )


@inner
def _structure(state: Array, a: int, b: int) -> tuple[int, ...]:
    """The last six `EXTRAS`."""
    return (
        state[a, CHILD_LABELS],
        state[b, CHILD_LABELS],
        state[state[a, PREVIOUS], CHILD_LABELS],
        state[state[b, NEXT], CHILD_LABELS],
        int32(state[state[a, FIRST_CHILD], LABEL] * 1031 + state[state[a, LAST_CHILD], LABEL]),
        int32(state[state[b, FIRST_CHILD], LABEL] * 1031 + state[state[b, LAST_CHILD], LABEL]),
    )


@inner
def _key(state: Array, a: int, b: int) -> int:
    """Stands for all that the features see, so that derivations can share scores."""
    p, n = state[a, PREVIOUS], state[b, NEXT]
    around = (
        (state[p, PREVIOUS] * 1024 + state[n, NEXT]) * 1024 + state[a, NEXT]
    ) * 0x632BE59BD9B4E019
    pair = state[a, SIGNATURE] * 0x2545F4914F6CDD1D + state[b, SIGNATURE] * 0x5851F42D4C957F2D
    return combine(
        around + pair, state[p, CHILD_LABELS] << 42 | state[n, CHILD_LABELS] << 20 | p << 10 | n
    )


@inner
def _fill(
    s: Scorer, templates: Templates, keys: Array, state: Array, a: int, b: int, way: int
) -> None:
    gap = state[a, NEXT] != b
    extras = (
        int32(distance_class(a, b)),
        int32(gap + 2 * way),
        int32(agreement(s.table, a, b)),
        int32(s.source),
    )
    fill_slots(templates, keys, _context(state, a, b), extras + _structure(state, a, b), s.slots)


@inner
def attachment_scores(s: Scorer, state: Array, a: int, b: int) -> tuple[float, float]:
    """The scores of making `a` the head of `b`, and `b` the head of `a`."""
    cell, fresh = claim(s.actions, _key(state, a, b))
    if fresh:
        _fill(s, s.model.action, s.action_keys, state, a, b, int64(0))
        slots = s.slots[: len(s.model.action.seeds)]
        s.actions.values[cell, 0] = linear.score(s.weights, slots, 0)
        s.actions.values[cell, 1] = linear.score(s.weights, slots, 1)
    return s.actions.values[cell, 0], s.actions.values[cell, 1]


@inner
def label_cell(s: Scorer, state: Array, head: int, dependent: int) -> int:
    """The row of `s.labels.values` that holds the log probabilities of the arc's labels."""
    a, b, way = min(head, dependent), max(head, dependent), int64(head > dependent)
    cell, fresh = claim(s.labels, _key(state, a, b) + 256 * way)
    if fresh:
        scores = s.labels.values[cell]
        _fill(s, s.model.label, s.label_keys, state, a, b, way)
        linear.score_classes(s.weights, s.slots[: len(s.model.label.seeds)], scores)
        scores[ROOT_LABEL] = -1e4 if head else 1e4
        linear.log_normalise(scores)
    return cell


@inner
def add_action_gradient(
    s: Scorer, learner: Learner, state: Array, action: Action, sign: float
) -> None:
    a, b = min(action.head, action.dependent), max(action.head, action.dependent)
    _fill(s, s.model.action, s.action_keys, state, a, b, int64(0))
    way = int64(action.head > action.dependent)
    linear.add_gradient(learner, s.slots[: len(s.model.action.seeds)], way, sign)


@inner
def add_label_gradient(s: Scorer, learner: Learner, state: Array, action: Action) -> None:
    """Add the gradient of minus the log probability of the action's label."""
    head, dependent, gold = action
    scores = s.labels.values[label_cell(s, state, head, dependent)]
    a, b, way = min(head, dependent), max(head, dependent), int64(head > dependent)
    _fill(s, s.model.label, s.label_keys, state, a, b, way)
    for label in range(len(scores)):
        error = np.exp(scores[label]) - (label == gold)
        if abs(error) > 0.01:
            linear.add_class_gradient(learner, s.slots[: len(s.model.label.seeds)], label, error)

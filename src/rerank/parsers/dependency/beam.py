"""Beam search, forced derivations and training for the easy-first parser."""

from typing import NamedTuple

import numpy as np

from rerank.features import linear
from rerank.features.linear import Learner
from rerank.kernels import Array, has, inner, int64, kernel
from rerank.parsers.dependency import transitions
from rerank.parsers.dependency.hashed import combine
from rerank.parsers.dependency.transitions import FIELDS, HEAD, LABEL, NEXT, Action, Scorer
from rerank.treebanks.trees import Trees

_LABELS = 2


class Derivation(NamedTuple):
    actions: Array  # [step, 3]: head, dependent, label
    scores: Array  # [step, 2]: of the attachment and of the label


class Search(NamedTuple):
    states: Array  # the final beam, best first
    actions: Array  # [step, item, 4]: head, dependent, label, and the item it extends
    best: Array  # [step]: the score of item 0


@inner
def _gap(state: Array, head: int, dependent: int) -> int:
    """How many words are pending between two; 2 stands for more."""
    following, last = state[min(head, dependent), NEXT], max(head, dependent)
    return 0 if following == last else 1 if state[following, NEXT] == last else 2


@kernel
def derive(s: Scorer, heads: Array, labels: Array) -> Derivation:
    """The derivation that defines a tree's score: of the nearest attachments, the best first."""
    n = len(heads)
    state, waiting = transitions.initial_state(n), np.zeros(n, np.int64)
    for word in range(1, n):
        waiting[heads[word]] += 1
    derivation = Derivation(np.empty((n - 1, 3), np.int64), np.empty((n - 1, 2)))
    for step in range(n - 1):
        best, chosen, nearest = -np.inf, 0, 2
        word = int64(state[0, NEXT])
        while word != n:
            head = int64(heads[word])
            gap = 2 if waiting[word] else _gap(state, head, word)
            if not waiting[word] and gap <= nearest:
                pair = transitions.attachment_scores(s, state, min(head, word), max(head, word))
                score = pair[1] if head > word else pair[0]
                if gap < nearest or score > best:
                    best, chosen, nearest = score, word, gap
            word = int64(state[word, NEXT])
        action = Action(int64(heads[chosen]), chosen, int64(labels[chosen]))
        cell = transitions.label_cell(s, state, action.head, chosen)
        derivation.scores[step, 0] = best
        derivation.scores[step, 1] = s.labels.values[cell, action.label]
        for field in range(3):
            derivation.actions[step, field] = action[field]
        transitions.apply(s.model, state, action)
        waiting[action.head] -= 1
    return derivation


@kernel
def tree_scores(s: Scorer, heads: Array, labels: Array) -> Array:
    scores = np.zeros((len(heads), 2))
    for tree in range(len(heads)):
        for attachment, label in derive(s, heads[tree], labels[tree]).scores:
            scores[tree, 0] += attachment
            scores[tree, 1] += label
    return scores


@inner
def _list_attachments(
    s: Scorer, state: Array, item: int, count: int, arcs: Array, scores: Array
) -> int:
    """Append to `arcs` [count, 3] (item, head, dependent) those over at most one pending word."""
    none = len(state) - 1
    a = int64(state[0, NEXT])
    if state[a, NEXT] == none:
        arcs[count, 0], arcs[count, 1], arcs[count, 2] = item, 0, a
        scores[count] = transitions.attachment_scores(s, state, int64(0), a)[0]
        return count + 1
    while a != none:
        b = a
        for _ in range(2):
            b = int64(state[b, NEXT])
            if b != none:
                scores[count], scores[count + 1] = transitions.attachment_scores(s, state, a, b)
                for head, dependent in ((a, b), (b, a)):
                    arcs[count, 0], arcs[count, 1], arcs[count, 2] = item, head, dependent
                    count += 1
        a = int64(state[a, NEXT])
    return count


@inner
def _is_wrong(state: Array, gold: Array, head: int, dependent: int) -> bool:
    """Whether an attachment misses the gold head, or leaves a gold child stranded."""
    word = state[0, NEXT]
    while word != len(gold) and gold[word] != dependent:
        word = state[word, NEXT]
    return gold[dependent] != head or word != len(gold)


@kernel
def search(s: Scorer, width: int, gold: Array, margin: float) -> Search:
    """Items with the same arcs are merged. With `gold` heads, each error scores a `margin` more."""
    n = len(s.table)
    states = np.empty((2, width, n + 1, FIELDS), np.int32)
    totals, keys = np.zeros((2, width), np.float32), np.zeros((2, width), np.int64)
    _copy(transitions.initial_state(n), states[0, 0])
    actions, best = np.empty((n - 1, width, 4), np.int64), np.empty(n - 1)
    arcs, scores = np.empty((4 * n * width, 3), np.int64), np.empty(4 * n * width, np.float32)
    top, labels = np.empty(2 * width, np.int64), np.empty(_LABELS, np.int64)
    labelled = np.empty((_LABELS * len(top), 2), np.int64)  # index into `arcs`, label
    labelled_scores, order = np.empty(len(labelled), np.float32), np.empty(len(labelled), np.int64)
    size = 1
    for step in range(n - 1):
        old, new, count = step % 2, 1 - step % 2, 0
        for item in range(size):
            start, count = count, _list_attachments(s, states[old, item], item, count, arcs, scores)
            for arc in range(start, count):
                scores[arc] += totals[old, item]
                if len(gold):
                    scores[arc] += margin * (gold[arcs[arc, 2]] != arcs[arc, 1])
        # Labels cost the most, and only lower a score, so only the best arcs get them.
        found = 0
        for arc in top[: linear.best_indices(scores[:count], -np.inf, top)]:
            item, head, dependent = arcs[arc]
            row = s.labels.values[transitions.label_cell(s, states[old, item], head, dependent)]
            for label in labels[: linear.best_indices(row, -1e3, labels)]:
                labelled[found, 0], labelled[found, 1] = arc, label
                labelled_scores[found] = scores[arc] + row[label]
                found += 1
        size = 0
        for choice in order[: linear.best_indices(labelled_scores[:found], -np.inf, order)]:
            item, head, dependent = arcs[labelled[choice, 0]]
            label = labelled[choice, 1]
            key = keys[old, item] + combine(combine(combine(1, label + 2), head + 1), dependent)
            if size < width and not has(keys[new], size, key):
                keys[new, size], totals[new, size] = key, labelled_scores[choice]
                _copy(states[old, item], states[new, size])
                transitions.apply(s.model, states[new, size], Action(head, dependent, label))
                for field, value in enumerate((head, dependent, label, item)):
                    actions[step, size, field] = value
                size += 1
        best[step] = totals[new, 0]
    return Search(states[(n - 1) % 2, :size], actions, best)


@inner
def _copy(state: Array, target: Array) -> None:
    for word in range(len(state)):
        for field in range(FIELDS):
            target[word, field] = state[word, field]


def nbest(s: Scorer, count: int, width: int) -> Trees:
    """The final beam, in the order of `tree_scores`."""
    states = search(s, max(count, width), np.empty(0, np.int32), 0.0).states[:, :-1]
    heads, labels = states[:, :, HEAD].copy(), states[:, :, LABEL].copy()
    order = np.argsort(-tree_scores(s, heads, labels).sum(1), kind="stable")[:count]
    return Trees(heads[order], labels[order])


@kernel
def add_loss_gradient(s: Scorer, learner: Learner, gold: Trees, width: int, margin: float) -> None:
    """A max-violation hinge (Huang et al., 2012) for attachments, and log loss for labels."""
    right = derive(s, gold.heads[0], gold.labels[0])
    found = search(s, width, gold.heads[0], margin)
    steps, worst, total = 0, 1e-3, 0.0
    for step in range(len(found.best)):
        total += right.scores[step, 0] + right.scores[step, 1]
        if found.best[step] - total > worst:
            steps, worst = step + 1, found.best[step] - total
    wrong, item = np.empty((steps, 4), np.int64), 0
    for step in range(steps - 1, -1, -1):
        for field in range(4):
            wrong[step, field] = found.actions[step, item, field]
        item = wrong[step, 3]
    state, errors = transitions.initial_state(len(s.table)), 0
    for head, dependent, label, _ in wrong:
        errors += _is_wrong(state, gold.heads[0], head, dependent)
        transitions.apply(s.model, state, Action(head, dependent, label))
    # A right prefix in another order is no error.
    if errors:
        state = transitions.initial_state(len(s.table))
        for head, dependent, label, _ in wrong:
            transitions.add_action_gradient(s, learner, state, Action(head, dependent, label), 1.0)
            transitions.apply(s.model, state, Action(head, dependent, label))
    state = transitions.initial_state(len(s.table))
    for step, (head, dependent, label) in enumerate(right.actions):
        action = Action(head, dependent, label)
        if errors and step < steps:
            transitions.add_action_gradient(s, learner, state, action, -1.0)
        transitions.add_label_gradient(s, learner, state, action)
        transitions.apply(s.model, state, action)

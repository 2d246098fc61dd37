"""The hashed linear model of all sparse learners, trained by averaged AdaGrad.

A feature's slot is the start of a row of weights, one per class. Rows overlap, as hashed
features collide. The table is a power of two long, plus a margin so that no row wraps round.
"""

from typing import NamedTuple

import numpy as np

from rerank.kernels import Array, inner
from rerank.lanes import LANES, load_weights, plus, store_scores

MAX_CLASSES = 1024


class Learner(NamedTuple):
    weights: Array
    gradient: Array  # of the loss, since the last step
    squares: Array  # sum of squared gradients
    lag: Array  # sum of each change times its step's number, which yields the average
    touched: Array  # indices of the non-zero gradients
    counts: Array  # [2]: how many are touched, how many steps were taken


def zero_weights(bits: int) -> Array:
    return np.zeros(2**bits + MAX_CLASSES, np.float32)


def new_learner(weights: Array, damping: float) -> Learner:
    """`damping` is added to the squared gradients: it shortens the first steps of a weight."""
    return Learner(
        weights.copy(),
        np.zeros_like(weights),
        np.full_like(weights, damping),
        np.zeros_like(weights),
        np.empty(len(weights), np.int32),
        np.zeros(2, np.int64),
    )


def averaged(learner: Learner) -> Array:
    return learner.weights - learner.lag / np.float32(max(learner.counts[1], 1))


def compact(weights: Array, kind: type[np.signedinteger] = np.int8) -> Array:
    """The table in small integers, for scoring, whose time goes mostly on cache misses.

    The last cell, which no row reaches, encodes what one step is worth; see `_unit`.
    """
    most = np.iinfo(kind).max
    root = int(np.clip(np.sqrt(most / max(np.abs(weights).max(), 1e-9)), 1, most))
    table = (weights * root**2).round().clip(-most, most).astype(kind)
    table[-1] = root - 1
    return table


@inner
def _unit(weights: Array) -> np.float32:
    """What a weight of 1 is worth. It is 1 in a table of floats, whose last cell is 0."""
    root = np.float32(weights[len(weights) - 1] + 1)
    return np.float32(1) / (root * root)


@inner
def slot_mask(weights: Array) -> int:
    return len(weights) - MAX_CLASSES - 1


@inner
def score(weights: Array, slots: Array, shift: int) -> float:
    """The score of one class; `shift` is its index or its hash."""
    mask = slot_mask(weights)
    total = weights[0] - weights[0]  # an integer for a compact table, which adds up sooner
    for t in range(len(slots)):
        total += weights[np.uint32((slots[t] + shift) & mask)]
    return np.float32(total) * _unit(weights)  # type: ignore[return-value]


@inner
def score_classes(weights: Array, slots: Array, scores: Array) -> None:
    """Write the scores of the first `len(scores)` classes."""
    mask, unit = slot_mask(weights), _unit(weights)
    for first in range(0, len(scores), LANES):
        sums = load_weights(weights, (slots[0] & mask) + first)
        for t in range(1, len(slots)):
            sums = plus(sums, load_weights(weights, (slots[t] & mask) + first))
        store_scores(scores, first, len(scores) - first, sums, unit)


@inner
def _add(learner: Learner, index: int, amount: float) -> None:
    if learner.gradient[index] == 0 and learner.counts[0] < len(learner.touched):
        learner.touched[learner.counts[0]] = index
        learner.counts[0] += 1
    learner.gradient[index] += amount


@inner
def add_gradient(learner: Learner, slots: Array, shift: int, amount: float) -> None:
    """Add `amount` times the gradient of `score`."""
    mask = slot_mask(learner.weights)
    for t in range(len(slots)):
        _add(learner, (slots[t] + shift) & mask, amount)


@inner
def add_class_gradient(learner: Learner, slots: Array, label: int, amount: float) -> None:
    """Add `amount` times the gradient of one of the scores of `score_classes`."""
    mask = slot_mask(learner.weights)
    for t in range(len(slots)):
        _add(learner, (slots[t] & mask) + label, amount)


@inner
def step(learner: Learner, rate: float) -> None:
    for k in range(learner.counts[0]):
        index = learner.touched[k]
        gradient = learner.gradient[index]
        if gradient != 0:
            learner.gradient[index] = 0
            learner.squares[index] += gradient * gradient
            change = -rate * gradient / np.sqrt(learner.squares[index])
            learner.weights[index] += change
            learner.lag[index] += change * learner.counts[1]
    learner.counts[0] = 0
    learner.counts[1] += 1


@inner
def highest(scores: Array) -> float:
    top = scores[0]
    for c in range(len(scores)):
        if scores[c] > top:
            top = scores[c]
    return top


@inner
def log_normalise(scores: Array) -> None:
    """Turn scores into log probabilities, in place."""
    top, total = highest(scores), 0.0
    for c in range(len(scores)):
        if scores[c] > top - 16:  # the rest is below float32's precision
            total += np.exp(scores[c] - top)
    shift = top + np.log(total)
    for c in range(len(scores)):
        scores[c] -= shift


@inner
def best_indices(scores: Array, floor: float, best: Array) -> int:
    """Fill `best` with the indices of the top scores above `floor`, and count them.

    Of equal scores the earlier comes first.
    """
    count = 0
    for index in range(len(scores)):
        if scores[index] > floor:
            place = min(count, len(best) - 1)
            while place > 0 and scores[best[place - 1]] < scores[index]:
                best[place] = best[place - 1]
                place -= 1
            best[place] = index
            count = min(count + 1, len(best))
            if count == len(best):
                floor = scores[best[count - 1]]
    return count

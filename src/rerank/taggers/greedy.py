"""The hybrid tagger's kernels. It tags from left to right, and never looks back.

A class's score is a hashed linear model's, of the local context and the two tags before, plus a
network's, of the vectors of the words in a window. The network has one hidden layer, whose units
each pool a group of linear filters.
"""

from typing import NamedTuple

import numpy as np

from rerank.features import linear
from rerank.features.ftrl import Ftrl, follow
from rerank.features.sources.vectors import ONE
from rerank.features.templates import Templates, fill_slots, token_keys
from rerank.kernels import Array, inner, int64, kernel, summing
from rerank.taggers.beliefs import Beliefs, sum_classes

POOLINGS = ("l2", "l3", "maxout", "relu")
_L2, _L3, _MAXOUT, _RELU = range(4)


class Hybrid(NamedTuple):
    """The templates and one source's tags. The tag after the last is the boundary."""

    word: Templates
    history: Templates
    history_keys: Array
    classes: Array  # a `class_table`
    class_count: int
    source: int
    window: Array  # [place, 3]: a word's offset, its dimensions in use, their first row of filters
    units: int
    group: int
    pooling: int


class Weights(NamedTuple):
    """Flat, as `Ftrl` has them."""

    hashed: Array
    filters: Array  # [row, unit and filter]; row 0 is the bias
    outputs: Array  # [class, unit]


class Context(NamedTuple):
    """What is seen of a sentence."""

    spelling: Array  # [word, column]
    marks: Array  # [word, 2]: hashes that the history's templates conjoin
    vectors: Array  # bytes [word, dimension]


class _State(NamedTuple):
    """The forward pass for one word."""

    slots: Array
    rows: Array  # [input]: rows of the filters, for the inputs that are not 0
    values: Array  # [input]
    filters: Array  # [unit and filter]
    slopes: Array  # [unit and filter]: of each unit by each of its filters
    units: Array
    classes: Array
    scores: Array  # [tag]


@kernel
def _new_state(model: Hybrid) -> _State:
    inputs, filters = 1 + model.window[:, 1].sum(), model.units * model.group
    return _State(
        np.empty(len(model.word.seeds) + len(model.history.seeds), np.uint32),
        np.empty(inputs, np.int64),
        np.empty(inputs, np.float32),
        np.empty(filters, np.float32),
        np.empty(filters, np.float32),
        np.empty(model.units, np.float32),
        np.empty(model.class_count + 1, np.float32),
        np.empty(len(model.classes), np.float32),
    )


@inner
def _pool(pooling: int, filters: Array, slopes: Array) -> np.float32:
    """One unit's value. Writes its `slopes`."""
    if pooling >= _MAXOUT:
        best, least = 0, np.float32(0 if pooling == _RELU else -np.inf)
        for k in range(len(filters)):
            slopes[k] = 0
            best = k if filters[k] > filters[best] else best
        slopes[best] = filters[best] > least
        return max(filters[best], least)
    total = 1e-12
    for k in range(len(filters)):
        slopes[k] = filters[k] * (abs(filters[k]) if pooling == _L3 else 1) / len(filters)
        total += slopes[k] * filters[k]
    value = np.cbrt(total) if pooling == _L3 else np.sqrt(total)
    for k in range(len(filters)):
        slopes[k] *= value / total
    return value


@summing
def _run_network(model: Hybrid, weights: Weights, vectors: Array, i: int, state: _State) -> int:
    """Add to the classes' scores, and count the inputs."""
    state.rows[0], state.values[0], count = 0, 1, 1
    for place in range(len(model.window)):
        if 0 <= i + model.window[place, 0] < len(vectors):
            vector = vectors[i + model.window[place, 0]]
            for d in range(model.window[place, 1]):
                if vector[d]:
                    state.rows[count] = model.window[place, 2] + d
                    state.values[count] = vector[d] / ONE
                    count += 1
    filters = state.filters
    for f in range(len(filters)):
        filters[f] = 0
    for k in range(count):
        row, value = weights.filters[state.rows[k] * len(filters) :], state.values[k]
        for f in range(len(filters)):
            filters[f] += value * row[f]
    for unit in range(model.units):
        start, end = unit * model.group, (unit + 1) * model.group
        state.units[unit] = _pool(model.pooling, filters[start:end], state.slopes[start:end])
    for c in range(model.class_count):
        row, total = weights.outputs[c * model.units :], np.float32(0)
        for unit in range(model.units):
            total += row[unit] * state.units[unit]
        state.classes[c] += total
    return count


@inner
def _score(
    model: Hybrid,
    weights: Weights,
    context: Context,
    keys: Array,
    i: int,
    before: tuple[int, int],
    state: _State,
) -> int:
    """Write the scores of word `i`'s tags, and count the network's inputs."""
    fill_slots(model.word, keys, (i,), (model.source,), state.slots)
    marks = (context.marks[i, 0], context.marks[i, 1])
    fill_slots(
        model.history, model.history_keys, before, marks, state.slots[len(model.word.seeds) :]
    )
    linear.score_classes(weights.hashed, state.slots, state.classes)
    count = _run_network(model, weights, context.vectors, i, state)
    sum_classes(model.classes, state.classes, state.scores)
    return count


@kernel
def fill_beliefs(
    model: Hybrid, weights: Weights, context: Context, sharpness: float, beliefs: Beliefs
) -> None:
    """`sharpness` turns margins into log odds."""
    state, keys = _new_state(model), token_keys(model.word, context.spelling)
    before = (len(model.classes), len(model.classes))
    for i in range(len(context.spelling)):
        _score(model, weights, context, keys, i, before, state)
        state.scores[:] *= sharpness
        linear.log_normalise(state.scores)
        for k in range(linear.best_indices(state.scores, -20.0, beliefs.tags[i])):
            beliefs.chances[i, k] = np.exp(state.scores[beliefs.tags[i, k]])
        before = (before[1], beliefs.tags[i, 0])


@kernel
def _descend(
    model: Hybrid,
    learners: tuple[Ftrl, Ftrl, Ftrl],
    state: _State,
    inputs: int,
    errors: Array,
    step: int,
) -> None:
    """From the loss's slope by each class's score."""
    hashed, filters, outputs = learners
    unit_errors, mask = np.zeros(model.units, np.float32), linear.slot_mask(hashed.weights)
    for c in range(model.class_count):
        if errors[c]:
            for unit in range(model.units):
                unit_errors[unit] += errors[c] * outputs.weights[c * model.units + unit]
            follow(outputs, c * model.units, state.units, errors[c], step)
            for slot in state.slots:
                follow(hashed, (slot & mask) + c, errors[c : c + 1], 1.0, step)
    for f in range(len(state.slopes)):
        state.slopes[f] *= unit_errors[f // model.group]
    for k in range(inputs):
        follow(filters, state.rows[k] * len(state.slopes), state.slopes, state.values[k], step)


@kernel
def learn(
    model: Hybrid,
    learners: tuple[Ftrl, Ftrl, Ftrl],
    context: Context,
    gold: Array,
    margin: float,
    step: int,
) -> float:
    """A step on the multiclass hinge loss of each word, after the tags that the model predicts.

    Returns the sum of the losses.
    """
    weights = Weights(learners[0].weights, learners[1].weights, learners[2].weights)
    state, keys = _new_state(model), token_keys(model.word, context.spelling)
    before, total = (len(model.classes), len(model.classes)), 0.0
    for i in range(len(gold)):
        inputs, scores = _score(model, weights, context, keys, i, before, state), state.scores
        before = (before[1], int64(scores.argmax()))
        scores[gold[i]] -= margin
        rival = scores.argmax()
        if rival != gold[i]:
            total += scores[rival] - scores[gold[i]]
            errors = np.zeros_like(state.classes)
            for k in range(model.classes.shape[1]):
                errors[model.classes[rival, k]] += 1
                errors[model.classes[gold[i], k]] -= 1
            _descend(model, learners, state, inputs, errors, step)
    return total

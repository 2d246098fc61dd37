"""The hybrid tagger's kernels. It tags from left to right, and never looks back.

A class's score is a hashed linear model's, of the local context and the two tags before, plus a
network's, of the vectors of the words in a window. The network has one hidden layer, whose units
each pool a group of linear filters. It needs no tags, so tagging runs it beforehand on all words.
"""

from typing import NamedTuple

import numpy as np

from rerank.features import linear
from rerank.features.ftrl import Ftrl, follow
from rerank.features.sources.vectors import ONE
from rerank.features.spelling import SPELLING
from rerank.features.templates import Templates, fill_slots, token_keys
from rerank.kernels import Array, inner, int64, kernel, summing
from rerank.taggers.beliefs import LEAST_CHANCE, Beliefs, sum_classes

POOLINGS = ("l2", "l3", "maxout", "relu")
_L2, _L3, _MAXOUT, _RELU = range(4)
_LOWER, _SUFFIX = SPELLING.index("lower"), SPELLING.index("suffix2")
_LEAST_ODDS = np.log(LEAST_CHANCE)


class Hybrid(NamedTuple):
    """The templates and one source's tags. The tag after the last is the boundary."""

    word: Templates
    history: Templates
    history_keys: Array
    classes: Array  # a `class_table`
    class_count: int
    sums: Array  # its `shared_sums`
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


class _State(NamedTuple):
    """The linear model's work on one word."""

    slots: Array
    classes: Array
    sums: Array  # ends with the tags' scores


class _Pass(NamedTuple):
    """The network's work on one word, which learning retraces."""

    rows: Array  # [input]: rows of the filters, for the inputs that are not 0
    values: Array  # [input]
    filters: Array  # [unit and filter]
    slopes: Array  # [unit and filter]: of each unit by each of its filters
    units: Array
    classes: Array


@kernel
def _new_state(model: Hybrid) -> _State:
    return _State(
        np.empty(len(model.word.seeds) + len(model.history.seeds), np.uint32),
        np.empty(model.class_count + 1, np.float32),
        np.empty(len(model.sums) + 1, np.float32),
    )


@kernel
def _new_pass(model: Hybrid) -> _Pass:
    inputs, filters = 1 + model.window[:, 1].sum(), model.units * model.group
    return _Pass(
        np.empty(inputs, np.int64),
        np.empty(inputs, np.float32),
        np.empty(filters, np.float32),
        np.empty(filters, np.float32),
        np.empty(model.units, np.float32),
        np.empty(model.class_count, np.float32),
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


@inner
def _pool_units(model: Hybrid, filters: Array, slopes: Array, units: Array) -> None:
    for unit in range(model.units):
        start, end = unit * model.group, (unit + 1) * model.group
        units[unit] = _pool(model.pooling, filters[start:end], slopes[start:end])


@kernel
def hidden_units(model: Hybrid, bias: Array, parts: Array, rows: Array, lengths: Array) -> Array:
    """[word, unit], for the words of sentences in a row.

    `parts` [row, place, filter] is what a word adds in each place of a window; `rows` has its row.
    """
    units, start = np.empty((len(rows), model.units), np.float32), 0
    filters, slopes = np.empty(len(bias), np.float32), np.empty(len(bias), np.float32)
    for length in lengths:
        for i in range(length):
            for f in range(len(filters)):
                filters[f] = bias[f]
            for place in range(len(model.window)):
                if 0 <= i + model.window[place, 0] < length:
                    part = parts[rows[start + i + model.window[place, 0]], place]
                    for f in range(len(filters)):
                        filters[f] += part[f]
            _pool_units(model, filters, slopes, units[start + i])
        start += length
    return units


@summing
def _run_network(model: Hybrid, weights: Weights, vectors: Array, i: int, run: _Pass) -> int:
    """For learning, in which each word changes the weights. Counts the inputs."""
    run.rows[0], run.values[0], count = 0, 1, 1
    for place in range(len(model.window)):
        if 0 <= i + model.window[place, 0] < len(vectors):
            vector = vectors[i + model.window[place, 0]]
            for d in range(model.window[place, 1]):
                if vector[d]:
                    run.rows[count] = model.window[place, 2] + d
                    run.values[count] = vector[d] / ONE
                    count += 1
    filters = run.filters
    for f in range(len(filters)):
        filters[f] = 0
    for k in range(count):
        row, value = weights.filters[run.rows[k] * len(filters) :], run.values[k]
        for f in range(len(filters)):
            filters[f] += value * row[f]
    _pool_units(model, filters, run.slopes, run.units)
    for c in range(model.class_count):
        row, total = weights.outputs[c * model.units :], np.float32(0)
        for unit in range(model.units):
            total += row[unit] * run.units[unit]
        run.classes[c] = total
    return count


@inner
def _score(
    model: Hybrid,
    hashed: Array,
    spelling: Array,
    keys: Array,
    i: int,
    before: tuple[int, int],
    network: Array,
    state: _State,
) -> None:
    """Write the scores of word `i`'s tags, given the `network`'s scores of its classes."""
    fill_slots(model.word, keys, (i,), (model.source,), state.slots)
    marks = (spelling[i, _LOWER], spelling[i, _SUFFIX])
    fill_slots(
        model.history, model.history_keys, before, marks, state.slots[len(model.word.seeds) :]
    )
    linear.score_classes(hashed, state.slots, state.classes)
    for c in range(model.class_count):
        state.classes[c] += network[c]
    sum_classes(model.sums, state.classes, state.sums)


@kernel
def fill_beliefs(
    model: Hybrid,
    hashed: Array,
    spelling: Array,
    network: Array,
    lengths: Array,
    sharpness: float,
    beliefs: Beliefs,
) -> None:
    """For the words of sentences in a row. `sharpness` turns margins into log odds."""
    state, boundary, start = _new_state(model), len(model.classes), 0
    scores = state.sums[len(state.sums) - boundary :]
    for length in lengths:
        own = spelling[start : start + length]
        keys, before = token_keys(model.word, own), (boundary, boundary)
        for i in range(length):
            _score(model, hashed, own, keys, i, before, network[start + i], state)
            tags, chances, total = beliefs.tags[start + i], beliefs.chances[start + i], 0.0
            top = linear.highest(scores)
            for k in range(linear.best_indices(scores, top + _LEAST_ODDS / sharpness, tags)):
                chances[k] = np.exp(sharpness * (scores[tags[k]] - top))
                total += chances[k]
            for k in range(len(chances)):
                chances[k] /= total
            before = (before[1], tags[0])
        start += length


@kernel
def _descend(
    model: Hybrid,
    learners: tuple[Ftrl, Ftrl, Ftrl],
    slots: Array,
    run: _Pass,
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
            follow(outputs, c * model.units, run.units, errors[c], step)
            for slot in slots:
                follow(hashed, (slot & mask) + c, errors[c : c + 1], 1.0, step)
    for f in range(len(run.slopes)):
        run.slopes[f] *= unit_errors[f // model.group]
    for k in range(inputs):
        follow(filters, run.rows[k] * len(run.slopes), run.slopes, run.values[k], step)


@kernel
def learn(
    model: Hybrid,
    learners: tuple[Ftrl, Ftrl, Ftrl],
    spelling: Array,
    vectors: Array,
    gold: Array,
    margin: float,
    step: int,
) -> float:
    """A step on the multiclass hinge loss of each word, after the tags that the model predicts.

    `vectors` are bytes [word, dimension]. Returns the sum of the losses.
    """
    weights = Weights(learners[0].weights, learners[1].weights, learners[2].weights)
    state, run, keys = _new_state(model), _new_pass(model), token_keys(model.word, spelling)
    before, total = (len(model.classes), len(model.classes)), 0.0
    scores = state.sums[len(state.sums) - len(model.classes) :]
    for i in range(len(gold)):
        inputs = _run_network(model, weights, vectors, i, run)
        _score(model, weights.hashed, spelling, keys, i, before, run.classes, state)
        before = (before[1], int64(scores.argmax()))
        scores[gold[i]] -= margin
        rival = scores.argmax()
        if rival != gold[i]:
            total += scores[rival] - scores[gold[i]]
            errors = np.zeros_like(state.classes)
            for k in range(model.classes.shape[1]):
                errors[model.classes[rival, k]] += 1
                errors[model.classes[gold[i], k]] -= 1
            _descend(model, learners, state.slots, run, inputs, errors, step)
    return total

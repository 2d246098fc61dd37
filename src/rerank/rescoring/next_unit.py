"""A maxent model of the next unit, from the words, tags and chunk tags before it.

The unit is a common word itself and any other word's ending, so that the classes are few.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rerank.features import linear
from rerank.features.linear import Learner
from rerank.features.parameters import Parameters, Settings
from rerank.features.templates import (
    Templates,
    cached_hash,
    compile_templates,
    fill_keys,
    fill_slots,
)
from rerank.kernels import Array, inner, int64, kernel
from rerank.rescoring.readings import WORDS

SETTINGS: Settings = {
    "bits": 21,
    "epochs": 2,
    "rate": 0.06,
    "common_words": 100,
    "endings": 154,
    "columns": ["word", "end", "upos", "tag", "chunk"],
    "templates": [
        *("", "w-1.word", "w-2.word", "w-3.word", "w-1.end", "w-2.end", "w-1.tag", "w-2.tag"),
        *("w-1.word w-2.word", "w-1.end w-2.end", "w-1.upos w-2.upos", "w-1.upos w-2.word"),
        *("w-1.tag w-2.upos", "w-1.chunk w-1.upos", "w-1.chunk w-2.chunk w-3.chunk"),
    ],
}
_OTHER, _END, _GAP = 0, 1, 3

Units = dict[str, list[str]]


def _table(texts: Sequence[Units], settings: Settings) -> tuple[Array, Array, list[int]]:
    """Hashes [row, column], each row's class or -1, and each text's first row."""
    classes, rows, wanted, starts = (
        {u: n for n, u in enumerate(settings["classes"], 2)},
        [],
        list[int](),
        [],
    )
    for units in texts:
        words = units[WORDS]
        columns = [
            units.get(name, [""] * len(words)) for name in ("parts of speech", "tags", "chunk tags")
        ]
        starts.append(len(wanted))
        rows += [0] * (_GAP * len(settings["columns"]))
        rows += [
            cached_hash(v) for own in zip(words, (w[-2:] for w in words), *columns) for v in own
        ]
        rows += [0] * len(settings["columns"])
        own = [classes.get(word) or classes.get(f"-{word[-2:]}", _OTHER) for word in words]
        wanted += [*[-1] * _GAP, *own, _END]
    return np.array(rows, np.uint32).reshape(len(wanted), -1), np.array(wanted), starts


@inner
def _predict(
    templates: Templates,
    weights: Array,
    table: Array,
    row: int,
    keys: Array,
    slots: Array,
    logs: Array,
) -> None:
    fill_keys(templates, table, row, 0, keys[0, 0])
    fill_slots(templates, keys, (0,), (0,), slots)
    linear.score_classes(weights, slots, logs)
    linear.log_normalise(logs)


@kernel
def _scratch(templates: Templates, classes: int) -> tuple[Array, Array, Array]:
    count = len(templates.seeds)
    return (
        np.empty((1, 1, templates.extras.shape[1]), np.uint32),
        np.empty(count, np.uint32),
        np.empty(classes, np.float32),
    )


@kernel
def _log_probabilities(
    templates: Templates, weights: Array, table: Array, wanted: Array, classes: int
) -> Array:
    (keys, slots, logs), result = _scratch(templates, classes), np.zeros(len(wanted))
    for row in np.flatnonzero(wanted >= 0):
        _predict(templates, weights, table, int64(row), keys, slots, logs)
        result[row] = logs[wanted[row]]
    return result


@kernel
def _learn(
    templates: Templates,
    learner: Learner,
    table: Array,
    wanted: Array,
    order: Array,
    classes: int,
    rate: float,
) -> None:
    keys, slots, logs = _scratch(templates, classes)
    for row in order:
        _predict(templates, learner.weights, table, row, keys, slots, logs)
        for label in range(classes):
            error = np.exp(logs[label]) - (label == wanted[row])
            if abs(error) > 0.003:
                linear.add_class_gradient(learner, slots, int64(label), error)
        linear.step(learner, rate)


def _templates(settings: Settings) -> Templates:
    return compile_templates(settings["templates"], "w", settings["columns"], ["none"])


class NextUnit:
    def __init__(self, parameters: Parameters) -> None:
        self._settings, self._weights = parameters.settings, parameters.arrays["weights"]
        self._templates = _templates(self._settings)

    def log_probabilities(self, texts: Sequence[Units]) -> Array:
        table, wanted, starts = _table(texts, self._settings)
        classes = len(self._settings["classes"]) + 2
        logs = _log_probabilities(self._templates, self._weights, table, wanted, classes)
        return np.add.reduceat(logs, starts)


def train_next_unit(texts: Sequence[Units], settings: Settings, seed: int) -> Parameters:
    words = Counter(word for units in texts for word in units[WORDS])
    common = dict(words.most_common(settings["common_words"]))
    endings = Counter(f"-{word[-2:]}" for word in words.elements() if word not in common)
    settings = settings | {"classes": [*common, *dict(endings.most_common(settings["endings"]))]}
    (table, wanted, _), templates = _table(texts, settings), _templates(settings)
    learner = linear.new_learner(linear.zero_weights(settings["bits"]), 0.1)
    rng, classes = np.random.default_rng(seed), len(settings["classes"]) + 2
    for _ in range(settings["epochs"]):
        order = rng.permutation(np.flatnonzero(wanted >= 0))
        _learn(templates, learner, table, wanted, order, classes, settings["rate"])
    return Parameters(settings, {"weights": linear.averaged(learner)})

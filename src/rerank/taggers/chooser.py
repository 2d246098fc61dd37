"""A hashed log-linear model that picks one of several options in a context.

The tokenizer chooses between break and no break, the word splitter among rules, the lemmatizer
among edit trees. Templates use the roles `c` (context), `o` (option) and the extra `@source`.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from rerank.features import linear
from rerank.features.linear import Learner
from rerank.features.parameters import Parameters, Settings
from rerank.features.templates import (
    OUTSIDE,
    Templates,
    compile_templates,
    fill_keys,
    fill_slots,
    reach_of,
)
from rerank.kernels import Array, inner, int64, kernel

_NO_BREAKS = np.zeros(0, np.int64)


class Choices(NamedTuple):
    contexts: Array  # uint32 [row, column]; offsets in templates reach neighbouring rows
    rows: Array  # [choice]: its row of `contexts`
    options: Array  # uint32 [option, column]
    starts: Array  # [choice + 1], into `options`


class Lesson(NamedTuple):
    """Choices to learn from."""

    choices: Choices
    correct: Array  # [option]: whether it is right; each choice has a right one
    source: int


def compile_chooser(settings: Settings) -> Templates:
    context, option = settings["context_columns"], settings["option_columns"]
    columns = context + option
    templates = compile_templates(settings["templates"], "co", columns, ["source"])
    # An option's column may share its name with one of the context.
    for atom in templates.atoms[templates.role_starts[1] :]:
        atom[2] = option.index(columns[atom[2]])
    return templates


class _Scratch(NamedTuple):
    keys: Array  # [1, role, template]
    slots: Array  # [option, template]


@kernel
def _scratch(templates: Templates, choices: Choices) -> _Scratch:
    count, most = len(templates.seeds), 1
    for choice in range(len(choices.rows)):
        most = max(most, choices.starts[choice + 1] - choices.starts[choice])
    keys = np.empty((1, 2, templates.extras.shape[1]), np.uint32)
    return _Scratch(keys, np.empty((most, count), np.uint32))


@inner
def _weigh(
    templates: Templates,
    weights: Array,
    choices: Choices,
    source: int,
    choice: int,
    scratch: _Scratch,
    scores: Array,
) -> None:
    """Write the log probabilities of one choice's options into their place in `scores`."""
    start, end = choices.starts[choice], choices.starts[choice + 1]
    fill_keys(templates, choices.contexts, choices.rows[choice], 0, scratch.keys[0, 0])
    for option in range(start, end):
        fill_keys(templates, choices.options, option, 1, scratch.keys[0, 1])
        fill_slots(templates, scratch.keys, (0, 0), (source,), scratch.slots[option - start])
        scores[option] = linear.score(weights, scratch.slots[option - start], 0)
    linear.log_normalise(scores[start:end])


@kernel
def _log_probabilities(templates: Templates, weights: Array, choices: Choices) -> Array:
    scratch, scores = _scratch(templates, choices), np.empty(len(choices.options), np.float32)
    for choice in range(len(choices.rows)):
        _weigh(templates, weights, choices, int64(0), choice, scratch, scores)
    return scores


@kernel
def learn(
    templates: Templates, learner: Learner, lesson: Lesson, order: Array, rate: float
) -> None:
    """One step for each choice in `order`, on minus the log probability of its right options."""
    choices, correct, source = lesson
    scratch, scores = _scratch(templates, choices), np.empty(len(choices.options), np.float32)
    for choice in order:
        _weigh(templates, learner.weights, choices, source, choice, scratch, scores)
        start, end = choices.starts[choice], choices.starts[choice + 1]
        right = -np.inf
        for option in range(start, end):
            if correct[option]:
                right = np.logaddexp(right, scores[option])
        for option in range(start, end):
            error = np.exp(scores[option])
            if correct[option]:
                error -= np.exp(scores[option] - right)
            if abs(error) > 0.001:
                linear.add_gradient(learner, scratch.slots[option - start], 0, error)
        linear.step(learner, rate)


class Chooser:
    def __init__(self, parameters: Parameters) -> None:
        self._templates = compile_chooser(parameters.settings)
        self._weights = parameters.arrays["weights"]

    def log_probabilities(self, choices: Choices, breaks: Array = _NO_BREAKS) -> Array:
        """`breaks` are the rows at which another text starts. No feature looks across one."""
        if len(breaks):
            reach = reach_of(self._templates)
            choices = choices._replace(
                contexts=np.insert(choices.contexts, breaks.repeat(reach), OUTSIDE, 0),
                rows=choices.rows + reach * np.searchsorted(breaks, choices.rows, "right"),
            )
        return _log_probabilities(self._templates, self._weights, choices)

    def choose(self, choices: Choices, breaks: Array = _NO_BREAKS) -> list[int]:
        """For each choice, the rank among its own options of the best one."""
        scores, starts = self.log_probabilities(choices, breaks), choices.starts[:-1]
        owners = np.arange(len(starts)).repeat(np.diff(choices.starts))
        return (np.lexsort((-scores, owners))[starts] - starts).tolist()


def train_chooser(lessons: Sequence[Lesson], settings: Settings, seed: int) -> Parameters:
    templates = compile_chooser(settings)
    learner = linear.new_learner(linear.zero_weights(settings["bits"]), 0.1)
    rng = np.random.default_rng(seed)
    slices = 20  # the lessons take turns, so that none has the last word
    for _ in range(settings["epochs"]):
        orders = [np.array_split(rng.permutation(len(x.choices.rows)), slices) for x in lessons]
        for turn in zip(*orders):
            for lesson, order in zip(lessons, turn):
                learn(templates, learner, lesson, order, settings["rate"])
    return Parameters(dict(settings), {"weights": linear.averaged(learner)})


def listed_choices(
    contexts: Array, options: Sequence[Sequence[Sequence[int]]], width: int
) -> Choices:
    """One choice for each row of `contexts`, among options of `width` columns."""
    table = np.fromiter(chain.from_iterable(chain.from_iterable(options)), np.uint32)
    starts = np.cumsum([0, *map(len, options)])
    contexts = np.ascontiguousarray(contexts, np.uint32)
    return Choices(contexts, np.arange(len(options)), table.reshape(-1, width), starts)

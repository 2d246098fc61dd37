"""What taggers believe of each word's tag, how beliefs are pooled, and which tag is chosen."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rerank.features.linear import best_indices
from rerank.kernels import Array, inner, kernel
from rerank.treebanks.sentence import Sentence

WIDTH = 12
LEAST_CHANCE = 2e-4
"""A less likely tag changes no choice, and need not be listed."""


class Beliefs(NamedTuple):
    """A few distinct tags for each word. A chance of 0 pads."""

    tags: Array  # [word, place]: indices into the tagger's tags
    chances: Array  # [word, place]


def no_beliefs(sentences: Sequence[Sentence], width: int = WIDTH) -> Beliefs:
    shape = (sum(map(len, sentences)), width)
    return Beliefs(np.zeros(shape, np.int64), np.zeros(shape))


def sentence_beliefs(beliefs: Beliefs, sentences: Sequence[Sentence]) -> Iterator[Beliefs]:
    """Views of each sentence's rows."""
    start = 0
    for sentence in sentences:
        rows = slice(start, start := start + len(sentence))
        yield Beliefs(beliefs.tags[rows], beliefs.chances[rows])


def shared_sums(classes: Array, padding: int) -> Array:
    """The additions that give each tag's score, from a `class_table`. Tags share their first ones.

    Step i makes sum i + 1 from [an earlier sum, a class]. Sum 0 is 0, and the tags' come last.
    """
    sums: dict[tuple[int, int], int] = {}
    rows = [[own for own in row if own != padding] or [padding] for row in classes.tolist()]
    reached = [0] * len(rows)
    for depth in range(max(map(len, rows)) - 1):
        for tag, row in enumerate(rows):
            if depth < len(row) - 1:
                reached[tag] = sums.setdefault((reached[tag], row[depth]), len(sums) + 1)
    return np.array([*sums, *zip(reached, (row[-1] for row in rows))], np.uint32)


@inner
def sum_classes(steps: Array, class_scores: Array, sums: Array) -> None:
    """Take the steps of `shared_sums`. The last class pads, and is set to 0."""
    class_scores[len(class_scores) - 1] = sums[0] = 0
    for i in range(len(steps)):
        sums[i + 1] = sums[steps[i, 0]] + class_scores[steps[i, 1]]


@kernel
def _pool(tags: Array, chances: Array, weights: Array, floor: float) -> Beliefs:
    pooled = np.zeros(chances.shape)
    for i in range(len(tags)):
        for a in range(tags.shape[1]):
            if chances[i, a] > 0:
                first = 0
                while tags[i, first] != tags[i, a] or chances[i, first] == 0:
                    first += 1
                factor = (1 + chances[i, a] / floor) ** weights[a]
                pooled[i, first] = factor * (pooled[i, first] if first < a else 1)
        total = 0.0
        for a in range(tags.shape[1]):
            total += pooled[i, a]
        for a in range(tags.shape[1]):
            pooled[i, a] /= total
    return Beliefs(tags, pooled)


def pool(beliefs: Sequence[Beliefs], weights: Sequence[float], floor: float) -> Beliefs:
    """The weighted geometric mean, with `floor` added to each chance so that nobody has a veto."""
    if len(beliefs) == 1:
        return beliefs[0]
    shares = np.repeat(np.divide(weights, sum(weights)), [own.tags.shape[1] for own in beliefs])
    tags, chances = map(np.hstack, zip(*beliefs))
    return _pool(tags, chances, shares, floor)


@kernel
def choose(beliefs: Beliefs, columns: Array, count: int) -> Beliefs:
    """`count` tags a word. The first has the most expected right `columns` [tag, column]."""
    tags, chances = beliefs
    chosen = Beliefs(np.zeros((len(tags), count), np.int64), np.zeros((len(tags), count)))
    best, utility = np.empty(count, np.int64), np.empty(tags.shape[1], np.float32)
    for i in range(len(tags)):
        for a in range(len(utility)):
            utility[a] = 0
            for b in range(len(utility) * (chances[i, a] > 0)):
                for column in range(columns.shape[1] * (chances[i, b] > 0)):
                    if columns[tags[i, a], column] == columns[tags[i, b], column]:
                        utility[a] += min(chances[i, b], 4 * chances[i, a])
        for k in range(best_indices(utility, 0.0, best)):
            chosen.tags[i, k], chosen.chances[i, k] = (
                tags[i, best[k]],
                min(chances[i, best[k]], 1.0),
            )
    return chosen

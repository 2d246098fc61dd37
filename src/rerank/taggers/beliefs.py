"""What taggers believe of each word's tag, how beliefs are pooled, and which tag is chosen."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rerank.features.linear import best_indices
from rerank.kernels import Array, inner, kernel
from rerank.treebanks.sentence import Sentence

WIDTH = 12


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


@inner
def sum_classes(classes: Array, class_scores: Array, scores: Array) -> None:
    """Write each tag's score, from a `class_table`. The last class pads, and is set to 0."""
    class_scores[len(class_scores) - 1] = 0
    for tag in range(len(scores)):
        total = np.float32(0)
        for k in range(classes.shape[1]):
            total += class_scores[classes[tag, k]]
        scores[tag] = total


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
        pooled[i] /= pooled[i].sum()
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
                for column in range(columns.shape[1]):
                    if columns[tags[i, a], column] == columns[tags[i, b], column]:
                        utility[a] += min(chances[i, b], 4 * chances[i, a])
        for k in range(best_indices(utility, 0.0, best)):
            chosen.tags[i, k], chosen.chances[i, k] = (
                tags[i, best[k]],
                min(chances[i, best[k]], 1.0),
            )
    return chosen

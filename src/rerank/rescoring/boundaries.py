"""The word-boundary tagger, which groups a sequence of morphs into words."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import inf, log

import numpy as np

from rerank.features.parameters import Parameters, Settings
from rerank.features.templates import conjoin, stable_hash
from rerank.taggers.chooser import Choices, Chooser, Lesson, train_chooser

SETTINGS: Settings = {
    "bits": 21,
    "epochs": 4,
    "rate": 0.06,
    "longest_word": 8,
    "context_columns": ["morph", "first", "last", "length", "opens", "closes", "across", "path"],
    "option_columns": ["ends"],
    "templates": conjoin(
        "o.ends",
        """, c.morph, c+1.morph, c-1.morph, c+2.morph, c.morph c+1.morph, c-1.morph c.morph,
        c+1.morph c+2.morph, c-1.morph c.morph c+1.morph, c.morph c+1.morph c+2.morph,
        c-2.morph c-1.morph c.morph, c.morph c+2.morph, c.morph c+3.morph, c.morph c+1.first,
        c.last c+1.morph, c.length c+1.length, c-1.length c.morph c+1.length, c+1.morph c+2.length,
        c.across, c.across c.morph, c.across c+1.morph, c.across c.closes c+1.opens,
        c.closes c.morph, c+1.opens c.morph, c+1.opens c+1.morph, c.closes c+1.morph,
        c.path, c.path c.morph, c.path c+1.morph, c.path c.across, c-1.path c.path c.morph,
        c.path c+1.path c+1.morph, c.path c.closes c+1.opens""",
    ),
}
_GAP = 3
_UNKNOWN_MORPH = 8.0

Words = Sequence[Sequence[str]]


def _rows(morphs: Sequence[str], gold: set[tuple[int, int]], settings: Settings) -> list[list[int]]:
    """The columns say what known words end at a morph, begin there or go on past it.

    A `gold` word does not count itself. `path` marks the ends of the likeliest known words.
    """
    size, known, total = len(morphs), settings["words"], log(settings["total"])
    opens, closes, across = ([0] * size for _ in range(3))
    best = [(0.0, 0), *[(inf, 0)] * size]
    for start in range(size):
        best[start + 1] = min(best[start + 1], (best[start][0] + total + _UNKNOWN_MORPH, start))
        for end in range(start + 1, min(start + settings["longest_word"], size) + 1):
            if count := known.get(" ".join(morphs[start:end]), 0) - ((start, end) in gold):
                grade = 4 * min(end - start, 4) + min(count.bit_length() // 2, 3)
                opens[start], closes[end - 1] = grade, max(closes[end - 1], grade)
                across[start : end - 1] = [max(grade, own) for own in across[start : end - 1]]
                best[end] = min(best[end], (best[start][0] + total - log(count), start))
    path, end = [0] * size, size
    while end:
        path[end - 1], end = 1 + (end - best[end][1] > 1), best[end][1]
    return [
        [stable_hash(morph), ord(morph[0]), ord(morph[-1]), min(len(morph), 5), *rest]
        for morph, *rest in zip(morphs, opens, closes, across, path)
    ]


def _choices(tables: Sequence[list[list[int]]], width: int) -> Choices:
    """One after each morph but a sequence's last."""
    gap, rows, start = [[0] * width] * _GAP, list[int](), 0
    for table in tables:
        rows += range(start, start + len(table) - 1)
        start += len(table) + _GAP
    contexts = np.concatenate([np.array(table + gap, np.uint32) for table in tables])
    options = np.tile(np.array([[1], [2]], np.uint32), (len(rows), 1))
    return Choices(contexts, np.array(rows, np.int64), options, 2 * np.arange(len(rows) + 1))


class Boundaries:
    def __init__(self, parameters: Parameters) -> None:
        self._settings, self._chooser = parameters.settings, Chooser(parameters)

    def ends(self, sequences: Sequence[Sequence[str]]) -> list[list[int]]:
        """Where the words of each sequence of morphs in lower case end."""
        tables = [_rows(morphs, set(), self._settings) for morphs in sequences]
        choices = _choices(tables, len(self._settings["context_columns"]))
        logs = self._chooser.log_probabilities(choices)
        cuts = iter((logs[1::2] > logs[::2]).tolist())
        return [
            [end for end in range(1, len(own) + 1) if end == len(own) or next(cuts)]
            for own in sequences
        ]


def train_boundaries(sentences: Sequence[Words], settings: Settings, seed: int) -> Parameters:
    """From the morphs of each word."""
    words = Counter(" ".join(word) for sentence in sentences for word in sentence)
    settings, tables, cuts = settings | {"words": words, "total": words.total()}, [], []
    for sentence in sentences:
        edges = [0, *accumulate(map(len, sentence))]
        tables.append(_rows([m for word in sentence for m in word], set(pairwise(edges)), settings))
        cuts += [i == len(word) for word in sentence for i in range(1, len(word) + 1)][:-1]
    correct = np.column_stack([np.logical_not(cuts), cuts]).ravel().astype(bool)
    lesson = Lesson(_choices(tables, len(settings["context_columns"])), correct, 0)
    return train_chooser([lesson], settings, seed)

"""An n-gram model for each stream of units. They price all unseen text by one model of spelling."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial

import numpy as np

from rerank.features.ngrams import Ngrams, train_ngrams
from rerank.features.parameters import Parameters
from rerank.kernels import Array
from rerank.rescoring.readings import WORDS

ORDERS = {
    "words": 3,
    "morphemes": 5,
    "tagged morphemes": 4,
    "parts of speech": 4,
    "tags": 3,
    "chunk tags": 4,
    "triples": 3,
}
_SPELLING_ORDER, _CODE_POINTS = 5, 0x110000


def component(stream: str) -> str:
    return "ngrams_" + stream.replace(" ", "_")


def train_stream(sentences: Iterable[Sequence[str]], stream: str) -> Parameters:
    return train_ngrams(sentences, ORDERS[stream])


def train_spelling(words: Parameters) -> Parameters:
    """From each distinct word once: new words resemble the rare ones."""
    return train_ngrams(words.settings["units"], _SPELLING_ORDER)


class LanguageModels:
    def __init__(self, read: Callable[[str], Parameters]) -> None:
        self._read = read
        self._models: dict[str, Ngrams] = {}

    @cached_property
    def _spelling(self) -> Ngrams:
        uniform = -np.log(_CODE_POINTS)
        return Ngrams(self._read(component("spelling")), lambda own: np.full(len(own), uniform))

    def _floor(self, kinds: int, units: list[str]) -> Array:
        """A unit is a text and one of so many `kinds` of rest. The first is the end."""
        logs = self._spelling.log_probabilities([unit.partition("@")[0] for unit in units])
        logs[1:] -= np.log(kinds)
        return logs

    def __getitem__(self, stream: str) -> Ngrams:
        if stream not in self._models:
            parameters = self._read(component(stream))
            kinds = len({unit.partition("@")[2] for unit in parameters.settings["units"]} | {""})
            self._models[stream] = Ngrams(parameters, partial(self._floor, kinds))
        return self._models[stream]

    def unknown_words(self, words: Sequence[str]) -> int:
        return sum(word not in self[WORDS].units for word in words)

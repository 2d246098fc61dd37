"""A model's sources together."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from rerank.features.parameters import Parameters
from rerank.features.sources.dictionary import Dictionary
from rerank.features.sources.pretrained import Pretrained
from rerank.features.sources.vectors import number_forms
from rerank.features.sources.word_table import WordTable
from rerank.kernels import Array
from rerank.treebanks.sentence import Sentence, Vectors

DICTIONARY, MORPHEMES, ENCODER = "dictionary", "morphemes", "encoder"
SOURCES = (DICTIONARY, "embeddings", "neighbours", MORPHEMES, ENCODER)
"""Each is a component of a model that has it."""


def forms_of(sentences: Iterable[Sentence]) -> list[list[str]]:
    return [[word.form for word in sentence.words] for sentence in sentences]


def add_states(sentences: Sequence[Sentence], states: Array, key: str) -> None:
    """From the encoder's vectors [word, dimension]."""
    start = 0
    for sentence in sentences:
        rows = np.arange(start, start := start + len(sentence))
        sentence.description = sentence.description | {ENCODER: Vectors(states, rows, key)}


class Table(Protocol):
    """A source that looks at no context."""

    def vectors(self, forms: Sequence[str]) -> Array: ...


class Describer:
    """`keys` identify the sources that there are, and `read` gives one by its name."""

    def __init__(self, keys: dict[str, str], read: Callable[[str], Parameters]) -> None:
        self._keys, self._read = {name: keys[name] for name in SOURCES if name in keys}, read
        self.rough = False
        """Whether the encoder may trade a little precision for speed."""

    @cached_property
    def dictionary(self) -> Dictionary | None:
        return Dictionary(self._read(DICTIONARY)) if DICTIONARY in self._keys else None

    def _table(self, name: str) -> Table:
        return (
            self.dictionary
            if name == DICTIONARY and self.dictionary
            else WordTable(self._read(name))
        )

    @cached_property
    def _tables(self) -> dict[str, Table]:
        return {name: self._table(name) for name in self._keys if name != ENCODER}

    @cached_property
    def _encoder(self) -> Pretrained:
        return Pretrained(self._read(ENCODER).settings)

    def describe(self, sentences: Sequence[Sentence]) -> None:
        if not (self._keys and sentences):
            return
        forms, rows = number_forms(sentences)
        tables = {name: source.vectors(forms) for name, source in self._tables.items()}
        for sentence, own in zip(sentences, rows):
            sentence.description = {
                name: Vectors(table, own, self._keys[name]) for name, table in tables.items()
            }
        if ENCODER in self._keys:
            states = self._encoder.vectors(forms_of(sentences), self.rough)
            add_states(sentences, states, self._keys[ENCODER])

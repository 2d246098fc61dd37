"""Reading and making the vectors that describe words."""

from collections.abc import Iterable, Sequence

import numpy as np

from rerank.kernels import Array
from rerank.treebanks.sentence import Sentence, Treebank

ONE = 127
"""The byte that stands for 1."""


def to_bytes(values: Array) -> Array:
    return (values * ONE).round().clip(-ONE, ONE).astype(np.int8)


def number_forms(sentences: Sequence[Sentence]) -> tuple[list[str], list[Array]]:
    """The distinct forms, and for each sentence its words' indices among them."""
    forms: dict[str, int] = {}
    rows = [np.array([forms.setdefault(w.form, len(forms)) for w in s.words]) for s in sentences]
    return list(forms), rows


def vector_sizes(treebanks: Sequence[Treebank], wanted: Iterable[str]) -> dict[str, int]:
    """Of the `wanted` sources that describe the training data."""
    sentence = next(sentence for treebank in treebanks for sentence in treebank.sentences)
    found = sentence.description
    return {name: found[name].table.shape[1] for name in wanted if name in found}


def word_vectors(sentence: Sentence, source: str) -> Array:
    """Bytes [word, dimension]."""
    table, rows, _ = sentence.description[source]
    return table.take(rows, 0)

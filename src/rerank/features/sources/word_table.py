"""Vectors for the words of a vocabulary, and reading them from word2vec and GloVe files."""

from collections.abc import Collection, Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np
import regex

from rerank.errors import RerankError
from rerank.features.parameters import Parameters
from rerank.features.sources.vectors import to_bytes
from rerank.features.templates import find, stable_hashes
from rerank.kernels import Array
from rerank.treebanks.files import read_lines

MOST_WORDS = 100_000
MAX_DIMENSIONS = 1024
_DIGIT = regex.compile(r"\d")
_SHORTEST_TAIL, _LONGEST_TAIL = 4, 14


def fold(text: str) -> str:
    return text.lower() if text.isalpha() else _DIGIT.sub("0", text.lower())


def word_table(words: Sequence[str], vectors: Array) -> Parameters:
    """From folded words and their bytes. Of equal words the first counts."""
    hashes, firsts = np.unique(stable_hashes(words), return_index=True)
    return Parameters({}, {"words": hashes, "vectors": np.pad(vectors[firsts], ((1, 0), (0, 0)))})


def embedding_bytes(vectors: Array) -> Array:
    """All of one length, at which a typical value is a quarter. Few levels save room."""
    sizes = np.sqrt(np.square(vectors, dtype=float).mean(1, keepdims=True))
    return to_bytes((4 * vectors / np.maximum(sizes, 1e-30)).round() / 16)


class WordTable:
    def __init__(self, parameters: Parameters) -> None:
        self._words, self._vectors = parameters.arrays["words"], parameters.arrays["vectors"]

    def vectors(self, forms: Sequence[str]) -> Array:
        """An unknown word is taken for the longest known one that it ends in, or else is zeros."""
        folded = [fold(form).removesuffix(".") or form for form in forms]
        rows = find(self._words, stable_hashes(folded))
        for length in range(_LONGEST_TAIL, _SHORTEST_TAIL - 1, -1):
            if unknown := [
                i for i in np.flatnonzero(rows == 0).tolist() if len(folded[i]) > length
            ]:
                rows[unknown] = find(
                    self._words, stable_hashes(folded[i][-length:] for i in unknown)
                )
        return self._vectors[rows]


def read_vectors(path: Path, wanted: Collection[str]) -> Parameters:
    """The first words of the file, which are its commonest, and those of the `wanted` forms."""
    words: list[str] = []
    wanted, rows, size = {fold(form) for form in wanted}, [], 0
    for number, line in enumerate(read_lines(path), 1):
        # A word may hold a no-break space, which `split` would cut at.
        fields = [field for field in line.rstrip("\r\n").replace("\t", " ").split(" ") if field]
        is_header = not size and len(fields) == 2 and all(map(str.isdecimal, fields))
        if not fields or is_header:
            continue
        size = size or len(fields) - 1
        if size > MAX_DIMENSIONS:
            raise RerankError(f"{path}:{number}: more dimensions than the limit, {MAX_DIMENSIONS}")
        word = fold(normalize("NFC", fields[0]))
        if len(words) >= MOST_WORDS and word not in wanted:
            continue
        try:
            row = np.array(fields[1:], float)
        except ValueError:
            if len(fields) > size + 1:
                continue  # a word with a space, as GloVe has some
            row = np.zeros(0)
        if not size or len(row) != size or not (np.abs(row) < 1e30).all():
            raise RerankError(f"{path}:{number}: expected a word and {size or 'its'} numbers")
        words.append(word)
        rows.append(embedding_bytes(row[None]))
    if not words:
        raise RerankError(f"{path}: has no vectors")
    return word_table(words, np.vstack(rows))

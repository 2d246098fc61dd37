"""What plain text says about a word: its embedding, and which words stand beside it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import regex
from scipy import sparse
from scipy.sparse.linalg import svds

from rerank.features.parameters import Parameters
from rerank.features.sources.vectors import to_bytes
from rerank.features.sources.word_table import embedding_bytes, fold, word_table
from rerank.kernels import Array

_TOKEN = regex.compile(r"[\w\p{M}]+|[^\w ]")
_BREAK = "\n"
_MOST_WORDS, _LEAST_COUNT = 60_000, 3
_CONTEXTS, _NEIGHBOURS, _DIMENSIONS = 3000, 48, 64
_OFFSETS = (-1, 1, -2, 2)
_LINES = 20_000


def _tokens(lines: Iterable[str]) -> Iterable[list[str]]:
    """In chunks, with a break round each line."""
    rest = iter(lines)
    while chunk := list(islice(rest, _LINES)):
        yield _TOKEN.findall(fold(_BREAK.join(["", *chunk, ""])))


def _count_contexts(words: Sequence[str], lines: Iterable[str]) -> sparse.csr_array:
    """Counts [word, offset and context]. The last context stands for all rarer words."""
    numbers, width = {word: number for number, word in enumerate(words)}, _CONTEXTS + 1
    counts = sparse.csr_array((len(words) + 1, len(_OFFSETS) * width), dtype=float)
    for tokens in _tokens(lines):
        rows = np.array([numbers.get(token, len(words)) for token in tokens], np.int32)
        contexts = np.where(rows < min(len(words), _CONTEXTS), rows, _CONTEXTS)
        columns = [np.roll(contexts, -offset) + k * width for k, offset in enumerate(_OFFSETS)]
        cells = (np.tile(rows, len(_OFFSETS)), np.concatenate(columns))
        counts += sparse.csr_array((np.ones(len(cells[0])), cells), counts.shape)
    return counts[:-1]


def _embeddings(counts: sparse.csr_array) -> Array:
    """The SVD of positive pointwise mutual information (Levy, Goldberg and Dagan, 2015)."""
    cells, contexts = counts.tocoo(), counts.sum(0) ** 0.75
    expected = counts.sum(1)[cells.row] * contexts[cells.col] / contexts.sum()
    cells.data = np.log1p(cells.data / expected)
    matrix = cells.tocsr()
    # Else the common words, which have the most contexts, would take up all dimensions.
    matrix = sparse.diags_array(matrix.power(2).sum(1) ** -0.5) @ matrix
    size = min(_DIMENSIONS, matrix.shape[0] - 1)
    start = np.random.default_rng(0).random(min(matrix.shape))
    vectors, values, _ = svds(matrix.astype(np.float32), size, v0=start, tol=1e-3)
    vectors = vectors * np.sqrt(values)
    return embedding_bytes(vectors - vectors.mean(0))


def _neighbours(counts: sparse.csr_array) -> Array:
    """The root of the probability of each of the commonest words to the left and to the right."""
    columns = np.concatenate([np.arange(_NEIGHBOURS) + side * (_CONTEXTS + 1) for side in (0, 1)])
    totals = counts.sum(1)[:, None] / len(_OFFSETS)
    return to_bytes((8 * np.sqrt(counts[:, columns].toarray() / totals)).round() / 8)


def learn_from_text(sample: Iterable[str], lines: Iterable[str]) -> dict[str, Parameters]:
    """The vocabulary is the `sample`'s, so memory does not grow with the number of `lines`."""
    frequencies = Counter(token for tokens in _tokens(sample) for token in tokens)
    words = [word for word, n in frequencies.most_common(_MOST_WORDS) if n >= _LEAST_COUNT]
    counts = _count_contexts(words, lines)
    if len(words) < 2:
        return {}
    return {
        "embeddings": word_table(words, _embeddings(counts)),
        "neighbours": word_table(words, _neighbours(counts)),
    }

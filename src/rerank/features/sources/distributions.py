"""What a treebank says about a word's tag and supertag, given its form, affixes and shape.

A supertag is a word's relation with the side of its head, and whether it has dependents on each
side (Ouchi, Duh and Matsumoto, 2014).
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from rerank.features.parameters import Parameters, Settings
from rerank.features.sources.vectors import number_forms, to_bytes
from rerank.features.spelling import SPELLING, spelling_table, tag_parts
from rerank.features.templates import find
from rerank.kernels import Array
from rerank.treebanks.folds import assign_folds
from rerank.treebanks.sentence import Sentence, Tag, Treebank, Vectors, universal

DISTRIBUTIONS = "distributions"
SETTINGS: Settings = {
    "given": ["lower", "suffix4", "suffix3", "suffix2", "prefix3", "shape"],
    "outcomes": 128,
    "most_keys": 60_000,
    "folds": 10,
}
_SEEN = "seen"
_LEVELS = 8


def _outcomes(sentence: Sentence, columns: frozenset[str]) -> list[tuple[str, ...]]:
    sides = {(word.head, word.id < (word.head or 0)) for word in sentence}
    rows = []
    for word in sentence:
        tag = Tag(*(value if name in columns else "" for name, value in zip(Tag._fields, word.tag)))
        row = [_SEEN, *tag_parts(tag)]
        if word.head is not None:
            row.append(f"{universal(word.deprel)} {'<' if word.head < word.id else '>'}")
            row += [f"dependent {left}" for left in (False, True) if (word.id, left) in sides]
        rows.append(tuple(row))
    return rows


def _keys(forms: Sequence[str], settings: Settings) -> Array:
    """Hashes [form, given]."""
    columns = [SPELLING.index(name) for name in settings["given"]]
    return spelling_table(forms)[:, columns] + np.arange(len(columns), dtype=np.uint32)


def _shares(counts: sparse.csr_array, totals: Array, annotated: Array) -> sparse.csr_array:
    """Bytes [key, outcome]. `totals` [key, file] count only where a file has `annotated` it."""
    cells = counts.tocoo()
    # Half a count more marks a rare key as less sure.
    among = (totals[cells.row] * annotated[:, cells.col].T).sum(1) + 0.5
    cells.data = to_bytes(np.floor(_LEVELS * np.sqrt(cells.data / among) + 0.2) / _LEVELS)
    shares = cells.tocsr()
    shares.eliminate_zeros()
    return shares


def _vectors(
    forms: Sequence[str], known: Array, shares: sparse.csr_array, settings: Settings
) -> Array:
    return shares[find(known, _keys(forms, settings)).ravel()].toarray().reshape(len(forms), -1)


def _describe(
    sentences: Sequence[Sentence], known: Array, shares: sparse.csr_array, settings: Settings
) -> list[Sentence]:
    forms, rows = number_forms(sentences)
    table = _vectors(forms, known, shares, settings)
    return [
        replace(s, description=s.description | {DISTRIBUTIONS: Vectors(table, own, "")})
        for s, own in zip(sentences, rows)
    ]


def vectors(forms: Sequence[str], parameters: Parameters) -> Array:
    """Bytes [form, dimension], for the words of new sentences."""
    settings, arrays = parameters.settings[DISTRIBUTIONS], parameters.arrays
    cells = (arrays["shares"], arrays["share_outcomes"], arrays["share_starts"])
    shares = sparse.csr_array(cells, (len(arrays["share_keys"]) + 1, settings["outcomes"]))
    return _vectors(forms, arrays["share_keys"], shares, settings)


def count_distributions(
    treebanks: Sequence[Treebank], settings: Settings, start: Parameters | None
) -> tuple[Parameters, list[Treebank]]:
    """The counts, and the treebanks with each sentence described by the other folds.

    Leaving out just the word itself would give its tag away by what is missing. The outcomes
    of `start` keep their columns.
    """
    sentences = [sentence for treebank in treebanks for sentence in treebank.sentences]
    kinds: dict[tuple[str, ...], int] = {}
    of_words = np.array(
        [
            kinds.setdefault(row, len(kinds))
            for treebank in treebanks
            for sentence in treebank.sentences
            for row in _outcomes(sentence, treebank.columns)
        ]
    )
    frequencies = Counter[str]()
    for row, count in zip(kinds, np.bincount(of_words).tolist()):
        frequencies.update(dict.fromkeys(row, count))
    earlier = start.settings[DISTRIBUTIONS]["names"] if start else []
    names = [*earlier, *(name for name, _ in frequencies.most_common() if name not in earlier)]
    columns = {name: column for column, name in enumerate(names[: settings["outcomes"]])}
    marks = sparse.lil_array((len(kinds), settings["outcomes"]))
    for kind, row in enumerate(kinds):
        marks[kind, [columns[name] for name in row if name in columns]] = 1
    outcomes = marks.tocsr()[of_words]

    def one_hot(columns: Array, size: int) -> sparse.csr_array:
        starts = np.arange(0, columns.size + 1, columns.size // len(of_words))
        return sparse.csr_array(
            (np.ones(columns.size), columns.ravel(), starts), (len(of_words), size)
        )

    forms, rows = number_forms(sentences)
    keys = _keys(forms, settings)[np.concatenate(rows)]
    known, counts = np.unique(keys, return_counts=True)
    known = np.sort(known[np.argsort(-counts, kind="stable")[: settings["most_keys"]]])
    given = one_hot(find(known, keys), len(known) + 1)
    given.data[given.indices == 0] = 0
    files = one_hot(np.repeat(range(len(treebanks)), [t.size for t in treebanks]), len(treebanks))
    annotated = (files.T @ outcomes).toarray() > 0
    together, totals = given.T @ outcomes, (given.T @ files).toarray()
    folds = np.concatenate([assign_folds(t.sentences, settings["folds"]) for t in treebanks])
    of_folds = np.repeat(folds, list(map(len, sentences)))
    described: dict[int, Sentence] = {}
    for fold in np.unique(folds):
        held, own = of_folds == fold, np.flatnonzero(folds == fold).tolist()
        rest = together - given[held].T @ outcomes[held], totals - given[held].T @ files[held]
        copies = _describe([sentences[s] for s in own], known, _shares(*rest, annotated), settings)
        described.update(zip(map(id, (sentences[s] for s in own)), copies))
    shares = _shares(together, totals, annotated)
    arrays = {
        "share_keys": known,
        "shares": shares.data,
        "share_outcomes": shares.indices.astype(np.uint8),
        "share_starts": shares.indptr.astype(np.int32),
    }
    counted = Parameters({DISTRIBUTIONS: settings | {"names": list(columns)}}, arrays)
    return counted, [t.having([described[id(s)] for s in t.sentences]) for t in treebanks]

"""Turning a dictionary's entries into the arrays of a `Dictionary`."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from scipy import sparse

from rerank.errors import RerankError
from rerank.features.parameters import Parameters
from rerank.features.sources.dictionary import (
    CLASS_BITS,
    LONGEST_SUFFIX,
    Dictionary,
    grammemes,
    key_hashes,
    suffix_key,
)
from rerank.features.sources.dictionary_files import Entry
from rerank.kernels import Array

MAX_FORMS = 12_000_000
_LEVELS = 15
_UNSEEN = 0.02  # the share of the analyses that have no frequency, or 0
_LEAST_SHARE = 0.015
_GRAMMEMES, _TAGS = 160, 300

Rule = tuple[int, str, bool]


def lemma_rule(form: str, lemma: str) -> Rule:
    """How many letters to cut, what to add, and whether the lemma has a capital.

    >>> lemma_rule("Häusern", "Haus"), lemma_rule("lacht", "lachen")
    ((6, 'aus', True), (1, 'en', False))
    """
    lower, target = form.lower(), lemma.lower()
    shared = min(len(lower), len(target))
    while lower[:shared] != target[:shared]:
        shared -= 1
    return len(lower) - shared, target[shared:], lemma[0].isupper()


def _normalised(matrix: sparse.csr_array) -> sparse.csr_array:
    return (sparse.diags_array(1 / np.maximum(matrix.sum(1), 1e-300)) @ matrix).tocsr()


def _gather(
    entries: Iterable[Entry], name: str
) -> tuple[list[str], sparse.csr_array, list[tuple[str, Rule]]]:
    """The forms, their probabilities [form, analysis], and the analyses."""
    forms: dict[str, int] = {}
    analyses: dict[tuple[str, Rule], int] = {}

    @cache
    def numbers(tags: str, rule: Rule) -> list[int]:
        return [analyses.setdefault((tag, rule), len(analyses)) for tag in tags.split()]

    rows, sizes, columns, frequencies = array("i"), array("i"), array("i"), array("d")
    for form, lemma, tags, frequency in entries:
        own = numbers(tags, lemma_rule(form, lemma))
        rows.append(forms.setdefault(form, len(forms)))
        sizes.append(len(own))
        columns.extend(own)
        frequencies.append(frequency or 0)
        if len(forms) > MAX_FORMS:
            raise RerankError(f"{name}: has more forms than the limit of {MAX_FORMS:,}")

    def spread(amounts: Array) -> sparse.csr_array:
        cells = (np.repeat(amounts / sizes, sizes), (np.repeat(rows, sizes), columns))
        return _normalised(sparse.csr_array(cells, (len(forms), len(analyses))))

    mixed = spread(np.array(frequencies)) + _UNSEEN * spread(np.ones(len(rows)))
    return list(forms), _normalised(mixed), list(analyses)


def _suffixes(
    forms: list[str], probabilities: sparse.csr_array, cuts: Array
) -> tuple[list[str], sparse.csr_array]:
    """Common suffixes, with the analyses of known words whose ending lies within the suffix."""
    least, keys, blocks = max(3, len(forms) // 200_000), [], []
    for length in range(1, LONGEST_SUFFIX + 1):
        numbers: dict[str, int] = {}
        longer = [row for row, form in enumerate(forms) if len(form) > length]
        rows = [numbers.setdefault(suffix_key(forms[row], length), len(numbers)) for row in longer]
        members = sparse.csr_array((np.ones(len(rows)), (rows, longer)), (len(numbers), len(forms)))
        counts = (members @ probabilities @ sparse.diags_array(1.0 * (cuts <= length))).tocsr()
        shares = _normalised(counts)
        shares = shares * (shares >= _LEAST_SHARE)
        kept = np.flatnonzero((counts.sum(1) >= least - 0.01) & (shares.sum(1) > 0))
        keys += np.array(list(numbers), object)[kept].tolist()
        blocks.append(shares[kept])
    return keys, _normalised(sparse.vstack(blocks, "csr"))


def _classes(keys: list[str], probabilities: sparse.csr_array) -> dict[str, Array]:
    probabilities.eliminate_zeros()
    probabilities.data = np.maximum((np.sqrt(probabilities.data) * _LEVELS).round(), 1)
    probabilities.sort_indices()
    # Rows are equal if their products with a random vector are.
    signatures = probabilities @ np.random.default_rng(0).random(probabilities.shape[1])
    _, firsts, numbers = np.unique(signatures, return_index=True, return_inverse=True)
    classes = probabilities[firsts]
    return {
        "keys": np.sort(key_hashes(keys) << CLASS_BITS | numbers.astype(np.uint64)),
        "starts": classes.indptr.astype(np.int32),
        "members": classes.indices.astype(np.int32),
        "roots": classes.data.astype(np.uint8),
    }


def compile_dictionary(entries: Iterable[Entry], name: str) -> Parameters:
    forms, probabilities, analyses = _gather(entries, name)
    tags = {tag: number for number, tag in enumerate(dict.fromkeys(t for t, _ in analyses))}
    rules = {rule: number for number, rule in enumerate(dict.fromkeys(r for _, r in analyses))}
    suffixes, guesses = _suffixes(forms, probabilities, np.array([r[0] for _, r in analyses]))
    arrays = _classes(forms + suffixes, sparse.vstack([probabilities, guesses], "csr"))
    arrays["analyses"] = np.array([(tags[t], rules[r]) for t, r in analyses], np.int32)
    settings = {"tags": list(tags), "rules": list(rules), "columns": [], "forms": len(forms)}
    return Parameters(settings, arrays)


def choose_columns(compiled: Parameters, forms: Sequence[str]) -> Parameters:
    """Give the vectors a column for the grammemes and tags that these forms have most."""
    masses = Dictionary(compiled).tag_probabilities(forms)[0].sum(0).tolist()
    tags = +Counter(dict(zip(compiled.settings["tags"], masses)))
    pieces = Counter[str]()
    for tag, mass in tags.items():
        pieces.update(dict.fromkeys(grammemes(tag), mass))
    columns = [piece for piece, _ in pieces.most_common(_GRAMMEMES)]
    columns += [f"= {tag}" for tag, _ in tags.most_common(_TAGS)]
    return Parameters(compiled.settings | {"columns": columns}, compiled.arrays)

"""A compiled dictionary: the analyses of any form, known or not.

An *analysis* is a cell of a paradigm: a tag, and the rule that turns the form's ending into the
lemma's. A key, which is a form or a suffix, has an *ambiguity class*: analyses with their
probabilities. Keys are kept only as hashes, each with its class in the low bits.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rerank.features.parameters import Parameters
from rerank.features.sources.vectors import to_bytes
from rerank.kernels import Array

CLASS_BITS = 24
LONGEST_SUFFIX = 5
EXACT, RECASED, COMPOUND, GUESSED = KINDS = range(4)
"""How a form's analyses were found."""

_SEPARATOR = re.compile(r"[:;,|+.]")
_SHORTEST_TAIL, _LONGEST_TAIL = 4, 20
_SUFFIX_WEIGHTS = (1.0, 0.5, 0.2)


class Lemma(NamedTuple):
    probability: float
    tag: str  # the likeliest with this lemma
    kind: int


def key_hashes(keys: Iterable[str]) -> Array:
    digests = b"".join([hashlib.blake2b(key.encode(), digest_size=8).digest() for key in keys])
    return np.frombuffer(digests, "<u8") >> CLASS_BITS


def suffix_key(form: str, length: int) -> str:
    """Capitalised words have suffixes of their own, as German nouns need."""
    return ("\t" if form[0].isupper() else "\n") + form[-length:]


def grammemes(tag: str) -> list[str]:
    """The pieces of a tag, or of one without separators also its letters by position.

    >>> grammemes("SUB:DAT:PLU"), grammemes("Nc")
    (['SUB', 'DAT', 'PLU'], ['Nc', '0:N', '1:c'])
    """
    pieces = list(dict.fromkeys(filter(None, _SEPARATOR.split(tag)))) or [tag]
    return pieces + [f"{i}:{letter}" for i, letter in enumerate(tag) if len(pieces) == 1]


def _tails(form: str) -> Iterator[str]:
    """What the last part of a compound may be, longest first."""
    for length in range(min(len(form) - 2, _LONGEST_TAIL), _SHORTEST_TAIL - 1, -1):
        yield form[-length:].capitalize() if form[0].isupper() else form[-length:]


class Dictionary:
    def __init__(self, parameters: Parameters) -> None:
        settings, arrays = parameters
        self._tags, self._rules = settings["tags"], settings["rules"]
        self._keys, self._analyses = arrays["keys"], arrays["analyses"]
        self._classes = sparse.csr_array(
            (arrays["roots"].astype(np.float32) ** 2, arrays["members"], arrays["starts"]),
            (len(arrays["starts"]) - 1, len(self._analyses)),
        )
        self._classes /= self._classes.sum(1)[:, None]
        self._classes = self._classes.tocsr()
        columns = {name: column for column, name in enumerate(settings["columns"])}
        self._columns = np.zeros((len(self._tags), len(columns)), np.float32)
        for row, tag in enumerate(self._tags):
            own = [*grammemes(tag), f"= {tag}"]
            self._columns[row, [columns[name] for name in own if name in columns]] = 1

    def _find(self, keys: Sequence[Iterable[str]]) -> Iterator[list[int]]:
        """For each list of keys, their classes; -1 for a key that is absent."""
        lists = list(map(list, keys))
        hashes = key_hashes(key for own in lists for key in own)
        places = np.searchsorted(self._keys, hashes << CLASS_BITS).clip(max=len(self._keys) - 1)
        found, classes = np.divmod(self._keys[places], 2**CLASS_BITS)
        numbers = iter(np.where(found == hashes, classes.astype(np.int64), -1).tolist())
        return ([next(numbers) for _ in own] for own in lists)

    def _guesses(self, forms: list[str]) -> Iterator[tuple[int, list[tuple[int, float]]]]:
        """From a known word that the form ends in, and from its longest known suffixes."""

        def suffixes(form: str) -> Iterator[str]:
            lengths = range(min(len(form) - 1, LONGEST_SUFFIX), 0, -1)
            return (suffix_key(own, n) for n in lengths for own in {form: 0, form.lower(): 0})

        tails = [list(_tails(form)) for form in forms]
        for own, numbers, ends in zip(
            tails, self._find(tails), self._find([*map(suffixes, forms)])
        ):
            # A short word may be there by chance.
            weights = (min(len(tail) - _SHORTEST_TAIL + 1, 4) / 2 for tail in own)
            tail = [(number, weight) for number, weight in zip(numbers, weights) if number >= 0][:1]
            by_suffix = zip((number for number in ends if number >= 0), _SUFFIX_WEIGHTS)
            yield COMPOUND if tail else GUESSED, [*tail, *by_suffix]

    def analyse(self, forms: Sequence[str]) -> tuple[sparse.csr_array, list[int]]:
        """Probabilities [form, analysis], and the kind of each form."""
        found = []
        for own, lower, capital in self._find([(f, f.lower(), f.capitalize()) for f in forms]):
            # A capital may be due to the start of a sentence, but a lack of one is seldom chance.
            weights = ((own, 1.0), (lower, 0.5), (capital, 0.5 * (own < 0)))
            found.append((EXACT if own >= 0 else RECASED, [w for w in weights if min(w) >= 0]))
        unknown = [row for row, (_, classes) in enumerate(found) if not classes]
        for row, guess in zip(unknown, self._guesses([forms[row] for row in unknown])):
            found[row] = guess
        cells = [(row, *cell) for row, (_, classes) in enumerate(found) for cell in classes]
        rows, classes, amounts = np.array(cells).reshape(-1, 3).T
        rows, shape = rows.astype(int), (len(forms), self._classes.shape[0])
        shares = (amounts / np.bincount(rows, amounts)[rows]).astype(np.float32)
        mixture = sparse.csr_array((shares, (rows, classes.astype(int))), shape)
        return mixture @ self._classes, [kind for kind, _ in found]

    def tag_probabilities(self, forms: Sequence[str]) -> tuple[sparse.csr_array, list[int]]:
        found, kinds = self.analyse(forms)
        cells = (found.data, self._analyses[found.indices, 0], found.indptr)
        return sparse.csr_array(cells, (len(forms), len(self._tags))), kinds

    def vectors(self, forms: Sequence[str]) -> Array:
        """The root of the probability of each grammeme and common tag, and then the kind."""
        tags, kinds = self.tag_probabilities(forms)
        return np.hstack(
            [to_bytes(np.sqrt(tags @ self._columns)), to_bytes(np.eye(len(KINDS))[kinds])]
        )

    def lemmas(self, forms: Sequence[str]) -> list[dict[str, Lemma]]:
        """Each form's candidates."""
        (found, kinds), result = self.analyse(forms), []
        for form, kind, start, end in zip(forms, kinds, found.indptr, found.indptr[1:]):
            order = start + np.argsort(-found.data[start:end], kind="stable")
            analyses = self._analyses[found.indices[order]].tolist()
            lemmas: dict[str, Lemma] = {}
            for (tag, rule), probability in zip(analyses, found.data[order].tolist()):
                cut, ending, capital = self._rules[rule]
                if lemma := form.lower()[: max(len(form.lower()) - cut, 0)] + ending:
                    lemma = lemma[0].upper() + lemma[1:] if capital else lemma
                    first = lemmas.get(lemma, Lemma(0, self._tags[tag], kind))
                    lemmas[lemma] = first._replace(probability=first.probability + probability)
            result.append(lemmas)
        return result

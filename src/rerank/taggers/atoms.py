"""Atoms: the pieces of text that no token boundary cuts, and what describes them."""

from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import category, is_normalized, normalize

import numpy as np
import regex

from rerank.caching import cached
from rerank.features.spelling import hash_table, shape
from rerank.features.templates import stable_hashes
from rerank.kernels import Array

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
SPACE = r"\s\p{Cc}\u200b\ufeff"
_ATOM = regex.compile(
    rf"""( (?:https?://|www\.)[^{SPACE}<>"\p{{Pi}}\p{{Pf}}]{{0,2000}}[\w/=]  # a web address
    | [\p{{L}}--[{_UNSPACED}]] [[\p{{L}}\p{{M}}\u00ad\u200c\u200d]--[{_UNSPACED}]]*+
      (?: [\w.+-]{{0,64}} @ [\w-]{{1,64}} (?:\.[\w-]{{1,64}})+ )?  # letters, or an email
    | \d+
    | (?![{SPACE}]) \X )""",
    regex.VERBOSE | regex.V1,
)
_QUOTE = regex.compile(r"[\p{Quotation_Mark}`]")
_TERMINAL = regex.compile(r"[\p{Sentence_Terminal}…]")

COLUMNS = ("lower", "kind", "shape", "length", "suffix", "space", "dotted", "casing")
_SPACE_COLUMN, _LOWER = COLUMNS.index("space"), COLUMNS.index("lower")


class Atoms(NamedTuple):
    """The atoms of a text, in NFC, with their offsets into the text as given."""

    forms: list[str]
    starts: Array
    ends: Array

    def spaces(self) -> Array:
        """Whether a space, or the end of the text, follows each atom."""
        return np.append(self.starts[1:] > self.ends[:-1], True)[: len(self.forms)]


def split_atoms(text: str) -> Atoms:
    """
    >>> split_atoms("z.B. 3-mal").forms
    ['z', '.', 'B', '.', '3', '-', 'mal']
    """
    pieces = _ATOM.split(text)
    edges, forms = np.fromiter(map(len, pieces), np.int64).cumsum(), pieces[1::2]
    if not is_normalized("NFC", text):
        forms = [normalize("NFC", form) for form in forms]
    return Atoms(forms, edges[:-1:2], edges[1::2])


def is_terminal(form: str) -> bool:
    return bool(_TERMINAL.match(form))


@cached
def _describe(form: str) -> bytes:
    lower = form.lower()
    kind = own_shape = shape(form)
    if _QUOTE.match(form):
        # Quotation marks vary by country and by editor; spacing tells opening from closing.
        lower, kind = "'" if form in "'’" else '"', "quote"
    elif form.isdecimal():
        lower = kind = "0" * min(len(form), 5)
    elif is_terminal(form):
        kind = "period" if form == "." else "terminal"
    elif form[0].isalpha():
        kind = category(form[0]) + ("" if len(form) > 1 else "1")
    length = str(min(len(form), 6))
    return stable_hashes((lower, kind, own_shape, length, lower[-2:], "", "", "")).tobytes()


def atom_table(forms: Sequence[str], spaces: Array) -> Array:
    """Hashes [atom, COLUMNS]; `add_usage` fills in the last two."""
    table = hash_table(map(_describe, forms), COLUMNS)
    table[:, _SPACE_COLUMN] = spaces
    return table


def word_keys(table: Array) -> Array:
    """What identifies each atom, whatever its case."""
    return table[:, _LOWER]

"""What a word's spelling and its tag say about it, as columns of hashes."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from unicodedata import category, normalize

import numpy as np

from rerank.features.templates import stable_hash
from rerank.kernels import Array
from rerank.treebanks.sentence import BLANK, Tag

SPELLING = (
    *("form", "lower", "shape", "length"),
    *(f"prefix{n}" for n in range(1, 6)),
    *(f"suffix{n}" for n in range(1, 8)),
    *("coda1", "coda3", "inner1", "inner2", "inner3"),
)
AGREEMENT = ("Case", "Number", "Gender", "Person")
MORPHOLOGY = ("upos", "xpos", "xfirst", "xlast", "tag", "morph", "core", *AGREEMENT)
NO_VALUE = stable_hash(BLANK)

_XPOS_SEPARATOR = re.compile(r"[+|:]")


def shape(form: str) -> str:
    """The runs of Unicode categories in a word.

    >>> shape("US-Präsident"), shape("1984")
    ('LuPdLuLl', 'Nd')
    """
    if form.isalpha() and form.islower():
        return "Ll"
    return "".join(kind for kind, _ in groupby(map(category, form[:40])))


def _pack(values: Iterable[str]) -> bytes:
    return np.array([stable_hash(value) for value in values], np.uint32).tobytes()


def _table(rows: Iterable[bytes], columns: tuple[str, ...]) -> Array:
    return np.frombuffer(bytearray().join(rows), np.uint32).reshape(-1, len(columns))


@lru_cache(maxsize=100_000)
def _spelling(form: str) -> bytes:
    lower = form.lower()
    # Decomposed, the end of a word shows the last consonant of a Hangul syllable.
    coda = normalize("NFD", lower[-3:])
    return _pack(
        (
            *(form, lower, shape(form), str(min(len(form), 12))),
            *[lower[:n] for n in range(1, 6)],
            *[lower[-n:] for n in range(1, 8)],
            *(coda[-1:], coda[-3:], lower[-3:-1], lower[-4:-2], lower[-6:-3]),
        )
    )


def spelling_table(forms: Iterable[str]) -> Array:
    """Hashes [word, SPELLING]."""
    return _table(map(_spelling, forms), SPELLING)


def xpos_pieces(xpos: str) -> list[str]:
    """The pieces of a compound XPOS, such as NNG+JKO or subst:sg:nom."""
    return _XPOS_SEPARATOR.split(xpos)


@lru_cache(maxsize=100_000)
def _morphology(tag: Tag) -> bytes:
    features, pieces = tag.features(), xpos_pieces(tag.xpos)
    absent = BLANK if tag.feats else ""
    core = [features.get(name, absent) for name in ("Case", "VerbForm", "PronType")]
    return _pack(
        (
            *(tag.upos, tag.xpos, pieces[0], pieces[-1], " ".join(tag), f"{tag.upos} {tag.feats}"),
            " ".join([tag.upos, pieces[-1], *core]),
            *[features.get(name, absent) for name in AGREEMENT],
        )
    )


def morphology_table(tags: Iterable[Tag]) -> Array:
    """Hashes [tag, MORPHOLOGY]. `morph` is UPOS with FEATS; `core` is what syntax needs most."""
    return _table(map(_morphology, tags), MORPHOLOGY)


@lru_cache(maxsize=100_000)
def tag_parts(tag: Tag) -> tuple[str, ...]:
    """The parts of a tag, through which rare tags share evidence with common ones.

    >>> tag_parts(Tag("NOUN", "NNG+JKO", "Case=Acc"))
    ('upos NOUN', 'first NNG', 'last JKO', 'Case=Acc')
    """
    parts = [f"upos {tag.upos}"]
    if tag.xpos not in ("", BLANK):
        pieces = xpos_pieces(tag.xpos)
        parts += [f"first {pieces[0]}", f"last {pieces[-1]}"]
        parts += [f"inner {piece}" for piece in dict.fromkeys(pieces[1:-1])]
    return (*parts, *(f"{name}={value}" for name, value in tag.features().items()))

"""What a word's spelling and its tag say about it, as columns of hashes."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from unicodedata import category, normalize

import numpy as np

from rerank.caching import CACHED, cached
from rerank.features.templates import stable_hash, stable_hashes
from rerank.kernels import Array
from rerank.treebanks.sentence import BLANK, Tag, Word

SPELLING = (
    *("form", "lower", "shape", "length"),
    *(f"prefix{n}" for n in range(1, 6)),
    *(f"suffix{n}" for n in range(1, 8)),
    *("coda1", "coda3", "inner1", "inner2", "inner3"),
)
AGREEMENT = ("Case", "Number", "Gender", "Person")
MORPHOLOGY = ("upos", "xpos", "xfirst", "xlast", "tag", "morph", "core", *AGREEMENT)
NO_VALUE = stable_hash(BLANK)

_CAPITALISED = re.compile("[A-ZÀ-ÞЀ-Я][a-zß-ÿа-џ]+")  # a short cut for the commonest letters
_TAG_OF = attrgetter(*Tag._fields)
_XPOS_SEPARATOR = re.compile(r"[+|:]")


def shape(form: str) -> str:
    """The runs of Unicode categories in a word.

    >>> shape("US-Präsident"), shape("1984")
    ('LuPdLuLl', 'Nd')
    """
    if form.isalpha():
        if form.islower():
            return "Ll"
        if _CAPITALISED.fullmatch(form):
            return "LuLl"
    return "".join(kind for kind, _ in groupby(map(category, form[:40])))


def hash_table(rows: Iterable[bytes], columns: tuple[str, ...]) -> Array:
    return np.frombuffer(bytearray().join(rows), np.uint32).reshape(-1, len(columns))


@cached
def _spelling(form: str) -> bytes:
    w = form.lower()
    # Decomposed, the end of a word shows the last consonant of a Hangul syllable.
    coda = normalize("NFD", w[-3:])
    prefixes = w[:1], w[:2], w[:3], w[:4], w[:5]
    suffixes = w[-1:], w[-2:], w[-3:], w[-4:], w[-5:], w[-6:], w[-7:]
    inside = coda[-1:], coda[-3:], w[-3:-1], w[-4:-2], w[-6:-3]
    whole = form, w, shape(form), str(min(len(form), 12))
    return stable_hashes(whole + prefixes + suffixes + inside).tobytes()


def spelling_table(forms: Iterable[str]) -> Array:
    """Hashes [word, SPELLING]."""
    return hash_table(map(_spelling, forms), SPELLING)


def xpos_pieces(xpos: str) -> list[str]:
    """The pieces of a compound XPOS, such as NNG+JKO or subst:sg:nom."""
    return _XPOS_SEPARATOR.split(xpos)


@cached
def _morphology(columns: tuple[str, str, str]) -> bytes:
    tag = Tag(*columns)
    features, pieces = tag.features(), xpos_pieces(tag.xpos)
    absent = BLANK if tag.feats else ""
    core = [features.get(name, absent) for name in ("Case", "VerbForm", "PronType")]
    return stable_hashes(
        (
            *(tag.upos, tag.xpos, pieces[0], pieces[-1], " ".join(tag), f"{tag.upos} {tag.feats}"),
            " ".join([tag.upos, pieces[-1], *core]),
            *[features.get(name, absent) for name in AGREEMENT],
        )
    ).tobytes()


def morphology_table(tags: Iterable[Tag]) -> Array:
    """Hashes [tag, MORPHOLOGY]. `morph` is UPOS with FEATS; `core` is what syntax needs most."""
    return hash_table(map(_morphology, tags), MORPHOLOGY)


def word_morphology(words: Iterable[Word]) -> Array:
    """The `morphology_table` of the words' tags."""
    return hash_table(map(_morphology, map(_TAG_OF, words)), MORPHOLOGY)


@lru_cache(CACHED)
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

"""What Russian inflection adds to a stem, by the grammemes of OpenCorpora or UniMorph."""

from collections.abc import Iterator
from functools import cache

from rerank.features.sources.dictionary import grammemes

INFINITIVE = ("ть", "ти", "чь")
REFLEXIVE = ("ся", "сь")
BOUND = ("ь", "ъ")
"""These belong to the letter before, and so begin no morph of a stem."""

_ADJECTIVE = "ый ий ой ая яя ое ее ые ие ого его ому ему ым им ом ем ую юю ей ою ею ых их ыми ими"
_NOUN = "- а я у ю е ы и о й ом ем ов ев ей ам ям ами ями ах ях ой ою ею ми"
_PERSONAL = "у ю ешь ишь ет ит ем им ете ите ут ют ат ят емте имте"
_PASSIVE = "т ем им ом"
# The grammemes of a kind of form, its suffixes and its endings. A dash is none.
_KINDS = (
    ("PRTS", f"ен н {_PASSIVE}", "- а о ы"),
    ("PRTF PTCP", f"ущ ющ ащ ящ вш ш енн нн {_PASSIVE}", _ADJECTIVE),
    ("GRND CVB", "вши ши в учи ючи я а", "-"),
    ("COMP CMPR", "ее ей ше е", "-"),
    ("Supr SPRL", "ейш айш ш", _ADJECTIVE),
    ("past PST", "л -", "- а о и"),
    ("impr IMP", "и й -", "- те ем им емте имте"),
    ("VERB V", "-", _PERSONAL),
)


@cache
def _pattern(tag: str) -> tuple[list[str], list[str]]:
    own = set(grammemes(tag))
    kinds = (kind[1:] for kind in _KINDS if own & set(kind[0].split()))
    suffixes, endings = next(kinds, ("-", f"{_NOUN} {_ADJECTIVE}"))
    return suffixes.replace("-", "").split(" "), endings.replace("-", "").split(" ")


def inflections(form: str, tags: str) -> Iterator[tuple[int, int]]:
    """The lengths of a suffix and an ending that a form without its postfix may close with."""
    plain = form.replace("ё", "е")
    for suffixes, endings in map(_pattern, tags.split()):
        for ending in filter(plain.endswith, endings):
            yield from ((len(own), len(ending)) for own in suffixes if plain.endswith(own + ending))

"""Words split into morphs, in two notations, and their scores."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, zip_longest
from typing import NamedTuple
from unicodedata import normalize

from rapidfuzz.distance import LCSseq

from rerank.errors import RerankError
from rerank.treebanks.metrics import Score, score_counts
from rerank.treebanks.sentence import with_misc

MAX_LETTERS = 100
"""A longer word is refused in training, and stays whole in analysis."""
UPOS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split()

_CLASSED = re.compile(r"(.+?):([A-Z]+)(?:/(?=.)|$)")
_JOINT = " @@"


class Morph(NamedTuple):
    text: str
    kind: str = ""
    """Its class, such as ROOT, if the notation has classes."""


class Analysis(NamedTuple):
    """`str` gives the morphs in their notation."""

    word: str
    morphs: tuple[Morph, ...]
    upos: str = ""

    def __str__(self) -> str:
        if self.morphs and self.morphs[0].kind:
            return "/".join([f"{text}:{kind}" for text, kind in self.morphs])
        return _JOINT.join([text for text, _ in self.morphs])

    @property
    def spells_word(self) -> bool:
        """Whether the morphs are the word's own pieces, and not underlying forms."""
        return "".join([text for text, _ in self.morphs]) == self.word

    def tidy(self) -> "Analysis":
        """As a model learns it: in lower case, without empty morphs or spaces round one."""
        morphs = [Morph(folded(text.strip()), kind) for text, kind in self.morphs if text.strip()]
        return Analysis(folded(self.word), tuple(morphs), self.upos)


def format_analysis(analysis: Analysis, *, upos: bool = False) -> str:
    return (
        f"{analysis.word}\t{analysis}" + f"\t{analysis.upos}" * bool(upos and analysis.upos) + "\n"
    )


def with_morphs(misc: str, analysis: Analysis) -> str:
    """A MISC column with the analysis, in which slashes join the morphs of either notation.

    >>> with_morphs("Morphs=x|SpaceAfter=No", Analysis("a|b", (Morph("a|"), Morph("b"))))
    'Morphs=a\\\\p/b|SpaceAfter=No'
    """
    text = "/".join([f"{text}:{kind}" if kind else text for text, kind in analysis.morphs])
    return with_misc(misc, Morphs=text)


def folded(word: str) -> str:
    """In lower case, letter for letter.

    >>> folded("İstanbul")
    'istanbul'
    """
    lower = word.lower()
    return lower if len(lower) == len(word) else "".join([letter.lower()[0] for letter in word])


def _rows(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines, 1):
        if line := normalize("NFC", line.lstrip("\ufeff")).rstrip():
            yield number, [field.strip() for field in line.split("\t")]


def parse_words(lines: Iterable[str], name: str) -> Iterator[tuple[str, str]]:
    """The first column, and a later one that holds a UPOS tag, if any."""
    for number, (word, *rest) in _rows(lines):
        if not word:
            raise RerankError(f"{name}:{number}: no word before the tab")
        yield word, next((field for field in rest if field in UPOS), "")


def read_morphs(text: str) -> tuple[Morph, ...]:
    matches = list(_CLASSED.finditer(text))
    if matches and matches[-1].end() == len(text) and _JOINT not in text:
        return tuple([Morph(*match.groups()) for match in matches])
    return tuple(map(Morph, text.split(_JOINT)))


def holds_analyses(lines: Iterable[str]) -> bool:
    fields = next((row for _, row in _rows(lines) if len(row) > 1 or row[0][0] != "#"), [])
    return len(fields) in (2, 3) and not fields[0].startswith(("#", "("))


def numbered_analyses(lines: Iterable[str], name: str) -> Iterator[tuple[str, Analysis]]:
    """The first line sets the notation. A third column counts if it is a UPOS tag."""
    classed = None
    for number, fields in _rows(lines):
        place = f"{name}:{number}"
        if len(fields) not in (2, 3) or not all(fields[:2]):
            raise RerankError(f"{place}: expected a word, a tab and the word's morphs")
        upos = fields[2] if fields[2:] and fields[2] in UPOS else ""
        analysis = Analysis(fields[0], read_morphs(fields[1]), upos)
        own = bool(analysis.morphs[0].kind)
        classed = own if classed is None else classed
        if own != classed:
            due = "as in un:PREF/do:ROOT" if classed else "as in un @@do"
            raise RerankError(f"{place}: expected morphs {due}, like those of the first line")
        if not analysis.tidy().morphs:
            raise RerankError(f"{place}: all morphs are empty")
        yield place, analysis


def parse_analyses(lines: Iterable[str], name: str) -> Iterator[Analysis]:
    return (analysis for _, analysis in numbered_analyses(lines, name))


def _letter_labels(analysis: Analysis) -> list[tuple[bool, str]]:
    return [(i == 0, kind) for text, kind in analysis.morphs for i in range(len(text))]


def _boundaries(analysis: Analysis) -> set[int]:
    return set(accumulate(len(text) for text, _ in analysis.morphs[:-1]))


def _pieces(analysis: Analysis) -> list[str]:
    return [piece for text, _ in analysis.morphs for piece in text.split(" ")]


def paired(
    gold: Iterable[tuple[str, Analysis]], system: Iterable[tuple[str, Analysis]]
) -> tuple[list[Analysis], list[Analysis]]:
    """From `numbered_analyses` of the same words."""
    wanted, given = [], []
    for ours, theirs in zip_longest(gold, system):
        if not (ours and theirs):
            raise RerankError(f"{(ours or theirs)[0]}: the other file ends before this word")
        if ours[1].word != theirs[1].word:
            places = (f"{place} has {analysis.word!r}" for place, analysis in (ours, theirs))
            raise RerankError(f"the words differ: {', but '.join(places)}")
        wanted.append(ours[1])
        given.append(theirs[1])
    return wanted, given


def score_analyses(gold: Sequence[Analysis], system: Sequence[Analysis]) -> dict[str, Score]:
    """Of the same words. `Morphemes` is the F1 of SIGMORPHON 2022.

    Boundaries and letters are scored only if all morphs are pieces of their words.
    """
    pairs, scores = list(zip(gold, system)), {}
    if all(own.spells_word for own in (*gold, *system)):
        cuts = [(_boundaries(a), _boundaries(b)) for a, b in pairs]
        counts = [(len(a & b), len(a), len(b)) for a, b in cuts]
        scores["Boundaries"] = score_counts(*map(sum, zip(*counts)))
        same = [x == y for a, b in pairs for x, y in zip(_letter_labels(a), _letter_labels(b))]
        scores["Letters"] = score_counts(sum(same), len(same), len(same))
    scores["Words"] = score_counts(
        sum(a.morphs == b.morphs for a, b in pairs), len(gold), len(gold)
    )
    pieces = [(_pieces(a), _pieces(b)) for a, b in pairs]
    counts = [(LCSseq.similarity(a, b), len(a), len(b)) for a, b in pieces]
    return scores | {"Morphemes": score_counts(*map(sum, zip(*counts)))}

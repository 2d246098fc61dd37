"""Segmented word forms from segmented lemmas, after Sapin and Bolshakova (2021).

A form loses its inflection, and what is left is cut like the lemma's stem. Edit distance finds the
cuts across fleeting vowels and alternating consonants, and drops theme vowels that a form lacks.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from os.path import commonprefix

from rapidfuzz.distance import Indel

from rerank.taggers.morphemes import russian
from rerank.taggers.morphemes.alignment import cut
from rerank.taggers.morphemes.letters import VOWELS
from rerank.treebanks.morphemes import Analysis, Morph

Morphs = tuple[Morph, ...]

_FARTHEST = 5.5  # beyond this a form is suppletive
_LONGEST_ENDING = 6
_FEWEST_CASES, _LEAST_SHARE = 3, 0.7


def _stem(letters: str, lemma: Morphs) -> tuple[float, Morphs]:
    """The cost of taking `letters` for a lemma's stem, and their morphs."""
    same, start = len(commonprefix([letters, "".join(text for text, _ in lemma)])), 0
    kept = 0  # the morphs well before the first difference need no search
    while (
        kept < len(lemma) - 1 and start + len(lemma[kept].text) + len(lemma[kept + 1].text) < same
    ):
        start, kept = start + len(lemma[kept].text), kept + 1
    texts = [text for text, _ in lemma[kept:]]

    def cost(piece: str, number: int) -> float:
        morph = texts[number]
        if not piece:
            return 0.6 * len(morph) if (kept or number) and morph[-1] in VOWELS else math.inf
        if piece != morph and piece.startswith(russian.BOUND):
            return math.inf
        if VOWELS.issuperset(morph) and VOWELS.isdisjoint(piece):
            return math.inf
        # One theme vowel may stand for another; of two morphs, the later takes a fleeting vowel.
        most = 2 if number and piece in VOWELS and morph[-1] in VOWELS else math.inf
        return min(Indel.distance(piece, morph), most) * (1 - 0.01 * number)

    spent, pieces = cut(letters[start:], texts, cost)
    found = (Morph(piece, kind) for piece, (_, kind) in zip(pieces, lemma[kept:]) if piece)
    return spent, (*lemma[:kept], *found)


def _any_ending(form: str, tag: str) -> Iterator[tuple[int, int]]:
    return ((0, size) for size in range(min(len(form), _LONGEST_ENDING + 1)))


class Inflector:
    """Takes the classes of suffixes and endings from the `lemmas`."""

    def __init__(self, lemmas: Sequence[Analysis], *, is_russian: bool) -> None:
        self._is_russian = is_russian
        self._inflections = russian.inflections if is_russian else _any_ending
        lasts, middles = Counter[str](), Counter[str]()
        for _, morphs, _ in lemmas:
            lasts.update(kind for _, kind in morphs[1:][-1:])
            middles.update(kind for _, kind in morphs[1:-1])
        self._ending = next((k for k, n in lasts.most_common() if n > middles[k]), "")
        self._ending = self._ending or next(iter(lasts), lemmas[0].morphs[0].kind)
        self._suffix = max(middles, key=middles.__getitem__, default=self._ending)

    def _parts(self, morphs: Morphs) -> tuple[list[Morphs], Morphs]:
        """The lemma's possible stems, and its postfix."""
        reflexive = self._is_russian and len(morphs) > 1 and morphs[-1].text in russian.REFLEXIVE
        morphs, postfix = (morphs[:-1], morphs[-1:]) if reflexive else (morphs, ())
        if len(morphs) > 1 and self._is_russian and morphs[-1].text in russian.INFINITIVE:
            return [morphs[:-1]], postfix
        if len(morphs) > 1 and morphs[-1].kind == self._ending:
            return [morphs[:-1], *[morphs] * (not self._ending)], postfix
        return [morphs], postfix

    def forms(self, lemma: Analysis, tags: dict[str, str]) -> list[Analysis]:
        """From each form's tags in the dictionary. A form too unlike the lemma is left out."""
        (stems, postfix), found = self._parts(lemma.morphs), []
        like_stem = cache(lambda letters: min(_stem(letters, stem) for stem in stems))
        for form, tag in tags.items():
            if form[0] != lemma.word[0] or (postfix and not form.endswith(russian.REFLEXIVE)):
                continue
            end, options = len(form) - 2 * len(postfix), []
            for suffix, ending in self._inflections(form[:end], tag):
                spent, stem = like_stem(form[: max(end - suffix - ending, 0)])
                size = (suffix + ending) * (1 if self._is_russian else -1)
                options.append((spent, -size, stem, end - ending - suffix, end - ending))
            if options and (best := min(options))[0] <= _FARTHEST:
                *_, stem, first, second = best
                tail = [
                    Morph(form[first:second], self._suffix),
                    Morph(form[second:end], self._ending),
                ]
                tail += [Morph(form[end:], kind) for _, kind in postfix]
                found.append(Analysis(form, (*stem, *(m for m in tail if m.text)), lemma.upos))
        return found


class Conventions:
    """How the last morphs of built analyses are cut and classed in `examples` of the same words."""

    def __init__(self, examples: Iterable[tuple[Analysis, Analysis]]) -> None:
        seen: dict[Morphs, Counter[Morphs]] = defaultdict(Counter)
        for built, given in examples:
            for size in (1, 2, 3):
                tail = built.morphs[-size:]
                letters, own = sum(len(text) for text, _ in tail), list(given.morphs)
                while own and sum(len(text) for text, _ in own[1:]) >= letters:
                    own.pop(0)
                if size <= len(built.morphs):
                    aligned = sum(len(text) for text, _ in own) == letters
                    seen[tail][tuple(own) if aligned else tail] += 1
        self.rules: dict[Morphs, Morphs] = {}
        for tail, outcomes in seen.items():
            [(usual, count)] = outcomes.most_common(1)
            if usual != tail and count >= max(_FEWEST_CASES, _LEAST_SHARE * outcomes.total()):
                self.rules[tail] = usual

    def apply(self, analysis: Analysis) -> Analysis:
        for size in (3, 2, 1) if self.rules else ():
            if usual := self.rules.get(analysis.morphs[-size:]):
                return analysis._replace(morphs=analysis.morphs[:-size] + usual)
        return analysis

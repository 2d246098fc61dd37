"""Cutting a word into the pieces that stand for given morphs."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from rapidfuzz.distance import Indel

from rerank.treebanks.morphemes import Analysis

_LEEWAY = 5
_ROUNDS = 3

Cost = Callable[[str, int], float]
"""Of a piece standing for the morph with a given number."""


def cut(word: str, morphs: Sequence[str], cost: Cost) -> tuple[float, tuple[str, ...]]:
    """The cheapest pieces, one a morph, and their cost; infinite if there are none."""
    best: dict[int, tuple[float, tuple[str, ...]]] = {0: (0, ())}
    for number, morph in enumerate(morphs):
        before, best = best, {}
        for start, (spent, pieces) in before.items():
            near = range(max(start, start + len(morph) - _LEEWAY), start + len(morph) + _LEEWAY)
            for end in near if number < len(morphs) - 1 else [len(word)]:
                total = spent + cost(word[start:end], number) if end <= len(word) else math.inf
                if total < best.get(end, (math.inf,))[0]:
                    best[end] = total, (*pieces, word[start:end])
    return best.get(len(word), (math.inf, ()))


def surface_morphs(analyses: Sequence[Analysis]) -> list[tuple[str, ...]]:
    """Each word's pieces; none if it has fewer letters than morphs.

    Rounds of hard EM make a morph take the same shapes throughout, which edit distance leaves open.
    """
    counts = Counter[tuple[str, str]]()
    distance = cache(Indel.distance)

    def pieces(analysis: Analysis, before: tuple[str, ...]) -> tuple[str, ...]:
        morphs = [text for text, _ in analysis.morphs]
        if analysis.spells_word:
            return tuple(morphs)

        def cost(piece: str, number: int) -> float:
            morph = morphs[number]
            others = counts[piece, morph] - (before[number : number + 1] == (piece,))
            prior = 0.2 ** distance(piece, morph) * (0.5 if piece[:1] != morph[0] else 1)
            return -math.log(others + prior) if piece else math.inf

        return cut(analysis.word, morphs, cost)[1]

    found: list[tuple[str, ...]] = [()] * len(analyses)
    for _ in range(_ROUNDS):
        found = list(map(pieces, analyses, found))
        counts = Counter(
            (piece, text)
            for own, analysis in zip(found, analyses)
            for piece, (text, _) in zip(own, analysis.morphs)
        )
    return found

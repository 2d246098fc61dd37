"""Alternation: from the morphs that a word shows to their underlying forms, or back."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, islice, repeat

import numpy as np

from rerank.features.parameters import Parameters, Settings
from rerank.features.templates import cached_hash, conjoin, stable_hash
from rerank.kernels import Array
from rerank.taggers.chooser import Choices, Chooser, Lesson, train_chooser
from rerank.taggers.edit_tree import EditTree, apply_tree, edit_tree, from_json
from rerank.taggers.morphemes.letters import VOWELS

SETTINGS: Settings = {
    "bits": 20,
    "epochs": 6,
    "rate": 0.1,
    "rules_per_ending": 8,
    "context_columns": [
        *("morph", "place", "vowel", "end1", "end2", "end3"),
        *("next", "next1", "next2", "second", "last", "last1", "last2"),
    ],
    "option_columns": ["tree", "form", "pair", "known", "share", "tail"],
    "templates": [
        *conjoin(
            "o.tree",
            """c.place, c.morph, c.end1, c.end2, c.end3, c.next, c.next1, c.next2, c.vowel c.place,
            c.next c.end1, c.next c.end2, c.next1 c.end1, c.next1 c.end2, c.next c.second,
            c.next c.vowel, c.morph c.next, c.morph c.next1, c.morph c.last, c.morph c.last1,
            c.morph c.last2, c.morph c.vowel, o.known, o.known c.place, o.pair""",
        ),
        *conjoin("o.tail", "c.place, c.next, c.next1, c.next2, c.vowel"),
        *("o.form", "o.form c.place", "o.form c.next", "o.form c.last", "o.pair", "o.known"),
        *("o.share", "o.pair o.known c.place", "o.share o.pair"),
    ],
}

Morphs = Sequence[str]


def _keys(morph: str) -> list[str]:
    return [morph[-2:], morph[-1:], ""]


def _grade(count: int) -> int:
    return min(count.bit_length(), 5)


def _context(word: Morphs, i: int) -> list[int]:
    morph, last, (following, second) = word[i], word[i - 1] * (i > 0), [*word[i + 1 :], "", ""][:2]
    vowel = next((v for v in reversed("".join(word[: max(i, 1)])) if v in VOWELS), "")
    values = (
        *(morph, f"{i > 0}{bool(following)}", vowel, morph[-1:], morph[-2:], morph[-3:]),
        *(following, following[:1], following[:2], second, last, last[-1:], last[-2:]),
    )
    return list(map(cached_hash, values))


class _Options:
    def __init__(self, settings: Settings) -> None:
        self._endings = settings["endings"]
        self._trees: list[EditTree] = list(from_json(settings["trees"]))
        self._pairs: dict[str, dict[str, int]] = settings["pairs"]
        self._known = Counter[str]()
        for forms in self._pairs.values():
            self._known.update(forms)
        self._hashes = [stable_hash(repr(tree)) for tree in self._trees]
        self._options = lru_cache(100_000)(self._options_of)

    def _forms(self, morph: str) -> dict[str, int]:
        """The candidates, each with the hash of an edit tree that makes it."""
        seen = (morph, *self._pairs.get(morph, ()))
        forms = {form: stable_hash(repr(edit_tree(morph, form))) for form in seen}
        for number in dict.fromkeys(n for key in _keys(morph) for n in self._endings.get(key, ())):
            if form := apply_tree(self._trees[number], morph):
                forms.setdefault(form, self._hashes[number])
        return forms

    def _options_of(self, morph: str, answer: str | None) -> tuple[list[str], Array]:
        """The counts leave out the `answer`, so that a training word looks new."""
        seen, forms, rows = self._pairs.get(morph, {}), self._forms(morph), []
        total = sum(seen.values()) - bool(answer)
        for form, tree in forms.items():
            pair, known = (
                seen.get(form, 0) - (form == answer),
                self._known.get(form, 0) - (form == answer),
            )
            share = 5 * pair // total if total else 6
            rows.append(
                (
                    tree,
                    cached_hash(form),
                    _grade(pair),
                    _grade(known),
                    share,
                    cached_hash(form[-2:]),
                )
            )
        return list(forms), np.array(rows, np.uint32)

    def choices(
        self, words: Sequence[Morphs], answers: Sequence[Morphs] = ()
    ) -> tuple[list[list[str]], Choices]:
        """A choice a morph."""
        wanted = chain.from_iterable(answers) if answers else repeat(None)
        forms, options = zip(*map(self._options, chain.from_iterable(words), wanted))
        contexts = np.array(
            [_context(word, i) for word in words for i in range(len(word))], np.uint32
        )
        starts = np.cumsum([0, *map(len, forms)])
        return list(forms), Choices(
            contexts, np.arange(len(forms)), np.concatenate(options), starts
        )


class Alternation:
    def __init__(self, parameters: Parameters) -> None:
        self._chooser = Chooser(parameters)
        self._options = _Options(parameters.settings)

    def apply(self, words: Sequence[Morphs]) -> list[list[str]]:
        """For morphs in lower case."""
        if not words:
            return []
        candidates, choices = self._options.choices(words)
        forms = map(list.__getitem__, candidates, self._chooser.choose(choices))
        return [list(islice(forms, len(word))) for word in words]


def train_alternation(
    words: Sequence[Morphs], answers: Sequence[Morphs], settings: Settings, seed: int
) -> Parameters:
    pairs: dict[str, Counter[str]] = defaultdict(Counter)
    for word, answer in zip(words, answers):
        for morph, form in zip(word, answer):
            pairs[morph][form] += 1
    trees: dict[EditTree, int] = {}
    endings: dict[str, Counter[int]] = defaultdict(Counter)
    for morph, forms in pairs.items():
        for form in forms:
            for key in _keys(morph):
                endings[key][trees.setdefault(edit_tree(morph, form), len(trees))] += 1
    most = settings["rules_per_ending"]
    settings = settings | {
        "pairs": pairs,
        "trees": list(trees),
        "endings": {key: [n for n, _ in own.most_common(most)] for key, own in endings.items()},
    }
    candidates, choices = _Options(settings).choices(words, answers)
    wanted = (form for answer in answers for form in answer)
    correct = np.array([form == own for own, forms in zip(wanted, candidates) for form in forms])
    return train_chooser([Lesson(choices, correct, 0)], settings, seed)

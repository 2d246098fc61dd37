"""The lemmas that a form could have, and their features.

They come from edit trees, from the dictionary, and from *kin*: known forms that differ from it only
in their last letters, as fährt does from fährst.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from os.path import commonprefix

import numpy as np

from rerank.caching import cached
from rerank.features.parameters import Settings
from rerank.features.sources.dictionary import Dictionary, Lemma, grammemes
from rerank.features.spelling import morphology_table, spelling_table
from rerank.features.templates import stable_hash
from rerank.taggers.chooser import Choices, listed_choices
from rerank.taggers.edit_tree import EditTree, apply_tree, edit_tree, from_json, old_ending
from rerank.treebanks.sentence import Tag

COLUMNS = (
    *("tree", "casing", "known", "attested", "end2", "end3", "end4"),
    *("kin", "kin_size", "kin_ending", "listed", "listed_class", "listed_tag"),
)
_CASINGS: dict[str, Callable[[str], str]] = {
    "keep": str,
    "lower": str.lower,
    "capitalize": str.capitalize,
}
_LEAST_LISTED = 0.01
_NEIGHBOURS, _LONGEST_ENDING, _SHORTEST_STEM = 4, 3, 3
_NO_RULE, _NOTHING = -1, (0, 0, 0)

Rule = tuple[str, EditTree]
Entry = tuple[str, Tag]


def casing_rule(form: str, lemma: str) -> Rule:
    if lemma == lemma.lower():
        casing = "lower"
    elif lemma == lemma.capitalize() and form != form.capitalize():
        casing = "capitalize"
    else:
        casing = "keep"
    return casing, edit_tree(_CASINGS[casing](form), lemma)


def rule_keys(form: str, tag: Tag, longest: int) -> list[str]:
    """Keys under which to look for rules, the most specific first."""
    lower = form.lower()
    keys = [f"{tag.upos} {lower[-n:]}" for n in range(min(longest, len(lower)), 0, -1)]
    return [f"{tag.xpos}\t{tag.feats}\t{lower[-1:]}", *keys, f"\t{lower[-2:]}", tag.upos]


def _listing(lemma: Lemma) -> tuple[int, int, int]:
    pieces = grammemes(lemma.tag)
    grade = 1 + 4 * lemma.kind + sum(lemma.probability > least for least in (0.1, 0.4, 0.8))
    return grade, stable_hash(f"{lemma.kind} {pieces[0]}"), stable_hash(lemma.tag)


@cached
def _ending_hashes(ending: str) -> tuple[int, ...]:
    return tuple(stable_hash(ending[-n:]) for n in (2, 3, 4))


class Candidates:
    def __init__(self, settings: Settings, dictionary: Dictionary | None) -> None:
        self._settings, self._dictionary = settings, dictionary
        self._columns = list(map(COLUMNS.index, settings["option_columns"]))
        self._rules: list[Rule] = list(from_json(settings["rules"]))
        self._hashes = [(stable_hash(repr(tree)), stable_hash(case)) for case, tree in self._rules]
        self._hashes.append((0, 0))  # for `_NO_RULE`
        self._old_endings = [old_ending(tree).lower() for _, tree in self._rules]
        self._cached_rules = cached(self._rules_for)
        self.analyses: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
        self._forms: dict[str, set[tuple[str, str]]] = defaultdict(set)
        self._sorted: dict[str, list[tuple[str, str]]] = defaultdict(list)  # by UPOS
        for form, upos, feats, lemma in settings["lexicon"]:
            self.analyses[form].append((upos, feats, lemma))
            self._forms[lemma].add((form, upos))
            if "kin" in settings["option_columns"]:
                self._sorted[upos].append((form.lower(), lemma))
        for pairs in self._sorted.values():
            pairs.sort()

    def _rules_for(self, entry: Entry) -> list[int]:
        """Those worth trying on a form with this ending and tag."""
        ending, tag = entry
        keys = rule_keys(ending, tag, self._settings["longest_ending"])
        rules = [rule for key in keys for rule in self._settings["endings"].get(key, ())]
        return [
            rule
            for rule in dict.fromkeys([*rules, 0, 1])
            if ending.endswith(self._old_endings[rule][-len(ending) :])
        ]

    def _by_rule(self, form: str, tag: Tag, also: Sequence[int]) -> dict[str, int]:
        """Each candidate with the rule that makes it."""
        lemmas: dict[str, int] = {}
        ending = form.lower()[-max(self._settings["longest_ending"], 2) :]
        for rule in [*self._cached_rules((ending, tag)), *also]:
            casing, tree = self._rules[rule]
            if lemma := apply_tree(tree, _CASINGS[casing](form)):
                lemmas.setdefault(lemma, rule)
        return lemmas

    def _by_kin(self, form: str, tag: Tag) -> dict[str, tuple[int, int, int]]:
        """Each candidate with the features of its nearest form."""
        pairs, lower, found = self._sorted.get(tag.upos, []), form.lower(), []
        place = bisect_left(pairs, (lower,))
        for other, lemma in pairs[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS + 1]:
            if other != lower and other[:_SHORTEST_STEM] == lower[:_SHORTEST_STEM]:
                stem = len(commonprefix([other, lower]))
                if max(len(other), len(lower)) - stem <= _LONGEST_ENDING:
                    found.append(
                        (len(other) + len(lower) - 2 * stem, lemma, lower[stem:], other[stem:])
                    )
        return {
            lemma: (
                stable_hash(f"{own} {other}"),
                1 + 4 * len(own) + len(other),
                1 + stable_hash(own) // 2,
            )
            for _, lemma, own, other in sorted(found, reverse=True)
        }

    def _features(self, entry: Entry, lemma: str, rule: int) -> tuple[int, ...]:
        known = 0
        for form, upos in self._forms.get(lemma, ()):
            # Only other forms count as evidence, so that a training word looks like a new one.
            if form != entry[0]:
                known = max(known, 1 + (upos == entry[1].upos))
        attested = 2 if lemma == entry[0] else lemma in self.analyses
        return self._hashes[rule] + (known, attested) + _ending_hashes(lemma[-4:])

    def choices(
        self, entries: Sequence[Entry], also: Sequence[Sequence[int]]
    ) -> tuple[list[list[str]], Choices]:
        """Each entry's candidates, among them those of the rules that it `also` tries."""
        forms, tags = [form for form, _ in entries], (tag for _, tag in entries)
        listings = self._dictionary.lemmas(forms) if self._dictionary else [{} for _ in forms]
        lemmas, options = [], []
        for entry, rules, listed in zip(entries, also, listings):
            found, kin = self._by_rule(*entry, rules), self._by_kin(*entry)
            for lemma in [*kin, *(x for x in listed if listed[x].probability >= _LEAST_LISTED)]:
                found.setdefault(lemma, _NO_RULE)
            rows = [
                self._features(entry, lemma, rule)
                + kin.get(lemma, _NOTHING)
                + (_listing(listed[lemma]) if lemma in listed else _NOTHING)
                for lemma, rule in found.items()
            ]
            options.append(rows)
            lemmas.append(list(found))
        contexts = np.hstack([spelling_table(forms), morphology_table(tags)])
        choices = listed_choices(contexts, options, len(COLUMNS))
        return lemmas, choices._replace(options=choices.options.take(self._columns, 1))

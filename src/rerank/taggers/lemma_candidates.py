"""The lemmas that a form could have, and their features.

They come from edit trees, from the dictionary, and from *kin*: known forms that differ from it only
in their last letters, as fährt does from fährst.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from rerank.caching import cached
from rerank.features.parameters import Settings
from rerank.features.sources.dictionary import Dictionary, Lemma, grammemes
from rerank.features.spelling import hash_table, morphology_table, spelling_table
from rerank.features.templates import stable_hash, stable_hashes
from rerank.taggers.chooser import Choices
from rerank.taggers.edit_tree import EditTree, apply_tree, edit_tree, from_json, old_ending
from rerank.treebanks.sentence import Tag

COLUMNS = (
    *("tree", "casing", "known", "attested", "end2", "end3", "end4"),
    *("kin", "kin_size", "kin_ending", "listed", "listed_class", "listed_tag"),
)
_KNOWN, _ATTESTED, _END, _KIN, _LISTED = map(
    COLUMNS.index, ("known", "attested", "end2", "kin", "listed")
)
_CASINGS: dict[str, Callable[[str], str]] = {
    "keep": str,
    "lower": str.lower,
    "capitalize": str.capitalize,
}
_LEAST_LISTED = 0.01
_NEIGHBOURS, _LONGEST_ENDING, _SHORTEST_STEM = 4, 3, 3
_NO_RULE = -1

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
def _ending_hashes(ending: str) -> bytes:
    return stable_hashes((ending[-2:], ending[-3:], ending)).tobytes()


class Candidates:
    def __init__(self, settings: Settings, dictionary: Dictionary | None) -> None:
        self._settings, self._dictionary = settings, dictionary
        self._columns = list(map(COLUMNS.index, settings["option_columns"]))
        self._rules: list[Rule] = list(from_json(settings["rules"]))
        hashes = [(stable_hash(repr(tree)), stable_hash(case)) for case, tree in self._rules]
        self._hashes = np.array([*hashes, (0, 0)], np.uint32)  # the last is for `_NO_RULE`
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
        least = max(len(lower) - _LONGEST_ENDING, _SHORTEST_STEM)
        shared = lower[:least]
        for other, lemma in pairs[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS + 1]:
            if other[:least] == shared and other != lower:
                stem = least
                while stem < len(lower) and other[stem : stem + 1] == lower[stem]:
                    stem += 1
                if len(other) - stem <= _LONGEST_ENDING:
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

    def _known(self, entry: Entry, lemma: str) -> int:
        # Only other forms count as evidence, so that a training word looks like a new one.
        others = [upos for form, upos in self._forms[lemma] if form != entry[0]]
        return bool(others) + (entry[1].upos in others)

    def choices(
        self, entries: Sequence[Entry], also: Sequence[Sequence[int]]
    ) -> tuple[list[list[str]], Choices]:
        """Each entry's candidates, among them those of the rules that it `also` tries."""
        forms, tags = [form for form, _ in entries], (tag for _, tag in entries)
        listings = self._dictionary.lemmas(forms) if self._dictionary else [{} for _ in forms]
        lemmas, rules, starts = [], list[int](), [0]
        # Few candidates have these features, so each is listed by its row.
        known, same, related, listed = {}, [], {}, {}
        for entry, tried, listing in zip(entries, also, listings):
            found, kin = self._by_rule(*entry, tried), self._by_kin(*entry)
            for lemma in [*kin, *(x for x in listing if listing[x].probability >= _LEAST_LISTED)]:
                found.setdefault(lemma, _NO_RULE)
            for row, lemma in enumerate(found, starts[-1]):
                if lemma == entry[0]:
                    same.append(row)
                if lemma in self._forms:
                    known[row] = self._known(entry, lemma)
                if lemma in kin:
                    related[row] = kin[lemma]
                if lemma in listing:
                    listed[row] = _listing(listing[lemma])
            lemmas.append(list(found))
            rules += found.values()
            starts.append(len(rules))
        flat, table = list(chain(*lemmas)), np.zeros((len(rules), len(COLUMNS)), np.uint32)
        table[:, :_KNOWN] = self._hashes[rules]
        table[list(known), _KNOWN] = list(known.values())
        table[:, _ATTESTED] = list(map(self.analyses.__contains__, flat))
        table[same, _ATTESTED] = 2
        endings = map(_ending_hashes, [lemma[-4:] for lemma in flat])
        table[:, _END:_KIN] = hash_table(endings, COLUMNS[_END:_KIN])
        for first, own in ((_KIN, related), (_LISTED, listed)):
            table[list(own), first : first + 3] = np.reshape(list(own.values()), (-1, 3))
        contexts = np.hstack([spelling_table(forms), morphology_table(tags)])
        options = table.take(self._columns, 1)
        return lemmas, Choices(contexts, np.arange(len(entries)), options, np.array(starts))

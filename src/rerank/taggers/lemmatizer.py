"""The lemmatizer: known words by look-up, others by ranking edit trees (Müller et al., 2015)."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any
from unicodedata import normalize

import numpy as np

from rerank.features.parameters import Parameters, Settings
from rerank.features.spelling import MORPHOLOGY, SPELLING, morphology_table, spelling_table
from rerank.features.templates import stable_hash
from rerank.taggers.chooser import Choices, Chooser, Lesson, listed_choices, train_chooser
from rerank.taggers.edit_tree import EditTree, apply_tree, edit_tree
from rerank.taggers.tagset import gold_tag, written
from rerank.treebanks.sentence import BLANK, Tag, Treebank, Word, words_of

SETTINGS: Settings = {
    "bits": 19,
    "epochs": 5,
    "rate": 0.1,
    "longest_ending": 3,
    "rules_per_ending": 8,
    "context_columns": [*SPELLING, *MORPHOLOGY],
    "option_columns": ["tree", "casing", "known", "attested", "end2", "end3", "end4"],
    "templates": [
        *("o.tree", "o.tree @source", "o.casing c.shape", "o.casing c.shape c.upos"),
        *(
            f"o.tree c.{column}"
            for column in ("upos", "xpos", "xlast", "morph", "prefix2", "shape")
        ),
        *(f"o.tree c.suffix{n}" for n in range(1, 6)),
        *(f"o.tree c.upos c.suffix{n}" for n in range(1, 5)),
        *("o.tree c.morph c.suffix2", "o.tree c.xpos c.suffix1", "o.tree c.xpos c.suffix2"),
        *("o.known", "o.known c.upos", "o.known c.length", "o.known o.tree", "o.known o.attested"),
        *("o.attested c.upos", "o.attested o.tree"),
        *("o.end2 c.upos", "o.end3 c.upos", "o.end4 c.upos", "o.end3 c.xpos", "o.end2 c.morph"),
    ],
}
_CASINGS: dict[str, Callable[[str], str]] = {
    "keep": str,
    "lower": str.lower,
    "capitalize": str.capitalize,
}
_LONGEST_FORM = 100

Rule = tuple[str, EditTree]
Entry = tuple[str, Tag]


def _rule(form: str, lemma: str) -> Rule:
    if lemma == lemma.lower():
        casing = "lower"
    elif lemma == lemma.capitalize() and form != form.capitalize():
        casing = "capitalize"
    else:
        casing = "keep"
    return casing, edit_tree(_CASINGS[casing](form), lemma)


def _endings(form: str, tag: Tag, longest: int) -> list[str]:
    """Keys under which to look for rules, the most specific first."""
    lower = form.lower()
    keys = [f"{tag.upos} {lower[-n:]}" for n in range(min(longest, len(lower)), 0, -1)]
    return [f"{tag.xpos}\t{tag.feats}\t{lower[-1:]}", *keys, f"\t{lower[-2:]}", tag.upos]


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list | tuple) else value


class _Candidates:
    """Lists the lemmas that a form could have, with their features."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.rules: list[Rule] = list(_tuples(settings["rules"]))
        self._hashes = [(stable_hash(repr(tree)), stable_hash(case)) for case, tree in self.rules]
        self.analyses: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
        self._forms: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for form, upos, feats, lemma in settings["lexicon"]:
            self.analyses[form].append((upos, feats, lemma))
            self._forms[lemma].add((form, upos))

    def lemmas(self, form: str, tag: Tag, also: Sequence[int] = ()) -> dict[str, int]:
        """Each candidate with the rule that makes it."""
        endings = _endings(form, tag, self._settings["longest_ending"])
        rules = [rule for key in endings for rule in self._settings["endings"].get(key, ())]
        lemmas: dict[str, int] = {}
        for rule in dict.fromkeys([*rules, 0, 1, *also]):
            casing, tree = self.rules[rule]
            if lemma := apply_tree(tree, _CASINGS[casing](form)):
                lemmas.setdefault(lemma, rule)
        return lemmas

    def _option(self, entry: Entry, lemma: str, rule: int) -> tuple[int, ...]:
        # Only other forms count as evidence, so that a training word looks like a new one.
        others = [upos for form, upos in self._forms.get(lemma, ()) if form != entry[0]]
        known = bool(others) + (entry[1].upos in others)
        attested = 2 if lemma == entry[0] else lemma in self.analyses
        ends = [stable_hash(lemma[-n:]) for n in (2, 3, 4)]
        return (*self._hashes[rule], known, attested, *ends)

    def choices(self, entries: Sequence[Entry], lemmas: Sequence[dict[str, int]]) -> Choices:
        forms, tags = (form for form, _ in entries), (tag for _, tag in entries)
        contexts = np.hstack([spelling_table(forms), morphology_table(tags)])
        options = [
            [self._option(entry, *candidate) for candidate in candidates.items()]
            for entry, candidates in zip(entries, lemmas)
        ]
        return listed_choices(contexts, options, len(self._settings["option_columns"]))


class Lemmatizer:
    def __init__(self, parameters: Parameters) -> None:
        self._candidates = _Candidates(parameters.settings)
        self._chooser = Chooser(parameters)

    def _look_up(self, form: str, tag: Tag) -> str | None:
        analyses = self._candidates.analyses
        for spelling in (form, form.lower()):
            if fitting := [a for a in analyses.get(spelling, ()) if a[0] == tag.upos]:
                return next((a for a in fitting if a[1] == tag.feats), fitting[0])[2]
        return form if len(form) > _LONGEST_FORM else None

    def lemmatize(self, words: Sequence[Word]) -> None:
        """Fill in the lemmas of tagged words, unless training had none."""
        if not self._candidates.analyses:
            return
        entries = [(word.form, word.tag) for word in words]
        lemmas = {entry: self._look_up(*entry) for entry in dict.fromkeys(entries)}
        unknown = [entry for entry, lemma in lemmas.items() if lemma is None]
        candidates = [self._candidates.lemmas(*entry) for entry in unknown]
        ranks = self._chooser.choose(self._candidates.choices(unknown, candidates))
        lemmas.update(zip(unknown, [list(found)[rank] for found, rank in zip(candidates, ranks)]))
        for word, entry in zip(words, entries):
            word.lemma = normalize("NFC", (lemmas[entry] or "").strip()) or word.form


def train_lemmatizer(treebanks: Sequence[Treebank], settings: Settings, seed: int) -> Parameters:
    counts: dict[int, Counter[tuple[str, Tag, str]]] = defaultdict(Counter)
    for treebank in sorted(treebanks, key=lambda treebank: treebank.source):
        counts[treebank.source].update(
            (word.form, written(gold_tag(word, treebank)), word.lemma)
            for word in words_of(treebank.sentences)
            if word.lemma != BLANK and max(len(word.form), len(word.lemma)) <= _LONGEST_FORM
        )
    # Rules 0 and 1 fit every form, so that there is always a candidate.
    rules = {_rule("A", "A"): 0, _rule("A", "a"): 1}

    @cache
    def number(form: str, lemma: str) -> int:
        return rules.setdefault(_rule(form, lemma), len(rules))

    endings: dict[str, Counter[int]] = defaultdict(Counter)
    lexicon: dict[tuple[str, str], dict[str, str]] = {}
    for count in counts.values():
        taken = set(lexicon)  # an earlier source has the say, and source 0 comes first
        for (form, tag, lemma), _ in count.most_common():
            for key in _endings(form, tag, settings["longest_ending"]):
                endings[key][number(form, lemma)] += 1
            if (form, tag.upos) not in taken:
                lexicon.setdefault((form, tag.upos), {}).setdefault(tag.feats, lemma)
    most = settings["rules_per_ending"]
    settings = {
        **settings,
        "rules": list(rules),
        "endings": {key: [rule for rule, _ in n.most_common(most)] for key, n in endings.items()},
        "lexicon": [
            (form, upos, feats, lemma)
            for (form, upos), lemmas in lexicon.items()
            for rank, (feats, lemma) in enumerate(lemmas.items())
            if rank == 0 or lemma != next(iter(lemmas.values()))
        ],
    }
    candidates, lessons = _Candidates(settings), []
    for source, count in counts.items():
        lemmas = [candidates.lemmas(form, tag, [number(form, lemma)]) for form, tag, lemma in count]
        correct = [lemma == gold for (*_, gold), found in zip(count, lemmas) for lemma in found]
        choices = candidates.choices([(form, tag) for form, tag, _ in count], lemmas)
        lessons.append(Lesson(choices, np.array(correct, bool), source))
    return train_chooser(lessons, settings, seed)

"""The lemmatizer: known words by look-up, others by ranking edit trees (Müller et al., 2015)."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from unicodedata import normalize

import numpy as np

from rerank.caching import CACHED
from rerank.features.parameters import Parameters, Settings
from rerank.features.sources.dictionary import Dictionary
from rerank.features.spelling import MORPHOLOGY, SPELLING
from rerank.taggers.chooser import Chooser, Lesson, train_chooser
from rerank.taggers.lemma_candidates import COLUMNS, Candidates, casing_rule, rule_keys
from rerank.taggers.tagset import gold_tag, written
from rerank.treebanks.sentence import BLANK, Tag, Treebank, Word, words_of

SETTINGS: Settings = {
    "bits": 19,
    "epochs": 5,
    "rate": 0.1,
    "longest_ending": 3,
    "rules_per_ending": 8,
    "most_entries": 60_000,
    "context_columns": [*SPELLING, *MORPHOLOGY],
    "option_columns": list(COLUMNS),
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
        *(
            "o.kin",
            "o.kin c.upos",
            "o.kin_size o.casing",
            "o.kin_size c.upos",
            "o.kin_size c.length",
        ),
        *("o.kin_ending c.upos", "o.kin_ending c.morph"),
        *("o.listed c.upos", "o.listed", "o.listed o.known", "o.listed_class c.upos"),
        *("o.listed_class c.xpos", "o.listed_class c.upos c.shape", "o.listed_tag c.morph"),
    ],
}
_LONGEST_FORM = 100


class Lemmatizer:
    def __init__(self, parameters: Parameters, dictionary: Dictionary | None = None) -> None:
        self._candidates = Candidates(parameters.settings, dictionary)
        self._chooser = Chooser(parameters)
        self._known: dict[tuple[str, str, str, str], str] = {}

    def _look_up(self, form: str, upos: str, _: str, feats: str) -> str | None:
        for spelling in (form, form.lower()):
            analyses = self._candidates.analyses.get(spelling)
            if analyses and (fitting := [own for own in analyses if own[0] == upos]):
                return next((own for own in fitting if own[1] == feats), fitting[0])[2]
        return form if len(form) > _LONGEST_FORM else None

    def lemmatize(self, words: Sequence[Word]) -> None:
        """Fill in the lemmas of tagged words, unless training had none."""
        if not self._candidates.analyses:
            return
        entries = [(word.form, word.upos, word.xpos, word.feats) for word in words]
        known = self._known = self._known if len(self._known) < CACHED else {}
        new = [entry for entry in dict.fromkeys(entries) if entry not in known]
        lemmas = {entry: self._look_up(*entry) for entry in new}
        unknown = [entry for entry, lemma in lemmas.items() if lemma is None]
        if unknown:
            tagged = [(entry[0], Tag._make(entry[1:])) for entry in unknown]
            candidates, choices = self._candidates.choices(tagged, [()] * len(unknown))
            chosen = map(list.__getitem__, candidates, self._chooser.choose(choices))
            lemmas.update(zip(unknown, chosen))
        for entry, lemma in lemmas.items():
            known[entry] = normalize("NFC", (lemma or "").strip()) or entry[0]
        for word, entry in zip(words, entries):
            word.lemma = known[entry]


def train_lemmatizer(
    treebanks: Sequence[Treebank],
    settings: Settings,
    seed: int,
    dictionary: Parameters | None = None,
    drills: Treebank | None = None,
) -> Parameters:
    """The `drills` have a source of their own. They teach rules, but their words are not kept."""
    counts: dict[int, Counter[tuple[str, Tag, str]]] = defaultdict(Counter)
    for treebank in sorted(
        [*treebanks, *filter(None, [drills])], key=lambda treebank: treebank.source
    ):
        counts[treebank.source].update(
            (word.form, written(gold_tag(word, treebank)), word.lemma)
            for word in words_of(treebank.sentences)
            if word.lemma != BLANK and max(len(word.form), len(word.lemma)) <= _LONGEST_FORM
        )
    # Rules 0 and 1 fit every form, so that there is always a candidate.
    rules = {casing_rule("A", "A"): 0, casing_rule("A", "a"): 1}

    @cache
    def number(form: str, lemma: str) -> int:
        return rules.setdefault(casing_rule(form, lemma), len(rules))

    endings: dict[str, Counter[int]] = defaultdict(Counter)
    lexicon: dict[tuple[str, str], dict[str, str]] = {}
    frequencies = Counter[tuple[str, str]]()
    for source, count in counts.items():
        taken = set(lexicon)  # an earlier source has the say, and source 0 comes first
        for (form, tag, lemma), times in count.most_common():
            for key in rule_keys(form, tag, settings["longest_ending"]):
                endings[key][number(form, lemma)] += 1
            if drills and source == drills.source:
                continue
            frequencies[form, tag.upos] += times
            if (form, tag.upos) not in taken:
                lexicon.setdefault((form, tag.upos), {}).setdefault(tag.feats, lemma)
    most, most_entries = settings["rules_per_ending"], settings["most_entries"]
    kept = {key for key, _ in frequencies.most_common(most_entries)}
    kept |= {(form, tag.upos) for form, tag, _ in counts.get(0, ())}
    settings = {
        **settings,
        "rules": list(rules),
        "endings": {key: [rule for rule, _ in n.most_common(most)] for key, n in endings.items()},
        "lexicon": [
            (form, upos, feats, lemma)
            for (form, upos), lemmas in lexicon.items()
            for rank, (feats, lemma) in enumerate(lemmas.items())
            if (form, upos) in kept and (rank == 0 or lemma != next(iter(lemmas.values())))
        ],
    }
    candidates, lessons = Candidates(settings, dictionary and Dictionary(dictionary)), []
    for source, count in counts.items():
        # New words resemble the rarest, so those are kept where a source has too many.
        rarest = sorted(count, key=count.__getitem__)[:most_entries]
        right = [[number(form, lemma)] for form, _, lemma in rarest]
        lemmas, choices = candidates.choices([(form, tag) for form, tag, _ in rarest], right)
        correct = [lemma == gold for (*_, gold), found in zip(rarest, lemmas) for lemma in found]
        lessons.append(Lesson(choices, np.array(correct, bool), source))
    return train_chooser(lessons, settings, seed)

"""The morpheme analyser's part of a training run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from rerank.errors import RerankError
from rerank.features.parameters import Parameters, Settings
from rerank.features.sources.describer import MORPHEMES
from rerank.features.sources.dictionary import Dictionary
from rerank.features.sources.dictionary_files import Entry
from rerank.model import Model
from rerank.morpheme_corpus import MorphemeCorpus
from rerank.progress import Meter
from rerank.stages import Job, Stages
from rerank.taggers.morphemes import letter_training
from rerank.taggers.morphemes.analyser import (
    ALTERNATION,
    ANALYSER,
    REALISATION,
    Analyser,
    train_analyser,
    train_mapping,
)
from rerank.taggers.morphemes.paradigms import Conventions, Inflector
from rerank.taggers.morphemes.vectors import MorphemeVectors
from rerank.treebanks.folds import Progress
from rerank.treebanks.metrics import Score
from rerank.treebanks.morphemes import (
    Analysis,
    folded,
    format_analysis,
    parse_analyses,
    score_analyses,
)

_FORMS = 6
_HELD_OUT_SHARE, _MOST_HELD_OUT = 10, 2000


def _text(paradigm: Iterable[Analysis]) -> str:
    return "".join(format_analysis(analysis, upos=True) for analysis in paradigm) + "\n"


def _paradigms(texts: list[str]) -> list[list[Analysis]]:
    return [list(parse_analyses(text.split("\n"), "paradigm")) for text in texts]


def _train_analyser(
    texts: list[str],
    settings: Settings,
    seed: int,
    dictionary: Parameters | None,
    progress: Progress,
) -> Parameters:
    return train_analyser(_paradigms(texts), settings, seed, dictionary, progress)


def _train_mapping(texts: list[str], name: str, seed: int) -> Parameters:
    return train_mapping(_paradigms(texts), name, seed)


def _choose_columns(
    components: dict[str, Parameters], dictionary: Parameters | None, forms: list[str]
) -> Parameters:
    analyser = Analyser(components.__getitem__, components, dictionary and Dictionary(dictionary))
    return MorphemeVectors(analyser).choose_columns(forms)


def _sample(forms: list[Analysis], rng: np.random.Generator) -> list[Analysis]:
    """Evenly over the stems, which is where the forms of a paradigm are hard."""
    groups: dict[tuple, list[Analysis]] = defaultdict(list)
    for number in rng.permutation(len(forms)).tolist():
        groups[forms[number].morphs[:-1]].append(forms[number])
    turns = (own[turn] for turn in range(_FORMS) for own in groups.values() if turn < len(own))
    return [form for form, _ in zip(turns, range(_FORMS))]


class MorphemeRun:
    def __init__(self, corpus: MorphemeCorpus, seed: int, *, is_russian: bool) -> None:
        self._corpus, self._seed = corpus, seed
        self._inflector = Inflector(corpus.train, is_russian=is_russian)
        self.forms: dict[str, dict[str, str]] = {analysis.word: {} for analysis in corpus.train}
        """For each training word, its other forms in the dictionary, with their tags."""
        self.dev, self.files = corpus.dev, corpus.files

    def noting_forms(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Passes a dictionary on. It notes no form that the files have, or in other letters."""
        letters, tags = set("".join(self.forms)), {"": ""}
        for entry in entries:
            if (forms := self.forms.get(entry.lemma.lower())) is not None:
                form = folded(entry.form)
                if form not in self.forms and letters.issuperset(form):
                    joined = f"{forms[form]} {entry.tags}" if form in forms else entry.tags
                    forms[form] = tags.setdefault(joined, joined)
            yield entry

    def _built(self, lemma: Analysis) -> list[Analysis]:
        return [lemma, *self._inflector.forms(lemma, self.forms[lemma.word])]

    def _shares(self, lemma: Analysis, words: set[str]) -> bool:
        return lemma.word in words or not words.isdisjoint(self.forms[lemma.word])

    @cached_property
    def _conventions(self) -> Conventions:
        """Only a dictionary's forms bring up what the lemmas leave open."""
        dev = {analysis.word: analysis for analysis in self._corpus.dev}
        words = set(dev) if any(self.forms.values()) else set()
        shown = (
            a
            for lemma in self._corpus.train
            if self._shares(lemma, words)
            for a in self._built(lemma)
        )
        return Conventions((built, dev[built.word]) for built in shown if built.word in dev)

    def _paradigm(self, lemma: Analysis) -> list[Analysis]:
        return list(map(self._conventions.apply, self._built(lemma)))

    def data_set(self) -> Iterator[str]:
        """Each training word with all its forms, and a blank line."""
        return map(_text, map(self._paradigm, self._corpus.train))

    def plan(self, meter: Meter) -> None:
        """Hold out dev words if need be, and keep their paradigms out of training."""
        rng, lemmas = np.random.default_rng(self._seed), self._corpus.train

        def sample(lemma: Analysis) -> list[Analysis]:
            first, *forms = self._paradigm(lemma)
            return [first, *_sample(forms, rng)]

        if not self.dev:
            count = min(max(len(lemmas) // _HELD_OUT_SHARE, 1), _MOST_HELD_OUT)
            taken = [lemmas[number] for number in rng.permutation(len(lemmas))[:count]]
            self.dev = [analysis for lemma in taken for analysis in sample(lemma)[:2]]
        words = {analysis.word for analysis in self.dev}
        self._texts = [_text(sample(lemma)) for lemma in lemmas if not self._shares(lemma, words)]
        if not self._texts:
            raise RerankError("--morphemes: no word is left once those of dev are set aside")
        if self._corpus.dev and (shared := len(lemmas) - len(self._texts)):
            meter.say(f"morphemes: {shared:,} words are set aside, as dev has a form of each")
        if rules := len(self._conventions.rules):
            meter.say(f"morphemes: {rules} sequences of last morphs are rewritten as dev has them")
        meter.expect({"morphemes": 2500 * len(self._texts) + 1e7, "morphemes of the treebank": 1e6})

    def components(self, stages: Stages, dictionary: Path | None) -> dict[str, Path]:
        arguments = (self._texts, letter_training.SETTINGS, self._seed, dictionary)
        training = {ANALYSER: Job(_train_analyser, arguments, 10, reports=True)}
        if not all(analysis.spells_word for analysis in self._corpus.train):
            for name in (ALTERNATION, REALISATION):
                training[name] = Job(_train_mapping, (self._texts, name, self._seed))
        return stages.run_named("morphemes", training)

    def source(
        self, stages: Stages, components: dict[str, Path], dictionary: Path | None, forms: list[str]
    ) -> dict[str, Path]:
        """The vectors that describe a treebank's `forms` by the analyser."""
        choosing = {MORPHEMES: Job(_choose_columns, (components, dictionary, forms))}
        return stages.run_named("morphemes of the treebank", choosing)

    def dev_scores(self, model: Model) -> dict[str, Score]:
        analyses = model.segment([(analysis.word, analysis.upos) for analysis in self.dev])
        scores = score_analyses(self.dev, analyses)
        return {"Morphemes": scores["Morphemes"], "Segmented words": scores["Words"]}

"""A run as a whole, from corpora to a folder."""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rerank import storage
from rerank.corpus import Corpus
from rerank.features.sources.describer import DICTIONARY, ENCODER
from rerank.features.sources.dictionary_files import read_entries
from rerank.features.templates import HASH
from rerank.model import Draft, Model
from rerank.plugins import registered
from rerank.progress import Meter
from rerank.stages import Stages, load
from rerank.taggers.inflections import new_forms
from rerank.training.dependencies import DependencyRun
from rerank.training.morphemes import MorphemeRun
from rerank.training.phrases import PhraseRun
from rerank.training.plan import Options
from rerank.training.rescoring import RescoringRun
from rerank.training.sources import Sources, describe, encoding_cost, read_sources, source_files
from rerank.training.teaching import Teacher, pretraining_words, teach
from rerank.tree_corpus import tokenised_alike
from rerank.treebanks.files import write_text
from rerank.treebanks.metrics import score_sentences
from rerank.treebanks.parseval import score_trees
from rerank.treebanks.sentence import Sentence, words_of

_TEACHING_COST = 1000


class Run:
    """Any part may be absent."""

    def __init__(
        self,
        arcs: Corpus | None,
        trees: Corpus | None,
        options: Options,
        sources: Sources,
        teacher: Teacher | None = None,
        morphemes: MorphemeRun | None = None,
        rescoring: RescoringRun | None = None,
    ) -> None:
        self._arcs, self._trees, self._options = arcs, trees, options
        self._morphemes, self._rescoring = morphemes, rescoring
        self._meter = Meter(quiet=options.quiet)
        kinds = ("feature", options.features), ("parser", options.parsers)
        registry = {(kind, name): registered(kind, name) for kind, names in kinds for name in names}
        self._stages = Stages(options.workers._replace(registry=registry), self._meter)
        found = read_sources(sources, self._corpora, morphemes, self._meter)
        self._sources = {name: self._stages.keep(own) for name, own in found.items()}
        self._source_files = source_files(sources, found)
        inflections = list(read_entries(sources.inflections)) if sources.inflections else []
        for file in self._files:
            if file["words"]:
                self._meter.say(f"{file['role']}: {file['file']}, {file['words']:,} words")
        self._plan()
        self._meter.expect(rescoring.costs() if rescoring else {})
        if morphemes:
            self._train_analyser(morphemes)
        if arcs and teacher:
            self._meter.expect({"teacher": _TEACHING_COST * pretraining_words(arcs, teacher)})
            self._arcs = teach(self._stages, arcs, teacher)
            self._plan()
        if self._arcs and sources.inflections:
            drills = new_forms(inflections, self._arcs.train + self._arcs.pretrain)
            self._source_files.append(
                {"role": "inflections", "file": sources.inflections.name, "words": drills.size}
            )
            self._arcs = self._arcs._replace(drills=drills)
            self._plan()
        describe(self._stages, self._sources, self._corpora)

    @property
    def _corpora(self) -> list[Corpus]:
        return [corpus for corpus in (self._arcs, self._trees) if corpus]

    @property
    def _files(self) -> list[dict[str, Any]]:
        parts = [*self._corpora, self._morphemes, self._rescoring]
        return [*(file for part in parts if part for file in part.files), *self._source_files]

    def _train_analyser(self, morphemes: MorphemeRun) -> None:
        """First of all, since it describes the treebanks' words."""
        morphemes.plan(self._meter)
        dictionary = self._sources.get(DICTIONARY)
        components = morphemes.components(self._stages, dictionary)
        self._sources |= components
        treebanks = (treebank for corpus in self._corpora for treebank in corpus.train)
        if forms := sorted({word.form for t in treebanks for word in words_of(t.sentences)}):
            self._sources |= morphemes.source(self._stages, components, dictionary, forms)

    def _plan(self) -> None:
        self._dependencies = self._arcs and DependencyRun(self._arcs, self._options, self._sources)
        self._phrases = self._trees and PhraseRun(self._trees, self._options, self._sources)
        self._halves = [half for half in (self._phrases, self._dependencies) if half]
        for half in self._halves:
            self._meter.expect(half.costs())
        if ENCODER in self._sources:
            self._meter.expect({"encoder": encoding_cost(self._corpora)})

    def _path_source(self) -> PhraseRun | None:
        if not (self._arcs and self._trees and self._options.preset == "best"):
            return None
        if tokenised_alike(self._arcs, self._trees):
            return self._phrases
        self._meter.say(
            "the treebanks are not seen to tokenise alike: paths come from derived trees"
        )
        return None

    def _dev_scores(self, model: Model) -> dict[str, float]:
        preset, found = self._options.preset, {}
        if self._arcs:
            gold = self._arcs.dev.sentences
            parses = model.has_dependencies
            scores = score_sentences(gold, list(model.annotate(gold, trees=parses, preset=preset)))
            names = ["UPOS", "XPOS", "UFeats", "Lemmas", *["UAS", "LAS"] * parses]
            found = {name: scores[name] for name in names}
        if self._trees:
            gold = self._trees.dev.sentences
            scores = score_trees(gold, list(model.annotate(gold, preset=preset, phrases=True)))
            found |= {name: scores[name] for name in ("Tags", "Brackets")}
        found |= self._morphemes.dev_scores(model) if self._morphemes else {}
        rescoring = self._rescoring.dev_scores(model) if self._rescoring else {}
        return {name: round(score.f1, 2) for name, score in found.items()} | rescoring

    def _manifest(self, language: str, licence: str | None) -> storage.Manifest:
        alone = not (self._trees or self._source_files or self._morphemes or self._rescoring)
        return {
            "rerank": version("rerank-parser"),
            "language": language,
            "licence": licence or (self._arcs.licence if alone and self._arcs else None),
            "data": self._files,
            "preset": self._options.preset,
            "taggers": self._dependencies.taggers if self._dependencies else {},
            "phrase_taggers": self._phrases.taggers if self._phrases else {},
            "folds": self._options.folds,
            "seed": self._options.seed,
            "hash": HASH,
            "dev": {},
            "labels": self._dependencies.labels if self._dependencies else [],
        }

    def fold_models(self) -> Iterator[tuple[Model, list[Sentence]]]:
        """Each fold of the CoNLL-U, with a model that never saw it."""
        assert self._dependencies
        for paths, sentences in self._dependencies.fold_models(self._stages):
            components = {name: load(path) for name, path in (self._sources | paths).items()}
            yield Draft(self._manifest("x", None), components), sentences

    def write_model(self, folder: Path, language: str, licence: str | None, compact: bool) -> None:
        components = self._sources | (
            self._phrases.components(self._stages) if self._phrases else {}
        )
        if self._dependencies:
            components |= self._dependencies.components(self._stages, self._path_source())
            components |= {} if self._phrases else self._dependencies.chunker(self._stages)
        manifest = self._manifest(language, licence)
        if self._rescoring:
            components |= self._rescoring.components(self._stages, manifest, components)
        storage.write_model(folder, manifest, components, compact=compact)
        model = Model(folder)
        storage.write_manifest(folder, model.manifest | {"dev": self._dev_scores(model)})

    def write_folds(self, folder: Path) -> None:
        for half in self._halves:
            for name, text in half.fold_files(self._stages).items():
                write_text([text], folder / name)

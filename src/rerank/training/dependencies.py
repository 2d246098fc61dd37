"""The dependency half of a training run."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rerank.corpus import Corpus, with_trees
from rerank.dependency_model import alternatives
from rerank.errors import RerankError
from rerank.features import candidates, tags
from rerank.features.candidates.whole_tree import unique_labels
from rerank.features.parameters import Settings
from rerank.jackknifing import Outcome, divide, jackknife
from rerank.parsers.constituency.cycles import choose_cycles
from rerank.parsers.dependency.derived import grammar_lessons
from rerank.parsers.dependency.registry import PRESETS, parser_class
from rerank.reranker import plain_reranker
from rerank.stages import Job, Stages, load
from rerank.taggers import chunker
from rerank.taggers.tagger import TAGGERS
from rerank.training import jobs
from rerank.training.phrases import PhraseRun
from rerank.training.plan import (
    Options,
    folds_with_dev,
    neural_share,
    rehearsal,
    size,
    tuning,
    without_scores,
)
from rerank.training.preprocessing import Preprocessing
from rerank.training.teaching import TAUGHT
from rerank.treebanks.outputs import Document
from rerank.treebanks.sentence import Sentence, Treebank
from rerank.treebanks.trees import Candidates, label_set

_TAGGERS = {"fast": ["hybrid"], "balanced": ["bilstm", "hybrid"], "best": list(TAGGERS)}
LIST_SIZE = 5
"""How many trees each parser adds to the merged list."""


class DependencyRun:
    def __init__(self, corpus: Corpus, options: Options, sources: dict[str, Path]) -> None:
        self._corpus, self._options, self._sources = corpus, options, sources
        self._preprocessing = Preprocessing(corpus, options, sources, _TAGGERS)
        self._parsers = options.parsers_of(options.preset) if with_trees(corpus.train) else []
        self.labels = label_set(corpus.train) if self._parsers else []
        self.taggers = self._preprocessing.taggers
        if options.fine_tune and not self._parsers and "bilstm" not in self.taggers[options.preset]:
            raise RerankError("without trees, --fine-tune needs the tagger bilstm")

    def costs(self) -> dict[str, float]:
        if not self._parsers:
            return self._preprocessing.costs()
        own, foreign = size(self._corpus.train), size(self._corpus.pretrain)
        parsers = sum(parser_class(name).COST for name in self._parsers) * neural_share(own)
        rounds = self._options.folds if self._options.preset != "fast" else 1
        return self._preprocessing.costs() | {
            "pretraining the parsers": 0.3 * parsers * foreign,
            "cycles of the derived grammars": 1000 * own * ("grammars" in self._parsers),
            "parsers": parsers * own * rounds + 5e7,
            "n-best lists": 100 * own * len(self._parsers),
            "lists of the cheaper presets": 60 * own * (len(self._parsers) - 1),
            "reranker": 300 * own * rounds,
            "confidence": 60 * own * len(self._options.presets),
            "chunker": chunker.COST * (own + 0.2 * foreign),
        }

    def _lists_job(self, models: dict[str, Path], held_out: Treebank) -> Job:
        return Job(jobs.predict_lists, (models, held_out, LIST_SIZE), held_out.size * len(models))

    def _train_parsers(self, stages: Stages, count: int) -> list[Outcome]:
        train, dev, pretrain = self._preprocessing.tagged()
        seed, folds = (
            self._options.seed,
            folds_with_dev(train, dev, rehearsal(pretrain, train), count),
        )
        shared = {
            "labels": list(dict.fromkeys(self.labels + label_set([*train, *pretrain]))),
            "own_labels": len(self.labels),
            "sources": 1 + max((treebank.source for treebank in pretrain), default=0),
        }
        settings = {name: parser_class(name).SETTINGS | shared for name in self._parsers}
        for name in self._options.parsers:
            settings[name]["name"] = name
        starts: dict[str, Path] = {}

        def trainer(treebanks: list[Treebank]) -> dict[str, Job]:
            tuned = self._options.fine_tune and treebanks is folds[-1].training
            more = {"neural": tuning(self._sources)} if tuned else {}
            return {
                name: Job(
                    parser_class(name).train,
                    (treebanks, own | more.get(name, {}), seed, starts.get(name)),
                    parser_class(name).COST * size(treebanks) * (5 if name in more else 1),
                    reports=True,
                    foreign=name in self._options.parsers,
                )
                for name, own in settings.items()
            }

        if pretrain:
            starts = stages.run_named("pretraining the parsers", trainer(pretrain))
        if "grammars" in settings:
            settings["grammars"]["grammars"] = self._options.grammars
            lessons = grammar_lessons(folds[-1].training, settings["grammars"], seed)
            job = Job(choose_cycles, (*lessons, seed, folds[-1].held_out), reports=True)
            [path] = stages.run("cycles of the derived grammars", [job])
            settings["grammars"]["cycles"] = load(path).settings["cycles"]
        return jackknife(stages, ("parsers", "n-best lists"), folds, trainer, self._lists_job)

    def _reranker_settings(self, preset: str, real_paths: bool) -> Settings:
        sentences = [s for treebank in with_trees(self._corpus.train) for s in treebank.sentences]
        settings: Settings = candidates.SETTINGS | {
            "parsers": self._options.parsers_of(preset),
            "list_size": LIST_SIZE,
            "labels": self.labels,
            "plugins": self._options.features,
            "unique_labels": unique_labels(sentences, self.labels),
        }
        if "grammars" in PRESETS[preset]:
            settings["word_groups"] = settings["word_groups"] | {"paths": candidates.PATH_TEMPLATES}
            settings["real_paths"] = real_paths
        return settings

    def _train_rerankers(
        self, stages: Stages, outcomes: list[Outcome], phrases: PhraseRun | None
    ) -> dict[str, Path]:
        """Each preset's for trees and for tags, on what its own taggers and parsers predict."""
        *cheaper, preset = self._options.presets
        held_out = {
            name: [self._preprocessing.retagged(outcome.held_out, name) for outcome in outcomes]
            for name in self._options.presets
        }
        listing = [
            self._lists_job(
                {name: outcome.models[name] for name in self._options.parsers_of(other)}, treebank
            )
            for other in cheaper
            for outcome, treebank in zip(outcomes, held_out[other])
        ]
        paths = stages.run("lists of the cheaper presets", listing) if cheaper else []
        predictions = iter([*paths, *(outcome.prediction for outcome in outcomes)])
        if phrases:
            held_out[preset] = phrases.with_parses(stages, held_out[preset])
        fitting, listed = {}, {}
        for name, treebanks in held_out.items():
            settings = self._reranker_settings(name, phrases is not None)
            lists = listed[name] = treebanks, dict(zip(range(len(outcomes)), predictions))
            if name == "fast":
                fitting[f"reranker_{name}"] = Job(plain_reranker, (settings,), reranks=True)
                continue
            fitting[f"reranker_{name}"] = Job(
                jobs.fit_reranker,
                (*lists, settings),
                len(PRESETS[name]),
                reranks=True,
                foreign=bool(self._options.features),
            )
            fitting[f"corrector_{name}"] = Job(
                jobs.fit_corrector, (*lists, self.labels, tags.SETTINGS), reranks=True
            )
        fitted = stages.run_named("reranker", fitting)
        networks = dict(enumerate(outcome.models["neural"] for outcome in outcomes))
        calibrating = {
            f"confidence_{name}": Job(
                jobs.fit_confidence,
                (*lists, networks, fitted[f"reranker_{name}"], fitted.get(f"corrector_{name}")),
                reranks=True,
            )
            for name, lists in listed.items()
        }
        calibrated = stages.run_named("confidence", calibrating)
        return {name: without_scores(stages, path) for name, path in fitted.items()} | calibrated

    def components(self, stages: Stages, phrases: PhraseRun | None) -> dict[str, Path]:
        """`phrases`, if given, is a finished run whose trees the reranker takes its paths from."""
        preset, folds, *_ = self._options
        given = [t for t in self._corpus.train + self._corpus.pretrain if t.name != TAUGHT]
        components = self._preprocessing.train_tokenizer(stages, given)
        components |= self._preprocessing.train_taggers(stages)[-1]
        if not self._parsers:
            return components
        outcomes = self._train_parsers(stages, 0 if preset == "fast" else folds)
        return components | outcomes[-1].models | self._train_rerankers(stages, outcomes, phrases)

    def chunker(self, stages: Stages) -> dict[str, Path]:
        """After `components`."""
        if not self._parsers:
            return {}
        train, _, pretrain = self._preprocessing.tagged()
        arguments = (train + rehearsal(pretrain, train), chunker.SETTINGS, self._options.seed)
        return stages.run_named(
            "chunker", {"chunker": Job(chunker.train_chunker, arguments, 1, True)}
        )

    def fold_models(self, stages: Stages) -> list[tuple[dict[str, Path], list[Sentence]]]:
        """For each fold, the components that never saw it, and its sentences as they were given."""
        preset, count, *_ = self._options
        taggers = self._preprocessing.train_taggers(stages, count)
        folds = divide(self._corpus.train, count)
        if not self._parsers:
            return [(own, fold.held_out.sentences) for own, fold in zip(taggers, folds)]
        outcomes = self._train_parsers(stages, count)
        reranker = stages.keep(plain_reranker(self._reranker_settings(preset, False)))
        lists = [o.held_out for o in outcomes], dict(enumerate(o.prediction for o in outcomes))
        networks = dict(enumerate(outcome.models["neural"] for outcome in outcomes))
        job = Job(jobs.fit_confidence, (*lists, networks, reranker, None), reranks=True)
        shared = stages.run_named("confidence", {f"confidence_{preset}": job})
        shared |= {f"reranker_{name}": reranker for name in self._options.presets}
        return [
            (own | outcome.models | shared, fold.held_out.sentences)
            for own, outcome, fold in zip(taggers, outcomes, folds)
        ]

    def fold_files(self, stages: Stages) -> dict[str, str]:
        """For each fold, its held-out sentences with predicted tags, and their scored lists."""
        self._preprocessing.train_taggers(stages)
        files, labels = {}, np.array(self.labels, object)
        for number, (_, held_out, prediction) in enumerate(
            self._train_parsers(stages, self._options.folds), 1
        ):
            document = Document(map(replace, held_out.sentences))
            for sentence, listed in zip(document, jobs.unpack_lists(load(prediction), Candidates)):
                sums = listed.scores.sum((1, 2))
                sentence.nbest = alternatives(listed, sums, len(sums), self._parsers, labels)
            files[f"fold{number}.conllu"] = document.to_conllu()
            files[f"fold{number}.jsonl"] = document.to_jsonl()
        return files

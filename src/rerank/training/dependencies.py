"""The dependency half of a training run."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rerank.corpus import Corpus, with_trees
from rerank.features import candidates
from rerank.features.candidates.whole_tree import unique_labels
from rerank.features.parameters import Settings
from rerank.jackknifing import Outcome, jackknife
from rerank.model import alternatives
from rerank.parsers.constituency.cycles import choose_cycles
from rerank.parsers.dependency.derived import grammar_lessons
from rerank.parsers.dependency.registry import PARSERS, PRESETS
from rerank.reranker import plain_reranker
from rerank.stages import Job, Stages, load
from rerank.training import jobs
from rerank.training.phrases import PhraseRun
from rerank.training.plan import Options, Preprocessing, folds_with_dev, neural_share, size
from rerank.treebanks.outputs import Document
from rerank.treebanks.sentence import Treebank
from rerank.treebanks.trees import Candidates, label_set

LIST_SIZE = 5
"""How many trees each parser adds to the merged list."""


class DependencyRun:
    def __init__(self, corpus: Corpus, options: Options) -> None:
        self._corpus, self._options = corpus, options
        self._preprocessing = Preprocessing(corpus, options)
        self._parsers = PRESETS[options.preset]
        self.labels = label_set(corpus.train)

    def costs(self) -> dict[str, float]:
        own, foreign = size(self._corpus.train), size(self._corpus.pretrain)
        parsers = sum(PARSERS[name].COST for name in self._parsers) * neural_share(own)
        rounds = self._options.folds if self._options.preset != "fast" else 1
        return self._preprocessing.costs() | {
            "pretraining the parsers": 0.3 * parsers * foreign,
            "cycles of the derived grammars": 1000 * own * ("grammars" in self._parsers),
            "parsers": parsers * own * rounds + 5e7,
            "n-best lists": 100 * own * len(self._parsers),
            "lists of the cheaper presets": 60 * own * (len(self._parsers) - 1),
            "reranker": 300 * own * rounds,
        }

    def _lists_job(self, models: dict[str, Path], held_out: Treebank) -> Job:
        return Job(jobs.predict_lists, (models, held_out, LIST_SIZE), held_out.size * len(models))

    def _train_parsers(self, stages: Stages, count: int) -> list[Outcome]:
        train, dev, pretrain = self._preprocessing.tagged()
        seed, folds = self._options.seed, folds_with_dev(train, dev, pretrain, count)
        shared = {
            "labels": list(dict.fromkeys(self.labels + label_set([*train, *pretrain]))),
            "own_labels": len(self.labels),
            "sources": 1 + max((treebank.source for treebank in pretrain), default=0),
        }
        settings = {name: PARSERS[name].SETTINGS | shared for name in self._parsers}
        starts: dict[str, Path] = {}

        def trainer(treebanks: list[Treebank]) -> dict[str, Job]:
            return {
                name: Job(
                    PARSERS[name].train,
                    (treebanks, own, seed, starts.get(name)),
                    PARSERS[name].COST * size(treebanks),
                    reports=True,
                )
                for name, own in settings.items()
            }

        if pretrain:
            paths = stages.run("pretraining the parsers", list(trainer(pretrain).values()))
            starts.update(zip(self._parsers, paths))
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
            "parsers": PRESETS[preset],
            "list_size": LIST_SIZE,
            "labels": self.labels,
            "unique_labels": unique_labels(sentences, self.labels),
        }
        if "grammars" in PRESETS[preset]:
            settings["word_groups"] = settings["word_groups"] | {"paths": candidates.PATH_TEMPLATES}
            settings["real_paths"] = real_paths
        return settings

    def _train_rerankers(
        self, stages: Stages, outcomes: list[Outcome], phrases: PhraseRun | None
    ) -> dict[str, Path]:
        """Each preset's, on the lists that its own parsers make."""
        *cheaper, preset = list(PRESETS)[: list(PRESETS).index(self._options.preset) + 1]
        held_out = [outcome.held_out for outcome in outcomes]
        listing = [
            self._lists_job({name: models[name] for name in PRESETS[other]}, treebank)
            for other in cheaper
            for models, treebank, _ in outcomes
        ]
        paths = stages.run("lists of the cheaper presets", listing) if cheaper else []
        predictions = iter([*paths, *(outcome.prediction for outcome in outcomes)])
        fitting = {}
        for name in (*cheaper, preset):
            if phrases and name == preset:
                held_out = phrases.with_parses(stages, held_out)
            settings = self._reranker_settings(name, phrases is not None)
            own = dict(zip(range(len(outcomes)), predictions))
            fitting[f"reranker_{name}"] = (
                Job(jobs.fit_reranker, (held_out, own, settings), len(PRESETS[name]), reranks=True)
                if len(outcomes) > 1
                else Job(plain_reranker, (settings,), reranks=True)
            )
        return dict(zip(fitting, stages.run("reranker", list(fitting.values()))))

    def components(self, stages: Stages, phrases: PhraseRun | None) -> dict[str, Path]:
        """`phrases`, if given, is a finished run whose trees the reranker takes its paths from."""
        preset, folds, *_ = self._options
        components = self._preprocessing.train_tokenizer(
            stages, self._corpus.train + self._corpus.pretrain
        )
        components |= self._preprocessing.train_taggers(stages)[-1].models
        outcomes = self._train_parsers(stages, 0 if preset == "fast" else folds)
        return components | outcomes[-1].models | self._train_rerankers(stages, outcomes, phrases)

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

"""A training run: which jobs it takes, in which order, and the model that they add up to."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rerank import jobs, storage
from rerank.corpus import Corpus, with_trees
from rerank.features import candidates
from rerank.features.candidates.whole_tree import unique_labels
from rerank.features.parameters import Settings
from rerank.features.templates import HASH
from rerank.jackknifing import Fold, Outcome, divide, jackknife
from rerank.model import Model, alternatives
from rerank.parsers.dependency.registry import PARSERS, PRESETS
from rerank.progress import Meter
from rerank.reranker import plain_reranker
from rerank.stages import Job, Stages, load
from rerank.taggers import lemmatizer, segmenter, splitter, tagger
from rerank.taggers.tagset import with_tags
from rerank.treebanks.metrics import score_sentences
from rerank.treebanks.outputs import Document
from rerank.treebanks.sentence import Sentence, Treebank
from rerank.treebanks.trees import label_set

LIST_SIZE = 5
"""How many trees each parser adds to the merged list."""

_PRETRAINING_FOLDS = 3


class Options(NamedTuple):
    preset: str
    folds: int
    seed: int
    workers: int
    quiet: bool


def _size(treebanks: Sequence[Treebank]) -> int:
    return sum(treebank.size for treebank in treebanks)


def _costs(corpus: Corpus, options: Options) -> dict[str, float]:
    """Each stage's work, roughly in microseconds, for the estimate of the time left."""
    own, foreign = _size(corpus.train), _size(corpus.pretrain)
    parsers: float = sum(PARSERS[name].COST for name in PRESETS[options.preset])
    # The neural parser makes fewer passes over a large treebank.
    parsers *= min(1.0, (20_000 / own) ** 0.4)
    rounds = options.folds if options.preset != "fast" else 1
    return {
        "tokenizer": 100 * (own + foreign) + 2e7,
        "pretraining the tagger": 60 * foreign,
        "taggers": 600 * own * options.folds + 2e7,
        "tags": 50 * own,
        "taggers for the pretraining data": 200 * foreign,
        "tags for the pretraining data": 50 * foreign,
        "pretraining the parsers": 0.3 * parsers * foreign,
        "parsers": parsers * own * rounds + 5e7,
        "n-best lists": 300 * own,
        "reranker": 300 * own * rounds,
    }


class Run:
    def __init__(self, corpus: Corpus, options: Options) -> None:
        self._corpus, self._options = corpus, options
        self._meter = Meter(_costs(corpus, options), quiet=options.quiet)
        self._stages = Stages(options.workers, self._meter)
        self._parsers = PRESETS[options.preset]
        self._labels = label_set(corpus.train)
        self._tagged: dict[int, Sentence] = {}  # by the identity of the gold sentence
        for file in corpus.files:
            if file["words"]:
                self._meter.say(f"{file['role']}: {file['file']}, {file['words']:,} words")

    def _with_predicted_tags(self, treebanks: Sequence[Treebank]) -> list[Treebank]:
        return [t.having([self._tagged[id(s)] for s in t.sentences]) for t in with_trees(treebanks)]

    def _folds(
        self, train: list[Treebank], dev: Treebank, kept: list[Treebank], count: int
    ) -> list[Fold]:
        """The last fold, if there is dev data, trains on everything: it makes the final models."""
        folds = divide(train, count, kept) if count else []
        return folds + [Fold(train + kept, dev)] * bool(dev.sentences)

    def _jackknife_tags(
        self, names: tuple[str, str], folds: list[Fold], start: Path | None
    ) -> dict[str, Path]:
        seed = self._options.seed

        def trainer(treebanks: list[Treebank]) -> dict[str, Job]:
            if start is None and with_tags([t for t in treebanks if t.source]):
                tagging = Job(
                    jobs.pretrain_and_train_tagger, (treebanks, tagger.SETTINGS, seed), 3, True
                )
            else:
                tagging = Job(
                    tagger.train_tagger, (treebanks, tagger.SETTINGS, seed, start), 3, True
                )
            arguments = (treebanks, lemmatizer.SETTINGS, seed)
            return {"tagger": tagging, "lemmatizer": Job(lemmatizer.train_lemmatizer, arguments)}

        outcomes = jackknife(
            self._stages, names, folds, trainer, lambda *given: Job(jobs.predict_tags, given)
        )
        for _, held_out, prediction in outcomes:
            copies = jobs.with_predicted_tags(held_out.sentences, load(prediction))
            self._tagged.update(zip(map(id, held_out.sentences), copies))
        return outcomes[-1].models

    def _train_taggers(self) -> dict[str, Path]:
        """Also predicts tags for all sentences that the parsers will learn from."""
        train, dev, pretrain, *_ = self._corpus
        start = None
        if with_tags(pretrain):
            job = Job(
                tagger.train_tagger, (pretrain, tagger.SETTINGS, self._options.seed), reports=True
            )
            [start] = self._stages.run("pretraining the tagger", [job])
        folds = self._folds(train, dev, pretrain, self._options.folds)
        models = self._jackknife_tags(("taggers", "tags"), folds, start)
        if with_trees(pretrain):
            names = ("taggers for the pretraining data", "tags for the pretraining data")
            self._jackknife_tags(names, divide(pretrain, _PRETRAINING_FOLDS, train), None)
        return models

    def _train_parsers(self, count: int) -> list[Outcome]:
        train, pretrain = map(
            self._with_predicted_tags, (self._corpus.train, self._corpus.pretrain)
        )
        dev = self._corpus.dev.having([self._tagged[id(s)] for s in self._corpus.dev.sentences])
        shared = {
            "labels": list(dict.fromkeys(self._labels + label_set([*train, *pretrain]))),
            "own_labels": len(self._labels),
            "sources": 1 + max((treebank.source for treebank in pretrain), default=0),
        }
        starts: dict[str, Path] = {}

        def trainer(treebanks: list[Treebank]) -> dict[str, Job]:
            return {
                name: Job(
                    PARSERS[name].train,
                    (
                        treebanks,
                        PARSERS[name].SETTINGS | shared,
                        self._options.seed,
                        starts.get(name),
                    ),
                    PARSERS[name].COST * _size(treebanks),
                    reports=True,
                )
                for name in self._parsers
            }

        def predictor(models: dict[str, Path], held_out: Treebank) -> Job:
            return Job(jobs.predict_lists, (models, held_out, LIST_SIZE), held_out.size)

        if pretrain:
            paths = self._stages.run("pretraining the parsers", list(trainer(pretrain).values()))
            starts.update(zip(self._parsers, paths))
        folds = self._folds(train, dev, pretrain, count)
        return jackknife(self._stages, ("parsers", "n-best lists"), folds, trainer, predictor)

    def _reranker_settings(self, preset: str) -> Settings:
        sentences = [s for treebank in with_trees(self._corpus.train) for s in treebank.sentences]
        return candidates.SETTINGS | {
            "parsers": PRESETS[preset],
            "list_size": LIST_SIZE,
            "labels": self._labels,
            "unique_labels": unique_labels(sentences, self._labels),
        }

    def _train_rerankers(self, outcomes: list[Outcome]) -> dict[str, Path]:
        presets = list(PRESETS)[: list(PRESETS).index(self._options.preset) + 1]
        held_out = [outcome.held_out for outcome in outcomes]
        predictions = {fold: outcome.prediction for fold, outcome in enumerate(outcomes)}
        fitting = [
            Job(jobs.fit_reranker, (held_out, predictions, settings), reranks=True)
            if len(outcomes) > 1
            else Job(plain_reranker, (settings,), reranks=True)
            for settings in map(self._reranker_settings, presets)
        ]
        return {
            f"reranker_{p}": path for p, path in zip(presets, self._stages.run("reranker", fitting))
        }

    def _train_tokenizer(self) -> dict[str, Path]:
        treebanks, seed = self._corpus.train + self._corpus.pretrain, self._options.seed
        training = {
            "segmenter": Job(
                segmenter.train_segmenter, (treebanks, self._corpus.raw, segmenter.SETTINGS, seed)
            ),
            "splitter": Job(splitter.train_splitter, (treebanks, splitter.SETTINGS, seed)),
        }
        return dict(zip(training, self._stages.run("tokenizer", list(training.values()))))

    def write_model(self, folder: Path, language: str, licence: str | None) -> None:
        preset, folds, seed, *_ = self._options
        components = self._train_tokenizer() | self._train_taggers()
        outcomes = self._train_parsers(0 if preset == "fast" else folds)
        components |= outcomes[-1].models | self._train_rerankers(outcomes)
        manifest: storage.Manifest = {
            "rerank": version("rerank-parser"),
            "language": language,
            "licence": licence or self._corpus.licence,
            "data": self._corpus.files,
            "preset": preset,
            "folds": folds,
            "seed": seed,
            "hash": HASH,
            "dev": {},
            "labels": self._labels,
        }
        with storage.new_folder(folder, replace_model=True) as new:
            storage.write_model(new, manifest, components)
            gold = self._corpus.dev.sentences
            scores = score_sentences(gold, list(Model(new).annotate(gold)))
            names = ("UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS")
            manifest["dev"] = {name: round(scores[name].f1, 2) for name in names}
            storage.write_model(new, manifest, components)

    def write_folds(self, folder: Path) -> None:
        """For each fold, its held-out sentences with predicted tags, and their scored lists."""
        self._train_taggers()
        outcomes, labels = self._train_parsers(self._options.folds), np.array(self._labels, object)
        with storage.new_folder(folder, replace_model=False) as new:
            for number, (_, held_out, prediction) in enumerate(outcomes, 1):
                document = Document(held_out.sentences)
                for sentence, listed in zip(document, jobs.candidate_lists(load(prediction))):
                    sums = listed.scores.sum((1, 2))
                    sentence.nbest = alternatives(listed, sums, len(sums), self._parsers, labels)
                (new / f"fold{number}.conllu").write_bytes(document.to_conllu().encode())
                (new / f"fold{number}.jsonl").write_bytes(document.to_jsonl().encode())

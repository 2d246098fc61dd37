"""The stages before any parser: tokenizer, taggers and lemmatizer."""

from pathlib import Path

import numpy as np

from rerank.corpus import Corpus, with_trees
from rerank.features.parameters import Settings
from rerank.features.sources.describer import DICTIONARY
from rerank.jackknifing import Fold, divide
from rerank.stages import Job, Stages, load
from rerank.taggers import lemmatizer, segmenter, splitter
from rerank.taggers.tagger import TAGGERS, component
from rerank.taggers.tagset import with_tags
from rerank.training import jobs
from rerank.training.plan import Options, folds_with_dev, rehearsal, size, tuning
from rerank.treebanks.sentence import Sentence, Treebank

_PRETRAINING_FOLDS = 3


class Preprocessing:
    """For one corpus. `defaults` are each preset's taggers; its stages' names end with `suffix`."""

    def __init__(
        self,
        corpus: Corpus,
        options: Options,
        sources: dict[str, Path],
        defaults: dict[str, list[str]],
        suffix: str = "",
        *,
        lemmas: bool = True,
    ) -> None:
        self._corpus, self._options, self._sources = corpus, options, sources
        self._suffix, self._lemmas = suffix, lemmas
        self._parses = bool(with_trees(corpus.train))
        self.taggers = {
            preset: [options.tagger] if options.tagger else defaults[preset]
            for preset in options.presets
        }
        count = {"sources": 1 + max((treebank.source for treebank in corpus.pretrain), default=0)}
        names = dict.fromkeys(name for own in self.taggers.values() for name in own)
        self._settings = {name: TAGGERS[name].SETTINGS | count for name in names}
        # By preset, and by the identity of the gold sentence.
        self._tagged: dict[str, dict[int, Sentence]] = {preset: {} for preset in self.taggers}

    def costs(self) -> dict[str, float]:
        """Each stage's work, roughly in microseconds, for the estimate of the time left."""
        own, foreign = size(self._corpus.train), size(self._corpus.pretrain)
        tagging = sum(TAGGERS[name].COST for name in self._settings)
        rounds = self._options.folds if self._parses else 1
        costs = {
            "tokenizer": 100 * (own + foreign) + 2e7,
            "search for the taggers' settings": tagging
            * (own + 0.2 * foreign)
            * self._options.search,
            "pretraining the taggers": 0.2 * tagging * foreign,
            "taggers": (tagging + 300 * self._lemmas) * own * rounds + 2e7,
            "tags": 50 * own * self._parses,
            "taggers for the pretraining data": 200 * foreign * self._parses,
            "tags for the pretraining data": 50 * foreign * self._parses,
        }
        return {name + self._suffix: cost for name, cost in costs.items()}

    def train_tokenizer(self, stages: Stages, treebanks: list[Treebank]) -> dict[str, Path]:
        raw, seed = self._corpus.raw, self._options.seed
        training = {
            "segmenter": Job(segmenter.train_segmenter, (treebanks, raw, segmenter.SETTINGS, seed)),
            "splitter": Job(splitter.train_splitter, (treebanks, splitter.SETTINGS, seed)),
        }
        return stages.run_named("tokenizer" + self._suffix, training)

    def _from_scratch(self, name: str, treebanks: list[Treebank], settings: Settings) -> Job:
        arguments = (name, treebanks, settings, self._options.seed)
        return Job(jobs.pretrain_and_train_tagger, arguments, TAGGERS[name].COST, True)

    def _search(self, stages: Stages) -> None:
        """The defaults compete with the random settings, and win a tie."""
        train, dev, pretrain, *_ = self._corpus
        rng, trials = np.random.default_rng(self._options.seed), []
        for name, defaults in self._settings.items():
            trials.append((name, defaults))
            for _ in range(self._options.search):
                space = TAGGERS[name].SPACE.items()
                trials.append(
                    (name, defaults | {key: own[rng.integers(len(own))] for key, own in space})
                )
        scoring = [
            Job(
                jobs.try_tagger,
                (name, train + pretrain, settings, self._options.seed, dev),
                TAGGERS[name].COST,
                True,
            )
            for name, settings in trials
        ]
        paths = stages.run("search for the taggers' settings" + self._suffix, scoring)
        errors = [load(path).settings["errors"] for path in paths]
        for trial in np.argsort(errors, kind="stable")[::-1]:
            name, self._settings[name] = trials[trial]

    def _with_lemmatizer(
        self, named: dict[str, Job], treebanks: list[Treebank], drills: Treebank | None = None
    ) -> dict[str, Job]:
        dictionary = self._sources.get(DICTIONARY)
        arguments = (treebanks, lemmatizer.SETTINGS, self._options.seed, dictionary, drills)
        return named | (
            {"lemmatizer": Job(lemmatizer.train_lemmatizer, arguments, 100)} if self._lemmas else {}
        )

    def _predict(
        self,
        stages: Stages,
        suffix: str,
        folds: list[Fold],
        models: list[dict[str, Path]],
        taggers: dict[str, list[str]],
    ) -> None:
        """With each preset's taggers."""
        dictionary, predicting = self._sources.get(DICTIONARY), []
        for names in taggers.values():
            for fold, own in zip(folds, models):
                members = {name: own[component(name)] for name in names}
                arguments = (members, fold.held_out, own.get("lemmatizer"), dictionary)
                predicting.append(Job(jobs.predict_tags, arguments))
        paths, copies = iter(stages.run("tags" + suffix, predicting)), {}
        for preset in taggers:
            for (_, held_out), path in zip(folds, paths):
                if path not in copies:
                    copies[path] = jobs.with_predicted_tags(held_out.sentences, load(path))
                self._tagged[preset].update(zip(map(id, held_out.sentences), copies[path]))

    def _tag_pretraining_data(self, stages: Stages) -> None:
        """With the cheapest tagger."""
        train, _, pretrain, *_ = self._corpus
        folds, [name] = divide(pretrain, _PRETRAINING_FOLDS, train), self.taggers["fast"]
        training = [
            self._with_lemmatizer(
                {component(name): self._from_scratch(name, own, self._settings[name])}, own
            )
            for own, _ in folds
        ]
        models = stages.run_each("taggers for the pretraining data", training)
        self._predict(
            stages,
            " for the pretraining data",
            folds,
            models,
            dict.fromkeys(self.taggers, self.taggers["fast"]),
        )

    def train_taggers(self, stages: Stages, count: int = 0) -> list[dict[str, Path]]:
        """Each fold's. Also predicts tags for all sentences that the parsers will learn from.

        Without trees there are no folds, unless a `count` asks for them.
        """
        (train, dev, pretrain, *_), seed = self._corpus, self._options.seed
        if self._options.search:
            self._search(stages)

        def trainer(name: str, treebanks: list[Treebank], more: Settings) -> Job:
            arguments = (treebanks, self._settings[name] | more, seed, starts.get(name))
            return Job(TAGGERS[name].train, arguments, TAGGERS[name].COST, True)

        starts: dict[str, Path] = {}
        if with_tags(pretrain):
            pretraining = {name: trainer(name, pretrain, {}) for name in self._settings}
            starts = stages.run_named("pretraining the taggers", pretraining)
        folds = folds_with_dev(
            train, dev, rehearsal(pretrain, train), count or self._options.folds * self._parses
        )
        training = [
            self._with_lemmatizer(
                {component(name): trainer(name, own, {}) for name in self._settings}, own
            )
            for own, _ in folds
        ]
        if dev.sentences:  # the final lemmatizer remembers the words of all files
            training[-1] = self._with_lemmatizer(
                training[-1], train + pretrain, self._corpus.drills
            )
        if self._options.fine_tune and "bilstm" in self._settings:
            tuned = trainer("bilstm", folds[-1].training, tuning(self._sources))
            training[-1][component("bilstm")] = tuned._replace(cost=10 * tuned.cost)
        models = stages.run_each("taggers" + self._suffix, training)
        if self._parses:
            self._predict(stages, self._suffix, folds, models, self.taggers)
            if with_trees(pretrain):
                self._tag_pretraining_data(stages)
        return models

    def retagged(self, treebank: Treebank, preset: str) -> Treebank:
        """Sentences from `tagged`, with the tags of another preset."""
        own = self._tagged[self._options.preset]
        originals = {id(copy): original for original, copy in own.items()}
        return treebank.having([self._tagged[preset][originals[id(s)]] for s in treebank.sentences])

    def tagged(self) -> tuple[list[Treebank], Treebank, list[Treebank]]:
        """The train, dev and pretrain trees with their predicted tags."""
        copies = self._tagged[self._options.preset]

        def copy(treebank: Treebank) -> Treebank:
            return treebank.having([copies[id(s)] for s in treebank.sentences])

        train, dev, pretrain, *_ = self._corpus
        return [*map(copy, with_trees(train))], copy(dev), [*map(copy, with_trees(pretrain))]

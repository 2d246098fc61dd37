"""What the two halves of a run share: options, folds, and the stages before any parser."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rerank.corpus import Corpus, with_trees
from rerank.jackknifing import Fold, Outcome, divide, jackknife
from rerank.stages import Job, Stages, load
from rerank.taggers import lemmatizer, segmenter, splitter, tagger
from rerank.taggers.tagset import with_tags
from rerank.training import jobs
from rerank.treebanks.sentence import Sentence, Treebank

_PRETRAINING_FOLDS = 3


class Options(NamedTuple):
    preset: str
    folds: int
    seed: int
    workers: int
    quiet: bool
    grammars: int


def size(treebanks: Sequence[Treebank]) -> int:
    return sum(treebank.size for treebank in treebanks)


def folds_with_dev(
    train: list[Treebank], dev: Treebank, kept: list[Treebank], count: int
) -> list[Fold]:
    """The last fold, if there is dev data, trains on everything: it makes the final models."""
    folds = divide(train, count, kept) if count else []
    return folds + [Fold(train + kept, dev)] * bool(dev.sentences)


def neural_share(words: int) -> float:
    """A neural parser makes fewer passes over a large treebank."""
    return min(1.0, (20_000 / words) ** 0.4)


class Preprocessing:
    """The tokenizer and the taggers of one corpus. Its stages' names end with `suffix`."""

    def __init__(
        self, corpus: Corpus, options: Options, suffix: str = "", *, lemmas: bool = True
    ) -> None:
        self._corpus, self._options, self._suffix, self._lemmas = corpus, options, suffix, lemmas
        self._tagged: dict[int, Sentence] = {}  # by the identity of the gold sentence

    def costs(self) -> dict[str, float]:
        """Each stage's work, roughly in microseconds, for the estimate of the time left."""
        own, foreign = size(self._corpus.train), size(self._corpus.pretrain)
        costs = {
            "tokenizer": 100 * (own + foreign) + 2e7,
            "pretraining the tagger": 60 * foreign,
            "taggers": (300 + 300 * self._lemmas) * own * self._options.folds + 2e7,
            "tags": 50 * own,
            "taggers for the pretraining data": 200 * foreign,
            "tags for the pretraining data": 50 * foreign,
        }
        return {name + self._suffix: cost for name, cost in costs.items()}

    def train_tokenizer(self, stages: Stages, treebanks: list[Treebank]) -> dict[str, Path]:
        raw, seed = self._corpus.raw, self._options.seed
        training = {
            "segmenter": Job(segmenter.train_segmenter, (treebanks, raw, segmenter.SETTINGS, seed)),
            "splitter": Job(splitter.train_splitter, (treebanks, splitter.SETTINGS, seed)),
        }
        return dict(zip(training, stages.run("tokenizer" + self._suffix, list(training.values()))))

    def _jackknife_tags(
        self, stages: Stages, suffix: str, folds: list[Fold], start: Path | None
    ) -> list[Outcome]:
        seed = self._options.seed

        def trainer(treebanks: list[Treebank]) -> dict[str, Job]:
            arguments = (treebanks, tagger.SETTINGS, seed)
            if start is None and with_tags([t for t in treebanks if t.source]):
                named = {"tagger": Job(jobs.pretrain_and_train_tagger, arguments, 3, True)}
            else:
                named = {"tagger": Job(tagger.train_tagger, (*arguments, start), 3, True)}
            if self._lemmas:
                arguments = (treebanks, lemmatizer.SETTINGS, seed)
                named["lemmatizer"] = Job(lemmatizer.train_lemmatizer, arguments)
            return named

        names = ("taggers" + suffix, "tags" + suffix)
        outcomes = jackknife(
            stages, names, folds, trainer, lambda *given: Job(jobs.predict_tags, given)
        )
        for _, held_out, prediction in outcomes:
            copies = jobs.with_predicted_tags(held_out.sentences, load(prediction))
            self._tagged.update(zip(map(id, held_out.sentences), copies))
        return outcomes

    def train_taggers(self, stages: Stages) -> list[Outcome]:
        """Also predicts tags for all sentences that the parsers will learn from."""
        train, dev, pretrain, *_ = self._corpus
        start = None
        if with_tags(pretrain):
            arguments = (pretrain, tagger.SETTINGS, self._options.seed)
            job = Job(tagger.train_tagger, arguments, reports=True)
            [start] = stages.run("pretraining the tagger", [job])
        folds = folds_with_dev(train, dev, pretrain, self._options.folds)
        outcomes = self._jackknife_tags(stages, self._suffix, folds, start)
        if with_trees(pretrain):
            folds = divide(pretrain, _PRETRAINING_FOLDS, train)
            self._jackknife_tags(stages, " for the pretraining data", folds, None)
        return outcomes

    def tagged(self) -> tuple[list[Treebank], Treebank, list[Treebank]]:
        """The train, dev and pretrain trees with their predicted tags."""

        def copy(treebank: Treebank) -> Treebank:
            return treebank.having([self._tagged[id(s)] for s in treebank.sentences])

        train, dev, pretrain, *_ = self._corpus
        return [*map(copy, with_trees(train))], copy(dev), [*map(copy, with_trees(pretrain))]

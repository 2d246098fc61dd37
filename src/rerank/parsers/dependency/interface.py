"""What every dependency parser does: it proposes trees, and it scores any tree."""

from collections.abc import Sequence
from typing import ClassVar, Protocol

from rerank.features.parameters import Parameters, Settings
from rerank.kernels import Array
from rerank.treebanks.folds import Progress
from rerank.treebanks.sentence import Sentence, Treebank
from rerank.treebanks.trees import Trees


class Chart(Protocol):
    """A parser's work on a batch of sentences, which proposing and scoring share."""

    def nbest(self, count: int) -> list[Trees]:
        """For each sentence, from one to `count` distinct single-rooted trees, best first."""

    def score(self, candidates: Sequence[Trees]) -> list[Array]:
        """For each sentence, scores [tree, 2] of attachments and of labels. They add up."""


class Parser(Protocol):
    SETTINGS: ClassVar[Settings]
    COST: ClassVar[int]
    """Roughly the microseconds of training per word, to order jobs and to tell the time left."""

    def __init__(self, parameters: Parameters) -> None: ...

    def chart(self, sentences: Sequence[Sentence]) -> Chart:
        """Start on tagged and lemmatized sentences."""

    @staticmethod
    def train(
        treebanks: Sequence[Treebank],
        settings: Settings,
        seed: int,
        start: Parameters | None,
        progress: Progress,
    ) -> Parameters:
        """Learn from trees with predicted tags, going on from the pretrained `start`, if any.

        `settings["labels"]` lists the labels of all sources; the first `settings["own_labels"]`
        are those of source 0, and only they are ever proposed.
        """

"""Parsers from outside: a user's class, and another tool's finished output."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from rerank.errors import RerankError
from rerank.features.parameters import Parameters, Settings
from rerank.kernels import Array
from rerank.plugins import UserParser, registered
from rerank.treebanks.conllu import tree_fault
from rerank.treebanks.folds import Progress
from rerank.treebanks.sentence import Sentence, Treebank
from rerank.treebanks.trees import Trees, trees_of


class _UserChart:
    def __init__(self, parser: UserParser, sentences: Sequence[Sentence], settings: Settings):
        self._parser, self._sentences, self._name = parser, sentences, settings["name"]
        self._labels = settings["labels"][: settings["own_labels"]]

    def _trees(self, sentence: Sentence, count: int) -> Trees:
        listed = list(self._parser.nbest(sentence, count))[:count]
        sizes = {len(column) for tree in listed for column in tree}
        if sizes != {len(sentence)} or any(min(h) < 0 or tree_fault(list(h)) for h, _ in listed):
            raise RerankError(f"the parser {self._name} gave no tree for {sentence.text[:60]!r}")
        return trees_of(listed, self._labels)

    def nbest(self, count: int) -> list[Trees]:
        return [self._trees(sentence, count) for sentence in self._sentences]

    def score(self, candidates: Sequence[Trees]) -> list[Array]:
        names, result = np.array(self._labels, object), []
        for sentence, (heads, labels) in zip(self._sentences, candidates):
            trees = zip(heads[:, 1:].tolist(), names[labels[:, 1:]].tolist())
            scores = np.array([self._parser.score(sentence, *tree) for tree in trees], float)
            if not np.isfinite(scores).all():
                raise RerankError(f"the parser {self._name} gave a score that is not finite")
            result.append(np.column_stack([scores, np.zeros_like(scores)]))
        return result


class PluginParser:
    """The settings have the `name` under which the user's class is registered."""

    COST: ClassVar[int] = 500
    SETTINGS: ClassVar[Settings] = {}

    def __init__(self, parameters: Parameters) -> None:
        self._settings = parameters.settings
        self._parser = registered("parser", self._settings["name"])(self._settings["state"])

    def chart(self, sentences: Sequence[Sentence]) -> _UserChart:
        return _UserChart(self._parser, sentences, self._settings)

    @staticmethod
    def train(
        treebanks: Sequence[Treebank],
        settings: Settings,
        seed: int,
        start: Parameters | None,
        progress: Progress,
    ) -> Parameters:
        """It sees only the trees whose conventions the output follows."""
        own = [sentence for t in treebanks if not t.source for sentence in t.sentences]
        state = registered("parser", settings["name"]).train(own) if own else None
        return Parameters(settings | {"state": state}, {})


class ListChart:
    """Given n-best lists. A tree scores `weight` for each head, and label, of a list's first."""

    def __init__(self, lists: Sequence[Trees], weight: float) -> None:
        self._lists, self._weight = lists, weight

    def nbest(self, count: int) -> list[Trees]:
        return [own.first(count) for own in self._lists]

    def score(self, candidates: Sequence[Trees]) -> list[Array]:
        return [self._weight * agreement(*pair)[:, :2] for pair in zip(candidates, self._lists)]


def agreement(trees: Trees, listed: Trees) -> Array:
    """[tree, 3]: the heads and the whole arcs that it shares with the first listed tree, and the
    mean of the arcs that it shares with the others."""
    attached = trees.heads[:, None, 1:] == listed.heads[:, 1:]
    same = (attached & (trees.labels[:, None, 1:] == listed.labels[:, 1:])).sum(2)
    others = same[:, 1:].sum(1) / max(len(listed.heads) - 1, 1)
    return np.column_stack([attached[:, 0].sum(1), same[:, 0], others])

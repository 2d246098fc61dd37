"""The morphological taggers: what each does, and tagging with one or several."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Protocol

import numpy as np

from rerank.features.parameters import Parameters, Settings
from rerank.features.spelling import MORPHOLOGY, morphology_table
from rerank.taggers.beliefs import Beliefs, choose, pool
from rerank.taggers.bilstm import BilstmTagger
from rerank.taggers.crf_tagger import CrfTagger
from rerank.taggers.hybrid import HybridTagger
from rerank.taggers.tagset import written
from rerank.treebanks.folds import Progress
from rerank.treebanks.sentence import BLANK, Sentence, Tag, Treebank, words_of

_ALTERNATIVES = 4
_LEAST_PROBABILITY = 0.01
_FLOOR = 0.002


class Method(Protocol):
    SETTINGS: ClassVar[Settings]
    SPACE: ClassVar[dict[str, list]]
    """The values that a search may try."""
    COST: ClassVar[int]
    """Roughly the microseconds of training per word."""

    def __init__(self, parameters: Parameters) -> None: ...

    def beliefs(self, sentences: Sequence[Sentence]) -> Beliefs:
        """For bare, described sentences, as indices into the settings' `tags`."""

    @staticmethod
    def train(
        treebanks: Sequence[Treebank],
        settings: Settings,
        seed: int,
        start: Parameters | None,
        progress: Progress,
    ) -> Parameters:
        """Learn from described sentences, going on from the pretrained `start`, if any."""


TAGGERS: dict[str, type[Method]] = {
    "crf": CrfTagger,
    "bilstm": BilstmTagger,
    "hybrid": HybridTagger,
}


def component(tagger: str) -> str:
    return "tagger" if tagger == "crf" else f"tagger_{tagger}"


class Tagger:
    """Pools taggers that learned from the same treebanks, each with its settings' `weight`."""

    def __init__(self, members: dict[str, Parameters]) -> None:
        self._members = [TAGGERS[name](parameters) for name, parameters in members.items()]
        self._weights = [settings.get("weight", 1) for settings, _ in members.values()]
        tags = [Tag(*tag) for tag in next(iter(members.values())).settings["tags"]]
        self._tags = [written(tag) for tag in tags]
        columns = [MORPHOLOGY.index(name) for name in ("upos", "morph", "tag")]
        self._columns = np.ascontiguousarray(morphology_table(tags)[:, columns])

    def tag(self, sentences: Sequence[Sentence]) -> None:
        """Fill in UPOS, XPOS, FEATS and the alternatives to them, which must be blank."""
        pooled = pool(
            [member.beliefs(sentences) for member in self._members], self._weights, _FLOOR
        )
        indices, probabilities = choose(pooled, self._columns, _ALTERNATIVES)
        listed = probabilities >= _LEAST_PROBABILITY
        tags = map(self._tags.__getitem__, indices[listed].tolist())
        pairs, start = tuple(zip(tags, probabilities[listed].tolist())), 0
        ends = listed.sum(1).cumsum().tolist()
        for word, best, end in zip(words_of(sentences), indices[:, 0].tolist(), ends):
            word.upos, word.xpos, word.feats = self._tags[best]
            word.tags, start = pairs[start:end], end


def _adopt_tags(sentence: Sentence, given: Sentence) -> None:
    """Show the parsers the given tags, and predicted ones in columns that the sentence lacks."""
    has = [any(word.tag[column] != BLANK for word in given.words) for column in range(3)]
    for word, own in zip(sentence.words, given.words):
        if own.upos != BLANK:
            tag = Tag(*(a if known else b for a, b, known in zip(own.tag, word.tag, has)))
            word.upos, word.xpos, word.feats = tag
            word.tags = ((tag, 1.0),)


class Taggers:
    """Those of a model. `read` gives a component, and `presets` has the names of each preset's."""

    def __init__(self, read: Callable[[str], Parameters], presets: dict[str, list[str]]) -> None:
        self._read, self._presets = read, presets
        self._loaded: dict[tuple[str, ...], Tagger] = {}

    def tag(self, sentences: Sequence[Sentence], preset: str, kept: Sequence[Sentence]) -> None:
        """The tags of the `kept` sentences, if there are any, overrule the predicted ones."""
        names = tuple(self._presets.get(preset, ["crf"]))
        if names not in self._loaded:
            self._loaded[names] = Tagger({name: self._read(component(name)) for name in names})
        self._loaded[names].tag(sentences)
        for sentence, own in zip(sentences, kept):
            _adopt_tags(sentence, own)

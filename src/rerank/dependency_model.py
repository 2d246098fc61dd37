"""The dependency half of a model: from words to tags, lemmas and reranked trees."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from rerank import merging
from rerank.correction import Corrector
from rerank.features.parameters import Parameters
from rerank.features.sources.describer import Describer
from rerank.kernels import Array
from rerank.parsers.dependency.interface import Chart, Parser
from rerank.parsers.dependency.registry import PARSERS
from rerank.phrase_model import PhraseModel
from rerank.reranker import Reranker, ranked
from rerank.storage import Manifest
from rerank.taggers.lemmatizer import Lemmatizer
from rerank.taggers.tagger import Taggers
from rerank.treebanks.phrase_tree import PhraseTree
from rerank.treebanks.projection import derived_tree
from rerank.treebanks.sentence import BLANK, Alternative, Sentence, words_of
from rerank.treebanks.trees import Candidates

_SPARE = 5


def alternatives(
    candidates: Candidates, scores: Array, count: int, parsers: list[str], labels: Array
) -> list[Alternative]:
    return [
        Alternative(
            rank,
            probability,
            candidates.heads[tree, 1:].tolist(),
            labels[candidates.labels[tree, 1:]].tolist(),
            dict(zip(parsers, candidates.scores[tree].sum(1).tolist())),
        )
        for rank, tree, probability in ranked(scores, count)
    ]


def derived_trees(sentence: Sentence) -> list[PhraseTree]:
    """Of dependency trees that lifting makes alike, the first stands for all."""
    trees: dict[str, PhraseTree] = {}
    for own in sentence.nbest:
        tree = derived_tree(sentence.words, own.heads, own.deprels)
        tree.rank, tree.probability, tree.scores = len(trees) + 1, own.probability, own.scores
        trees.setdefault(str(tree), tree)
    return list(trees.values())


class DependencyModel:
    """`read` gives a component. Sentences come described, and presets are ones that it serves."""

    def __init__(
        self,
        read: Callable[[str], Parameters],
        manifest: Manifest,
        describer: Describer,
        phrase_model: PhraseModel | None,
    ) -> None:
        self._read, self._components = read, manifest["components"]
        self._describer, self._phrase_model = describer, phrase_model
        self.labels: list[str] = manifest["labels"]
        self._taggers = Taggers(read, manifest["taggers"])
        self._parsers: dict[str, Parser] = {}
        self._rerankers: dict[str, Reranker] = {}
        self._correctors: dict[str, Corrector] = {}

    @cached_property
    def _lemmatizer(self) -> Lemmatizer:
        return Lemmatizer(self._read("lemmatizer"), self._describer.dictionary)

    def reranker(self, preset: str) -> Reranker:
        if preset not in self._rerankers:
            self._rerankers[preset] = Reranker(self._read(f"reranker_{preset}"))
        return self._rerankers[preset]

    def charts(self, tagged: Sequence[Sentence], reranker: Reranker) -> list[Chart]:
        for name in reranker.parsers:
            if name not in self._parsers:
                self._parsers[name] = PARSERS[name](self._read(name))
        return [self._parsers[name].chart(tagged) for name in reranker.parsers]

    def tagged(
        self, given: Sequence[Sentence], preset: str, keep_tags: bool = False
    ) -> list[Sentence]:
        """Copies, with tags and lemmas and no other annotation."""
        sentences = [sentence.bare() for sentence in given]
        self._taggers.tag(sentences, preset, given if keep_tags else ())
        self._lemmatizer.lemmatize(words_of(sentences))
        if keep_tags:
            for word, own_word in zip(words_of(sentences), words_of(given)):
                word.lemma = word.lemma if own_word.lemma == BLANK else own_word.lemma
        return sentences

    def rank(
        self, tagged: Sequence[Sentence], lists: Sequence[Candidates], reranker: Reranker
    ) -> list[Array]:
        """The reranker's scores. It may want to see the sentences' real phrase structure."""
        if reranker.settings.get("real_paths") and self._phrase_model:
            trees = self._phrase_model.product_trees(tagged)
            tagged = [replace(sentence, trees=[tree]) for sentence, tree in zip(tagged, trees)]
        return reranker.scores(tagged, lists)

    def _add_trees(self, sentences: list[Sentence], reranker: Reranker, nbest: int) -> None:
        charts = self.charts(sentences, reranker)
        lists = merging.merge(charts, reranker.list_size)
        sizes = [len(candidates.heads) for candidates in lists]
        if nbest > reranker.list_size:
            lists = list(map(merging.extend, lists, merging.merge(charts, nbest + _SPARE)))
        labels = np.array(self.labels, object)
        for sentence, candidates, scores, size in zip(
            sentences, lists, self.rank(sentences, lists, reranker), sizes
        ):
            # Asking for more trees must not change the best one.
            scores[scores > scores[:size].max()] = -np.inf
            sentence.nbest = alternatives(candidates, scores, nbest, reranker.parsers, labels)
            best = sentence.nbest[0]
            for word, head, deprel in zip(sentence.words, best.heads, best.deprels):
                word.head, word.deprel = head, deprel

    def _correct_tags(self, parsed: list[Sentence], preset: str, keep_tags: bool) -> None:
        name = f"corrector_{preset}"
        if name in self._components and not keep_tags:
            if name not in self._correctors:
                self._correctors[name] = Corrector(self._read(name))
            self._lemmatizer.lemmatize(self._correctors[name].correct(parsed))

    def parse(
        self, given: Sequence[Sentence], preset: str, nbest: int, keep_tags: bool
    ) -> list[Sentence]:
        """An `nbest` of 0 only tags."""
        batch = self.tagged(given, preset, keep_tags)
        if nbest:
            self._add_trees(batch, self.reranker(preset), nbest)
            self._correct_tags(batch, preset, keep_tags)
        for sentence, own in zip(batch, given):
            for word, own_word in zip(sentence.words, own.words if keep_tags else ()):
                if own_word.upos != BLANK:
                    word.upos, word.xpos, word.feats = own_word.tag
                    word.tags = ((word.tag, 1.0),)
        return batch

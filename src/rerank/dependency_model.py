"""The dependency half of a model: from words to tags, lemmas and reranked trees."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from rerank import merging
from rerank.confidence import Parse, add_confidence
from rerank.correction import Corrector
from rerank.features.parameters import Parameters
from rerank.features.sources.describer import Describer
from rerank.kernels import Array
from rerank.neural.inputs import like_lengths
from rerank.parsers.dependency.constraints import ConstrainedChart, SafeChart, constraint_of
from rerank.parsers.dependency.interface import Chart, Parser
from rerank.parsers.dependency.neural import NeuralChart
from rerank.parsers.dependency.registry import parser_class
from rerank.phrase_model import PhraseModel
from rerank.reranker import Reranker, ranked
from rerank.storage import Manifest
from rerank.taggers.lemmatizer import Lemmatizer
from rerank.taggers.tagger import Taggers
from rerank.treebanks.phrase_tree import PhraseTree
from rerank.treebanks.projection import derived_tree
from rerank.treebanks.sentence import BLANK, Alternative, Sentence, with_misc, words_of
from rerank.treebanks.trees import Candidates, Trees

_SPARE = 5


class Request(NamedTuple):
    preset: str
    nbest: int = 1
    """0 only tags."""
    keep_tags: bool = False
    keep_arcs: bool = False
    confidence: bool = False


def parses_of(
    sentences: Sequence[Sentence],
    lists: Sequence[Candidates],
    scores: Sequence[Array],
    neural: NeuralChart,
) -> list[Parse]:
    best = [Trees(*own.select(s.argmax(0, keepdims=True))[:2]) for own, s in zip(lists, scores)]
    return list(map(Parse, sentences, lists, scores, (own[0] for own in neural.word_scores(best))))


def _hold_arcs(parsed: Sentence, given: Sentence) -> None:
    """Give back the labels that the model lacks. What was given in full is certain."""
    for word, own in zip(parsed, given):
        if own.deprel != BLANK:
            word.deprel = own.deprel
            for tree in parsed.nbest:
                tree.deprels[word.id - 1] = own.deprel
            if own.head is not None and word.arc_probability is not None:
                word.arc_probability = 1.0
    if parsed.confidence is not None and any(word.head is not None for word in given):
        parsed.confidence = prod(word.arc_probability or 0 for word in parsed)


def _write_confidence(sentence: Sentence) -> None:
    for word in sentence:
        arc, tag = (f"{own:.3f}" for own in (word.arc_probability, word.tag_probability))
        word.misc = with_misc(word.misc, ArcProb=arc, TagProb=tag)


def _forget_confidence(sentence: Sentence) -> None:
    """That of the input was about another analysis."""
    for word in sentence.words:
        if "Prob=" in word.misc:
            word.misc = with_misc(word.misc, ArcProb=None, TagProb=None)
            sentence.comments = [c for c in sentence.comments if not c.startswith("# confidence =")]


def alternatives(
    candidates: Candidates, scores: Array, count: int, parsers: list[str], labels: Array
) -> list[Alternative]:
    heads, deprels = candidates.heads[:, 1:], candidates.labels[:, 1:]
    return [
        Alternative(
            rank,
            probability,
            heads[tree].tolist(),
            labels[deprels[tree]].tolist(),
            dict(zip(parsers, map(sum, candidates.scores[tree].tolist()))),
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
        self._confidence = cache(lambda preset: read(f"confidence_{preset}"))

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
                self._parsers[name] = parser_class(name)(self._read(name))
        return [self._parsers[name].chart(tagged) for name in reranker.parsers]

    def tagged(
        self, given: Sequence[Sentence], preset: str, keep_tags: bool = False
    ) -> list[Sentence]:
        """Copies, with tags and lemmas and no other annotation."""
        sentences = [sentence.bare() for sentence in given]
        for sentence in sentences:
            _forget_confidence(sentence)
        self._taggers.tag(sentences, preset, given if keep_tags else ())
        self._lemmatizer.lemmatize(words_of(sentences))
        if keep_tags:
            for word, own_word in zip(words_of(sentences), words_of(given)):
                word.lemma = word.lemma if own_word.lemma == BLANK else own_word.lemma
        return sentences

    def with_paths(self, tagged: Sequence[Sentence], reranker: Reranker) -> Sequence[Sentence]:
        """The reranker may want to see the sentences' real phrase structure."""
        if not (reranker.settings.get("real_paths") and self._phrase_model):
            return tagged
        trees = self._phrase_model.product_trees(tagged)
        return [replace(sentence, trees=[tree]) for sentence, tree in zip(tagged, trees)]

    def rank(
        self, tagged: Sequence[Sentence], lists: Sequence[Candidates], reranker: Reranker
    ) -> list[Array]:
        return reranker.scores(self.with_paths(tagged, reranker), lists)

    @staticmethod
    def neural(charts: Sequence[Chart]) -> NeuralChart:
        assert isinstance(charts[0], NeuralChart)
        return charts[0]

    def _constrained(
        self, charts: list[Chart], given: Sequence[Sentence], count: int
    ) -> list[Chart]:
        constraints = [constraint_of(sentence, self.labels) for sentence in given]
        safe = self.neural(charts).nbest(count, constraints)
        others = (ConstrainedChart(chart, constraints, safe) for chart in charts[1:])
        return [SafeChart(charts[0], constraints, safe), *others]

    def choose(
        self,
        sentences: Sequence[Sentence],
        lists: Sequence[Candidates],
        scores: Sequence[Array],
        reranker: Reranker,
        nbest: int,
    ) -> None:
        """Give the sentences the best trees of their lists."""
        labels = np.array(self.labels, object)
        for sentence, candidates, own in zip(sentences, lists, scores):
            sentence.nbest = alternatives(candidates, own, nbest, reranker.parsers, labels)
            best = sentence.nbest[0]
            for word, head, deprel in zip(sentence.words, best.heads, best.deprels):
                word.head, word.deprel = head, deprel

    def add_trees(
        self, tagged: list[Sentence], given: Sequence[Sentence], request: Request
    ) -> tuple[list[Chart], list[Parse]]:
        """Returns the parsers' charts and, for `confidence`, what each tree was chosen from."""
        reranker, nbest = self.reranker(request.preset), request.nbest
        charts = listing = self.charts(tagged, reranker)
        size = reranker.list_size
        more = nbest + _SPARE if nbest > size else 0
        if request.keep_arcs:
            listing = self._constrained(charts, given, more or size)
        lists = merging.merge(listing, size)
        sizes = [len(candidates.heads) for candidates in lists]
        if more:
            lists = list(map(merging.extend, lists, merging.merge(listing, more)))
        scores = self.rank(tagged, lists, reranker)
        for own, usual in zip(scores, sizes if more else ()):
            # Asking for more trees must not change the best one.
            own[own > own[:usual].max()] = -np.inf
        self.choose(tagged, lists, scores, reranker, nbest)
        if not request.confidence:
            return charts, []
        lists = [own.select(np.arange(size)) for own, size in zip(lists, sizes)]
        scores = [own[:size] for own, size in zip(scores, sizes)]
        return charts, parses_of(tagged, lists, scores, self.neural(charts))

    def settle_tags(
        self, parsed: list[Sentence], given: Sequence[Sentence], preset: str, keep_tags: bool
    ) -> None:
        """Put back the given tags, or else let the trees correct the predicted ones."""
        name = f"corrector_{preset}"
        if keep_tags:
            for word, own in zip(words_of(parsed), words_of(given)):
                if own.upos != BLANK:
                    word.upos, word.xpos, word.feats = own.tag
                    word.tags = ((word.tag, 1.0),)
        elif name in self._components and parsed[0].nbest:
            if name not in self._correctors:
                self._correctors[name] = Corrector(self._read(name))
            self._lemmatizer.lemmatize(self._correctors[name].correct(parsed))

    def add_confidence(self, parses: Sequence[Parse], preset: str) -> None:
        for parse in parses:
            add_confidence(parse, self._confidence(preset))

    def parse(self, given: Sequence[Sentence], request: Request) -> list[Sentence]:
        preset, nbest, keep_tags, keep_arcs, confidence = request
        batch = self.tagged(given, preset, keep_tags)
        parses: list[Parse] = []
        # Few sentences at a time keep their charts in the processor's cache.
        for group in like_lengths(batch) if nbest else ():
            tagged, own = ([sentences[s] for s in group] for sentences in (batch, given))
            parses += self.add_trees(tagged, own, request)[1]
        self.settle_tags(batch, given, preset, keep_tags)
        self.add_confidence(parses, preset)
        for sentence, original in zip(batch, given):
            if keep_arcs:
                _hold_arcs(sentence, original)
            if confidence:
                for word, own_word in zip(sentence, original if keep_tags else ()):
                    word.tag_probability = word.tag_probability if own_word.upos == BLANK else 1.0
                _write_confidence(sentence)
        return batch

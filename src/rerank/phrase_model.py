"""The phrase-structure half of a model: from words to reranked trees with function tags."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from rerank.features.parameters import Parameters
from rerank.kernels import Array
from rerank.neural.inputs import like_lengths
from rerank.parsers.constituency.functions import FunctionTagger
from rerank.parsers.constituency.grammars import GrammarChart, Grammars
from rerank.parsers.constituency.spans import SpanChart, SpanParser
from rerank.phrase_merging import PARSERS, merge_phrases
from rerank.reranker import Reranker, ranked
from rerank.taggers.tagger import Taggers
from rerank.treebanks.brackets import phrases_of
from rerank.treebanks.phrase_tree import PhraseTree, join_tag
from rerank.treebanks.ptb import with_leaves
from rerank.treebanks.sentence import BLANK, Sentence, Tag, Word

PREFIX = "phrase_"
"""Starts the names of this half's components."""

_FEWEST_RANKED = 5


def plain_trees(
    sentence: Sentence, brackets: Array, chains: Sequence[Sequence[str]]
) -> list[PhraseTree]:
    """With the tagger's tags and no function tags."""
    words, tags = [w.form for w in sentence], [join_tag(w.upos, "", w.feats) for w in sentence]
    return [
        PhraseTree(words, tags, phrases_of((start, end, chains[c]) for start, end, c in tree))
        for tree in brackets.tolist()
    ]


def shown_words(tagged: Sentence, given: Sentence) -> list[Word]:
    """The given forms, with a treebank's own tags where CoNLL-U has such: in XPOS."""
    return [
        replace(
            word,
            form=own.form,
            upos=BLANK,
            xpos=word.upos,
            tags=tuple([(Tag(BLANK, tag.upos, tag.feats), chance) for tag, chance in word.tags]),
        )
        for word, own in zip(tagged.words, given.words)
    ]


def as_tagged(shown: Sentence) -> Sentence:
    """The inverse of `shown_words`."""
    words = [
        Word(
            w.id,
            w.form,
            BLANK,
            w.xpos,
            BLANK,
            w.feats,
            tags=tuple([(_unshown(t), p) for t, p in w.tags]),
        )
        for w in shown.words
    ]
    return with_leaves(replace(shown, words=words))


@lru_cache(maxsize=100_000)
def _unshown(tag: Tag) -> Tag:
    return Tag(tag.xpos, BLANK, tag.feats)


def _features(word: Word, category: str) -> str:
    """Of the likeliest tag with this category."""
    if category == word.upos:
        return word.feats
    return next((tag.feats for tag, _ in word.tags if tag.upos == category), BLANK)


class PhraseModel:
    """`read` gives a component by its name without `PREFIX`; `taggers` has each preset's."""

    def __init__(self, read: Callable[[str], Parameters], taggers: dict[str, list[str]]) -> None:
        self.read, self._taggers = read, Taggers(read, taggers)

    @cached_property
    def grammars(self) -> Grammars:
        return Grammars(self.read("grammars"))

    @cached_property
    def spans(self) -> SpanParser:
        return SpanParser(self.read("spans"))

    @cached_property
    def reranker(self) -> Reranker:
        return Reranker(self.read("reranker"))

    @cached_property
    def _functions(self) -> FunctionTagger:
        return FunctionTagger(self.spans.parameters.settings)

    def tagged(
        self, given: Sequence[Sentence], preset: str, keep_tags: bool = False
    ) -> list[Sentence]:
        """Copies of described sentences, with tags, and with their words spelt as leaves."""
        sentences = [with_leaves(sentence.bare()) for sentence in given]
        self._taggers.tag(sentences, preset, given if keep_tags else ())
        return sentences

    def product_trees(self, given: Sequence[Sentence]) -> list[PhraseTree]:
        """The grammars' own best trees."""
        tagged, chains = self.tagged(given, "fast"), self.grammars.settings["chains"]
        lists = self.grammars.chart(tagged).nbest(1)
        return [plain_trees(sentence, best, chains)[0] for sentence, best in zip(tagged, lists)]

    def _lists(
        self,
        tagged: list[Sentence],
        grammars: GrammarChart,
        spans: SpanChart,
        whole: bool,
        nbest: int,
    ) -> list[tuple[Array, Array, Array]]:
        """Each sentence's brackets, their ranking scores, and the scores [tree, parser]."""
        if not whole:
            return [(b, s, s[:, None]) for b, s in grammars.max_rule(max(nbest, _FEWEST_RANKED))]
        sizes = self.reranker.list_size
        lists = merge_phrases(grammars, spans, sizes, nbest + sizes["product"] if nbest > 1 else 0)
        result = []
        for listed, scores in zip(lists, self.reranker.scores(tagged, lists)):
            # Asking for more trees must not change the best one.
            scores[scores > scores[listed.usual].max()] = -np.inf
            result.append((listed.brackets, scores, listed.scores.sum(2)))
        return result

    def choose(
        self,
        given: Sequence[Sentence],
        tagged: Sequence[Sentence],
        charts: tuple[GrammarChart, SpanChart],
        lists: Sequence[tuple[Array, Array, Array]],
        nbest: int,
        keep_tags: bool,
    ) -> None:
        """Give the `tagged` sentences the best trees of `_lists`, with tags and function tags."""
        (grammars, spans), orders = charts, [ranked(scores, nbest) for _, scores, _ in lists]
        chosen = [own[0][[tree for _, tree, _ in order]] for own, order in zip(lists, orders)]
        for s, (sentence, (table, rows)) in enumerate(zip(tagged, spans.class_scores(chosen))):
            forms = [word.form for word in given[s]]
            for brackets, own, (rank, tree, probability) in zip(chosen[s], rows, orders[s]):
                categories = [w.upos for w in sentence] if keep_tags else grammars.tags(s, brackets)
                phrases, functions = self._functions.label(brackets, categories, table, own)
                tags = list(
                    map(join_tag, categories, functions, map(_features, sentence, categories))
                )
                scores = dict(zip(PARSERS, lists[s][2][tree].tolist()))
                sentence.trees.append(PhraseTree(forms, tags, phrases, rank, probability, scores))

    @staticmethod
    def shown(tagged: Sequence[Sentence], given: Sequence[Sentence]) -> list[Sentence]:
        return [replace(s, words=shown_words(s, own)) for s, own in zip(tagged, given)]

    def parse(
        self, given: Sequence[Sentence], preset: str, nbest: int, keep_tags: bool
    ) -> list[Sentence]:
        """An `nbest` of 0 only tags."""
        tagged, whole = self.tagged(given, preset, keep_tags), preset != "fast"
        for group in like_lengths(tagged) if nbest else ():
            own, originals = ([sentences[s] for s in group] for sentences in (tagged, given))
            charts = self.grammars.chart(own, None if whole else 1), self.spans.chart(own)
            lists = self._lists(own, *charts, whole, nbest)
            self.choose(originals, own, charts, lists, nbest, keep_tags)
        return self.shown(tagged, given)

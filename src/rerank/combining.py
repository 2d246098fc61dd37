"""Reranking over other tools' parses together with our own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rerank import maxent, merging
from rerank.errors import RerankError
from rerank.kernels import Array
from rerank.model import Model
from rerank.parsers.dependency.guests import ListChart, agreement
from rerank.phrase_merging import merge_phrases
from rerank.reranker import List, gains_of
from rerank.streaming import with_identity
from rerank.treebanks.brackets import bracket_errors, known_brackets
from rerank.treebanks.nbest_files import Listed
from rerank.treebanks.sentence import Sentence, batches, universal
from rerank.treebanks.trees import Candidates, Trees, annotated_trees

_MOST_TRUST, _LEAST_TRUST, _LEEWAY = 0.25, 0.05, 0.2
_PENALTY = 1.0
_PARSER_SCALE = 3.0  # roughly the parsers' summed scores over the reranker's
_PHRASES = 10

Row = Sequence[Listed]
"""A sentence's list from each source."""


class _Batch(NamedTuple):
    lists: list[List]
    features: list[Array]  # [tree, column]: our reranker's score, then three for each source
    finish: Callable[[list[Array], int], list[Sentence]]  # from scores and the trees to keep


def _words(row: Row) -> Sentence:
    return next(listed[0] for listed in row if listed[0].words)


def _with_stand_ins(sentence: Sentence, labels: Sequence[str]) -> Sentence:
    """With the nearest of `labels` for each relation."""
    numbers = annotated_trees([sentence], labels).labels[0, 1:].tolist()
    return replace(
        sentence, words=[replace(w, deprel=labels[n]) for w, n in zip(sentence, numbers)]
    )


def _restore_labels(sentence: Sentence, sources: Row, labels: Sequence[str]) -> None:
    """A relation that the model lacks was ranked as a stand-in, and gets its name back."""
    known = set(map(universal, labels))
    for first, *_ in sources:
        if all(universal(word.deprel) in known or not word.head for word in first):
            continue
        for word, own, ranked in zip(sentence, first, _with_stand_ins(first, labels)):
            is_foreign = word.head and universal(own.deprel) not in known
            if is_foreign and (word.head, word.deprel) == (ranked.head, ranked.deprel):
                word.deprel = sentence.nbest[0].deprels[word.id - 1] = own.deprel


class Combiner:
    """`weights` are those of a `_Batch`'s columns."""

    def __init__(self, model: Model, rows: Sequence[Row], preset: str | None, keep_tags: bool):
        self._model, self._preset, self._keep_tags = model, model.preset(preset), keep_tags
        self._phrases = bool(_words(rows[0]).trees)
        if self._phrases and (not model.phrase_model or self._preset == "fast"):
            raise RerankError(
                f"{model.folder}: trees in brackets need --trees and --preset balanced"
            )
        if not self._phrases:
            model.require_dependencies()
        self.weights = self._rule(rows)

    @staticmethod
    def trusts(weights: Array) -> Array:
        """What agreeing with each source on an arc or a phrase is worth, in our own log odds."""
        return weights[1:].reshape(-1, 3)[:, :2].sum(1).clip(0) / max(weights[0], 0.02)

    def _dependencies(self, given: list[Sentence], rows: Sequence[Row], weights: Array) -> _Batch:
        half, preset, labels = self._model.dependency_model, self._preset, self._model.labels
        tagged, reranker = half.tagged(given, preset, self._keep_tags), half.reranker(preset)
        sources = [[annotated_trees(listed, labels) for listed in own] for own in zip(*rows)]
        trusts = self.trusts(weights) / 2
        guests = [ListChart(own, _PARSER_SCALE * trust) for own, trust in zip(sources, trusts)]
        charts = half.charts(tagged, reranker)
        lists = [
            Candidates(*own[:2], *(array[:, : len(charts)].copy() for array in own[2:]))
            for own in merging.merge([*charts, *guests], reranker.list_size)
        ]
        features = [
            np.column_stack([scores, *(agreement(Trees(*own[:2]), listed) for listed in theirs)])
            for own, scores, *theirs in zip(lists, half.rank(tagged, lists, reranker), *sources)
        ]

        def finish(scores: list[Array], nbest: int) -> list[Sentence]:
            half.choose(tagged, lists, scores, reranker, nbest)
            half.settle_tags(tagged, given, preset, self._keep_tags)
            for sentence, row in zip(tagged, rows):
                _restore_labels(sentence, row, labels)
            return tagged

        return _Batch(lists, features, finish)

    def _brackets(self, given: list[Sentence], rows: Sequence[Row], _: Array) -> _Batch:
        half = self._model.phrase_model
        assert half
        tagged, chains = (
            half.tagged(given, self._preset, self._keep_tags),
            half.grammars.settings["chains"],
        )
        grammars, spans = half.grammars.chart(tagged), half.spans.chart(tagged)
        trees = [[[s.trees[0] for s in own[:_PHRASES] if s.words] for own in row] for row in rows]
        guests = [known_brackets(list(chain(*own)), chains) for own in trees]
        lists = merge_phrases(grammars, spans, half.reranker.list_size, guests=guests)
        features = []
        for listed, scores, sources in zip(lists, half.reranker.scores(tagged, lists), trees):
            columns = [scores]
            for own in sources:
                # Another tree's bracket is one missing and one too many.
                near = [-bracket_errors(tree, listed.brackets, chains) / 2 for tree in own]
                first, *others = near or [0 * scores]
                columns += [first, first, sum(others, 0 * scores) / max(len(others), 1)]
            features.append(np.column_stack(columns))

        def finish(scores: list[Array], nbest: int) -> list[Sentence]:
            scored = [(own.brackets, s, own.scores.sum(2)) for own, s in zip(lists, scores)]
            half.choose(given, tagged, (grammars, spans), scored, nbest, self._keep_tags)
            return half.shown(tagged, given)

        return _Batch(lists, features, finish)

    def _batches(self, rows: Sequence[Row], weights: Array) -> Iterator[_Batch]:
        remaining, listing = iter(rows), self._brackets if self._phrases else self._dependencies
        for batch in batches(map(_words, rows)):
            yield listing(
                self._model.described(batch), list(islice(remaining, len(batch))), weights
            )

    def _rule(self, rows: Sequence[Row]) -> Array:
        """A source that agrees with us less often than our dev data does cannot be as good as we.

        The first batch shows how often.
        """
        weights = np.eye(1 + 3 * len(rows[0]))[0]
        features = next(self._batches(rows, weights)).features
        shared = sum(own[own[:, 0].argmax(), 2::3] for own in features)
        words = sum(len(_words(row)) for row in rows[: len(features)])
        if self._phrases:
            phrases = sum(len(_words(row).trees[0].phrases) for row in rows[: len(features)])
            rates = 1 + shared / max(phrases, 1)
        else:
            rates = shared / words
        own_rate = self._model.manifest["dev"].get("Brackets" if self._phrases else "LAS", 80) / 100
        trusts = np.clip(
            _MOST_TRUST * (1 - (own_rate - rates) / _LEEWAY), _LEAST_TRUST, _MOST_TRUST
        )
        trusts /= 2 if self._phrases else 1
        return np.append(1, np.outer(trusts, [1, 1, 2]))

    def learn(self, gold: Sequence[Sentence], rows: Sequence[Row]) -> None:
        """From the sources' output on gold sentences. The crossovers follow the weights: twice."""
        model = self._model
        if not all(own.words and bool(own.trees) == self._phrases for own in gold):
            raise RerankError(f"{gold[0].place}: the gold file needs trees of the sources' kind")
        half = model.phrase_model if self._phrases else None
        gold = gold if half else [_with_stand_ins(sentence, model.labels) for sentence in gold]
        reranker = half.reranker if half else model.dependency_model.reranker(self._preset)
        for _ in range(1 if half else 2):
            features, gains, golds = [], list[Array](), iter(gold)
            for batch in self._batches(rows, self.weights):
                features += [own - own[0] for own in batch.features]
                gains += [gains_of(s, own, reranker.settings) for own, s in zip(batch.lists, golds)]
            sizes = np.array(list(map(len, gains)))
            lists = maxent.Lists(
                sparse.csr_array(np.vstack(features)), sizes, np.concatenate(gains)
            )
            # Weights that are sure of every list would leave the gain no slope.
            start = self.weights / maxent.spread_of(lists, lists.features @ self.weights)
            self.weights = maxent.fit(lists, np.full(len(start), _PENALTY), start)

    def combine(self, rows: Sequence[Row], nbest: int) -> Iterator[Sentence]:
        parsed = (
            batch.finish([own @ self.weights for own in batch.features], nbest)
            for batch in self._batches(rows, self.weights)
        )
        return with_identity(chain.from_iterable(parsed))

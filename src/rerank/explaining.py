"""Why the reranker put one tree before the next ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from rerank.dependency_model import Request
from rerank.errors import RerankError
from rerank.kernels import Array
from rerank.model import Model
from rerank.phrase_merging import merge_phrases
from rerank.reranker import List, Reranker, ranked
from rerank.streaming import with_identity
from rerank.treebanks.sentence import Sentence, batches

_LEAST_REASON = 0.005


class Reason(NamedTuple):
    group: str
    feature: str
    weight: float
    """In log odds for the first tree; against it if negative."""


@dataclass(slots=True)
class Explanation:
    sentence: Sentence
    """With its candidates in `nbest` or in `trees`."""
    reasons: list[list[Reason]]
    """For each candidate after the first, the strongest first. They sum to the first's lead."""


def _reasons(
    reranker: Reranker, sentence: Sentence, listed: List, scores: Array, count: int
) -> list[list[Reason]]:
    parts, (first, *others) = (
        reranker.parts(sentence, listed),
        [t for _, t, _ in ranked(scores, count)],
    )
    leads = (
        [Reason(*name, float(own[first] - own[tree])) for name, own in parts.items()]
        for tree in others
    )
    return [
        sorted((r for r in own if abs(r.weight) >= _LEAST_REASON), key=lambda r: -abs(r.weight))
        for own in leads
    ]


def _dependencies(
    model: Model, given: list[Sentence], preset: str, count: int
) -> Iterator[Explanation]:
    half = model.dependency_model
    tagged, reranker = half.tagged(given, preset), half.reranker(preset)
    _, parses = half.add_trees(tagged, given, Request(preset, confidence=True))
    # The trees shown must be those that the reasons are about, so the list is not lengthened.
    half.choose(tagged, [p.candidates for p in parses], [p.scores for p in parses], reranker, count)
    seen = half.with_paths(tagged, reranker)
    reasons = [
        _reasons(reranker, sentence, parse.candidates, parse.scores, count)
        for sentence, parse in zip(seen, parses)
    ]
    half.settle_tags(tagged, given, preset, keep_tags=False)
    return map(Explanation, tagged, reasons)


def _phrases(model: Model, given: list[Sentence], preset: str, count: int) -> Iterator[Explanation]:
    half = model.phrase_model
    assert half
    tagged = half.tagged(given, preset)
    charts = half.grammars.chart(tagged), half.spans.chart(tagged)
    lists = merge_phrases(*charts, half.reranker.list_size)
    scores = half.reranker.scores(tagged, lists)
    reasons = [_reasons(half.reranker, *own, count) for own in zip(tagged, lists, scores)]
    scored = [(own.brackets, s, own.scores.sum(2)) for own, s in zip(lists, scores)]
    half.choose(given, tagged, charts, scored, count, keep_tags=False)
    return map(Explanation, half.shown(tagged, given), reasons)


def explain(
    model: Model, sentences: Iterable[Sentence], preset: str | None, count: int, phrases: bool
) -> list[Explanation]:
    preset, phrases = model.preset(preset), phrases or not model.has_dependencies
    if phrases and not model.phrase_model:
        model.require_dependencies()
        raise RerankError(f"{model.folder}: its phrases are only derived; explain its dependencies")
    if phrases and preset == "fast":
        raise RerankError(f"{model.folder}: at --preset fast no reranker chooses among phrases")
    explaining = _phrases if phrases else _dependencies
    found = [
        own
        for given in batches(sentences)
        for own in explaining(model, model.described(given), preset, count)
    ]
    named = with_identity(own.sentence for own in found)
    return [replace(own, sentence=sentence) for own, sentence in zip(found, named)]

"""What a person should look at first: doubtful parses, and annotation that the model disputes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import special

from rerank.confidence import logit
from rerank.dependency_model import Request
from rerank.model import Model
from rerank.treebanks.conllu import tree_fault
from rerank.treebanks.sentence import BLANK, Sentence, Tag, Word, annotated_columns, batches
from rerank.treebanks.trees import Candidates, Trees, annotated_trees

# Logistic weights, fitted on dev sets in which 2% of the arcs or of the tags were changed. The
# last is the bias; that of tags is set lower, as if their errors were half as common.
_ARC_WEIGHTS = np.array([0.83, -0.07, 0.32, 0.12, -5.3])
_TAG_WEIGHTS = np.array([0.6, 0.66, 1.4, -7.5])
_UNLISTED = 0.003
_MOST_DISPUTES = 100


@dataclass(slots=True)
class Finding:
    """Of `kind` sentence, arc or tag. `doubt` is its chance of being wrong, and ranks it."""

    kind: str
    doubt: float
    place: str
    sent_id: str | None
    text: str
    word: int
    form: str
    given: dict[str, Any] | None
    proposed: dict[str, Any]
    sentence: Sentence = field(repr=False)
    """As it was given or, for plain text, as it was parsed."""

    def revised(self) -> Sentence:
        """The sentence with the proposal in place."""
        words = [replace(w, **self.proposed) if w.id == self.word else w for w in self.sentence]
        return replace(self.sentence, words=words)

    def as_json(self) -> dict[str, Any]:
        names = ("kind", "doubt", "place", "sent_id", "text", "word", "form", "given", "proposed")
        return {name: getattr(self, name) for name in names}


def doubtful_sentences(parsed: Iterable[Sentence]) -> Iterator[Finding]:
    for own in parsed:
        weakest = min(own.words, key=lambda word: word.arc_probability or 0)
        about = own.place, own.comment("sent_id"), own.text, weakest.id, weakest.form
        arc = {"head": weakest.head or 0, "deprel": weakest.deprel}
        yield Finding("sentence", 1 - (own.confidence or 0), *about, None, arc, own)


def _finding(
    kind: str,
    sentence: Sentence,
    word: Word,
    other: Word,
    columns: Sequence[str],
    evidence: Sequence[Any],
) -> Finding:
    values = np.array([*evidence, 1])
    doubt = float(special.expit(values @ (_ARC_WEIGHTS if kind == "arc" else _TAG_WEIGHTS)))
    given, proposed = ({name: getattr(own, name) for name in columns} for own in (word, other))
    about = sentence.line_of(word), sentence.comment("sent_id"), sentence.text, word.id, word.form
    return Finding(kind, doubt, *about, given, proposed, sentence)


def _repairs(given: Trees, best: Trees) -> tuple[list[int], Trees]:
    """The words in dispute, and the given tree followed by one for each with the word repaired.

    Where that would be no tree, the words above it are repaired too, and at last all.
    """
    differs = (given.heads != best.heads) | (given.labels != best.labels)
    words, root = np.flatnonzero(differs)[:_MOST_DISPUTES].tolist(), given.heads[0, 1:].argmin() + 1
    heads, labels = (own.repeat(1 + len(words), 0) for own in given)
    for row, word in enumerate(words, 1):
        path = [word]
        while best.heads[0, path[-1]]:
            path.append(int(best.heads[0, path[-1]]))
        for taken in (path[:1], path[:2], [*path, root], differs[0]):
            heads[row, taken], labels[row, taken] = best.heads[0, taken], best.labels[0, taken]
            if not tree_fault(heads[row, 1:].tolist()):
                break
    return words, Trees(heads, labels)


def _disputed_arcs(model: Model, given: list[Sentence], preset: str) -> Iterator[Finding]:
    """The parsers see the given tags, and judge each arc within the rest of the given tree."""
    half, labels = model.dependency_model, model.labels
    tagged, reranker = half.tagged(given, preset, keep_tags=True), half.reranker(preset)
    charts, parses = half.add_trees(tagged, given, Request(preset, confidence=True))
    half.add_confidence(parses, preset)
    own, best = ([annotated_trees([s], labels) for s in sentences] for sentences in (given, tagged))
    for sentence, ours, theirs in zip(given, best, own):  # a missing relation is no dispute
        unlabelled = np.array([False, *(word.deprel == BLANK for word in sentence)])
        np.copyto(theirs.labels, ours.labels, where=unlabelled & (ours.heads * theirs.heads > 0))
    disputed, repaired = zip(*map(_repairs, own, best))
    lists = []
    for parse, trees, *scores in zip(
        parses, repaired, *(chart.score(repaired) for chart in charts)
    ):
        ranks = np.zeros((len(trees.heads), len(charts)), np.int32)
        more = Candidates(trees.heads, trees.labels, np.stack(scores, 1), ranks)
        lists.append(Candidates(*map(np.concatenate, zip(more, parse.candidates))))
    rated, neural = half.rank(tagged, lists, reranker), half.neural(charts).word_scores(own)
    for sentence, parse, words, trees, rating, logs in zip(
        given, parses, disputed, repaired, rated, neural
    ):
        # A repair that moves several words shares its gain among them.
        moved = (trees.heads != trees.heads[0]).sum(1).clip(1)
        for row, number in enumerate(words, 1):
            word, other = sentence.words[number - 1], parse.sentence.words[number - 1]
            margin, (head, label) = (
                (rating[row] - rating[0]) / moved[row],
                logs[0, number - 1].clip(-16),
            )
            evidence = np.clip(margin, -10, 20), -head - label, logit(other.arc_probability), -label
            yield _finding("arc", sentence, word, other, ("head", "deprel"), evidence)


def _disputed_tags(model: Model, given: list[Sentence], preset: str) -> Iterator[Finding]:
    """In the columns that both the sentences and the model have."""
    half = model.dependency_model
    parsed = half.parse(
        given, Request(preset, int(model.has_dependencies), confidence=model.has_dependencies)
    )

    shared = annotated_columns(given) & annotated_columns(parsed)
    columns = [column for column in Tag._fields if column in shared]

    def values(tag: object) -> list[frozenset[str]]:
        return [frozenset(getattr(tag, column).split("|")) for column in columns]

    for sentence, own in zip(given, parsed):
        for word, other in zip(sentence, own):
            if word.upos != BLANK and values(word) != values(other):
                chance = sum(p for tag, p in other.tags if values(tag) == values(word))
                first = other.tags[0][1] if other.tags else 0
                sure = logit(first if other.tag_probability is None else other.tag_probability)
                evidence = sure, -np.log(max(chance, _UNLISTED)), word.upos != other.upos
                yield _finding("tag", sentence, word, other, columns, evidence)


def disputes(model: Model, sentences: Iterable[Sentence], preset: str | None) -> Iterator[Finding]:
    """Every arc and tag of annotated sentences for which the model has another."""
    for given in map(model.described, batches(sentences)):
        found = list(_disputed_tags(model, given, model.preset(preset)))
        with_trees = [sentence for sentence in given if sentence.words[0].head is not None]
        if with_trees and model.has_dependencies:
            found += _disputed_arcs(model, with_trees, model.preset(preset))
        for sentence in given:
            sentence.description = {}
        yield from found

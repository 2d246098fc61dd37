"""Parsing round the heads and labels that the input already has."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rerank.errors import RerankError
from rerank.kernels import Array
from rerank.parsers.dependency.interface import Chart
from rerank.treebanks.conllu import tree_fault
from rerank.treebanks.sentence import BLANK, ROOT, Sentence, Word
from rerank.treebanks.trees import ROOT_LABEL, Trees, label_number

FREE = -1


class Constraint(NamedTuple):
    """Arrays over the root and the words, with `FREE` where nothing is given."""

    heads: Array
    labels: Array

    @property
    def roots(self) -> Array:
        """Marks the words that may be the root."""
        if (self.heads == 0).any():
            return self.heads == 0
        return (self.heads == FREE) & (self.labels == FREE) & (np.arange(len(self.heads)) > 0)


def _head(word: Word) -> int | None:
    return 0 if word.head is None and word.deprel.lower() == ROOT else word.head


def constraint_of(sentence: Sentence, labels: Sequence[str]) -> Constraint:
    """A label that the model lacks is parsed as the nearest that it has."""
    heads = list(map(_head, sentence.words))
    fault = tree_fault(heads, partial=True)
    for word, head in zip(sentence.words, heads):
        if word.deprel != BLANK and (head == 0) != (word.deprel.lower() == ROOT):
            fault = fault or (word.id, "the relation root goes with HEAD 0, and no other does")
    numbers = [
        FREE if word.deprel == BLANK else label_number(word.deprel, head == 0, labels)
        for word, head in zip(sentence.words, heads)
    ]
    given = (FREE if head is None else head for head in heads)
    constraint = Constraint(np.array([FREE, *given]), np.array([FREE, *numbers]))
    if fault or not constraint.roots.any():
        number, cause = fault or (1, "every word has a head or a relation, so none can be the root")
        raise RerankError(f"{sentence.line_of(sentence.words[number - 1])}: {cause}")
    return constraint


class ConstrainedChart:
    """A parser's trees with the given arcs put in, as far as that leaves them trees.

    `safe` has trees that hold the constraints, for a sentence where none does.
    """

    def __init__(self, chart: Chart, constraints: Sequence[Constraint], safe: Sequence[Trees]):
        self._chart, self._constraints, self._safe = chart, constraints, safe

    def nbest(self, count: int) -> list[Trees]:
        result = []
        for trees, given, safe in zip(self._chart.nbest(count), self._constraints, self._safe):
            heads = np.where(given.heads == FREE, trees.heads, given.heads).astype(np.int32)
            labels = np.where(given.labels == FREE, trees.labels, given.labels).astype(np.int32)
            # A word that has stopped being the root needs another label.
            labels = np.where((labels == ROOT_LABEL) & (heads > 0), safe.labels[0], labels)
            labels[heads == 0] = ROOT_LABEL
            kept = {
                own.tobytes() + labels[tree].tobytes(): tree
                for tree, own in enumerate(heads)
                if given.roots[own == 0].any() and not tree_fault(own[1:].tolist())
                if (labels[tree, own > 0] != ROOT_LABEL).all()
            }
            rows = list(kept.values())
            result.append(Trees(heads[rows], labels[rows]) if rows else safe.first(1))
        return result

    def score(self, candidates: Sequence[Trees]) -> list[Array]:
        return self._chart.score(candidates)


class SafeChart(ConstrainedChart):
    """For the parser that `safe` comes from."""

    def nbest(self, count: int) -> list[Trees]:
        return [own.first(count) for own in self._safe]

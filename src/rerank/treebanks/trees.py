"""Dependency trees as arrays.

Words are numbered from 1; index 0 is the artificial root, whose head and label are 0 and unused.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from rerank.kernels import Array, inner, kernel
from rerank.treebanks.sentence import ROOT, Sentence, Treebank, universal, words_of

ROOT_LABEL = 0
"""The index of `root` in every list of labels. The root word has it, and no other word."""


class Trees(NamedTuple):
    """Trees over one sentence."""

    heads: Array  # int32 [tree, word]
    labels: Array  # int32 [tree, word]

    def first(self, count: int) -> "Trees":
        return Trees(self.heads[:count], self.labels[:count])


class Candidates(NamedTuple):
    """The merged n-best lists of one sentence."""

    heads: Array  # [tree, word]
    labels: Array  # [tree, word]
    scores: Array  # [tree, parser, 2]: of attachments and of labels
    ranks: Array  # [tree, parser]: from 1, or 0 where the parser did not list the tree

    def select(self, trees: Array) -> "Candidates":
        return Candidates(*(array[trees] for array in self))


def label_set(treebanks: Sequence[Treebank]) -> list[str]:
    """`root`, then the relations between words that the treebanks have."""
    labels = {w.deprel for t in treebanks for w in words_of(t.sentences) if w.head}
    return [ROOT, *(sorted(labels - {ROOT}) or ["dep"])]


def label_number(label: str, is_root: bool, labels: Sequence[str]) -> int:
    """For a label that `labels` lack, one with the same universal relation, or else a stand-in."""
    if is_root:
        return ROOT_LABEL
    if label != ROOT and label in labels:
        return labels.index(label)
    wanted = (universal(label), "dep")
    like = (n for own in wanted for n, name in enumerate(labels) if n and universal(name) == own)
    return next(like, 1)


def trees_of(trees: Sequence[tuple[Sequence[int], Sequence[str]]], labels: Sequence[str]) -> Trees:
    """From each tree's heads and relations, by `label_number`."""
    number = cache(partial(label_number, labels=labels))
    numbers = [[0, *map(number, deprels, (head == 0 for head in own))] for own, deprels in trees]
    return Trees(np.array([[0, *own] for own, _ in trees], np.int32), np.array(numbers, np.int32))


def annotated_trees(sentences: Sequence[Sentence], labels: Sequence[str]) -> Trees:
    """Of sentences with the same words."""
    return trees_of([([w.head or 0 for w in s], [w.deprel for w in s]) for s in sentences], labels)


def gold_tree(sentence: Sentence, labels: dict[str, int]) -> Trees:
    """The sentence's own tree; a label outside `labels` is -1."""
    heads = [0, *(word.head for word in sentence.words)]
    indices = [0, *(labels.get(w.deprel, -1) if w.head else ROOT_LABEL for w in sentence.words)]
    return Trees(np.array([heads], np.int32), np.array([indices], np.int32))


def correct_arcs(sentence: Sentence, heads: Array, labels: Array, names: Sequence[str]) -> Array:
    """For each tree, how many words have the sentence's own head and relation, as LAS counts."""
    relations = np.array([universal(name) for name in names])
    attached = heads[:, 1:] == [word.head for word in sentence.words]
    return (attached & (relations[labels[:, 1:]] == [universal(w.deprel) for w in sentence])).sum(1)


@kernel
def chosen_trees(trees: Trees, rows: Array, count: int) -> Trees:
    """Copies of those in the first `count` of `rows`."""
    shape = (count, trees.heads.shape[1])
    heads, labels = np.empty(shape, np.int32), np.empty(shape, np.int32)
    for tree in range(count):
        for word in range(shape[1]):
            heads[tree, word] = trees.heads[rows[tree], word]
            labels[tree, word] = trees.labels[rows[tree], word]
    return Trees(heads, labels)


@inner
def dominates(heads: Array, ancestor: int, word: int) -> bool:
    """Whether `ancestor` is `word` or above it."""
    while word != ancestor and word != 0:
        word = heads[word]
    return word == ancestor


@inner
def is_projective(heads: Array, word: int) -> bool:
    """Whether the head of `word` dominates all words between the two."""
    head = heads[word]
    low, high = min(head, word), max(head, word)
    for between in range(low + 1, high):
        # A word whose head is in the span too is dominated if that head is.
        if not low <= heads[between] <= high and not dominates(heads, head, between):
            return False
    return True


@inner
def is_ill_nested(heads: Array) -> bool:
    """Whether two disjoint subtrees interleave: two arcs cross, neither head above the other."""
    for a in range(1, len(heads)):
        low, high = min(a, heads[a]), max(a, heads[a])
        for inside in range(low + 1, high):
            crosses = not low <= heads[inside] <= high
            if crosses and _disjoint(heads, heads[a], heads[inside]):
                return True
        for outside in range(1, len(heads)):
            crosses = low < heads[outside] < high and not low <= outside <= high
            if crosses and _disjoint(heads, heads[a], heads[outside]):
                return True
    return False


@inner
def _disjoint(heads: Array, a: int, b: int) -> bool:
    return not dominates(heads, a, b) and not dominates(heads, b, a)

"""Phrase structure derived from dependencies by head projection, and the way back.

Each word projects one phrase over its subtree, labelled with its relation. The head is the one
child that is a bare word, so nothing is lost but the arcs that had to be lifted.
"""

from collections.abc import Sequence

import numpy as np

from rerank.kernels import Array, inner, kernel
from rerank.treebanks.brackets import BARE, Chain, phrases_of
from rerank.treebanks.phrase_tree import TOP, PhraseTree, join_tag
from rerank.treebanks.sentence import Word, universal
from rerank.treebanks.trees import Trees, is_projective

_CATEGORIES = {
    **dict.fromkeys(["NOUN", "PROPN", "PRON", "NUM", "DET", "SYM", "X"], "NP"),
    **dict.fromkeys(["VERB", "AUX"], "VP"),
    **{"ADJ": "AP", "ADV": "ADVP", "ADP": "PP"},
}


def relation_chains(labels: Sequence[str]) -> list[Chain]:
    """A label's chain is the next after its own number; `root` becomes ROOT."""
    return [(), (TOP,), *((f"-{label}",) for label in labels[1:])]


@inner
def lift(heads: Array) -> None:
    """Raise non-projective arcs to the head's head, shortest first (Nivre and Nilsson, 2005)."""
    lifted, gap = False, 2
    while gap < len(heads):
        next_gap = len(heads)
        for word in range(1, len(heads)):
            if heads[word] and abs(heads[word] - word) == gap and not is_projective(heads, word):
                heads[word], lifted = heads[heads[word]], True
            if abs(heads[word] - word) > gap:
                next_gap = min(next_gap, abs(heads[word] - word))
        gap = next_gap
        if gap == len(heads) and lifted:  # a lifted word may have been needed below
            lifted, gap = False, 2


@kernel
def project(trees: Trees) -> Array:
    """The brackets of dependency trees."""
    count, n = trees.heads.shape
    brackets = np.zeros((count, 2 * n - 3, 3), np.int32)
    first, last = np.empty(n, np.int64), np.empty(n, np.int64)
    for tree in range(count):
        heads, row = trees.heads[tree].copy(), 0
        lift(heads)
        for word in range(n):
            first[word] = last[word] = word
        for word in range(1, n):
            above = heads[word]
            while above:
                first[above], last[above] = min(first[above], word), max(last[above], word)
                above = heads[above]
        for word in range(1, n):
            if first[word] < last[word]:
                brackets[tree, row, 0], brackets[tree, row, 1] = word - 1, word
                row += 1
            above = word
            while above and last[above] == word:
                brackets[tree, row, 0], brackets[tree, row, 1] = first[above] - 1, word
                brackets[tree, row, 2] = trees.labels[tree, above] + 1
                row, above = row + 1, heads[above]
    return brackets


@kernel
def dependencies(brackets: Array) -> Trees:
    """The inverse of `project`. Further bare words of a phrase get label 1 under the first."""
    count, n = len(brackets), (brackets.shape[1] + 3) // 2
    trees = Trees(np.zeros((count, n), np.int32), np.zeros((count, n), np.int32))
    for tree in range(count):
        heads, labels, rows = trees.heads[tree], trees.labels[tree], brackets[tree]
        is_bare = np.ones(n, np.bool_)
        for row in range(len(rows)):
            start, end, chain = rows[row, 0], rows[row, 1], rows[row, 2]
            if chain != BARE:
                head = start + 1
                while not is_bare[head]:
                    head += 1
                for word in range(start + 1, end + 1):
                    if word != head and heads[word] == 0:
                        heads[word], labels[word] = head, max(labels[word], 1)
                        is_bare[word] = False
                labels[head], is_bare[head] = chain - 1, False
    return trees


def _category(word: Word, relations: set[str]) -> str:
    if relations & {"nsubj", "csubj", "cop"}:
        return "S"
    return "PP" if "case" in relations else _CATEGORIES.get(word.upos, "XP")


def derived_tree(words: Sequence[Word], heads: Sequence[int], deprels: Sequence[str]) -> PhraseTree:
    """The projection as people read it.

    A phrase is named after its head's part of speech, and has the relation as its function tag.
    A dependent with none of its own is no phrase, and its tag takes the function.
    """
    arcs = Trees(np.array([[0, *heads]], np.int32), np.arange(len(words) + 1, dtype=np.int32)[None])
    lift(arcs.heads[0])
    below: list[set[str]] = [set() for _ in arcs.heads[0]]
    for head, deprel in zip(arcs.heads[0, 1:], deprels):
        below[head].add(universal(deprel))
    functions = [f"-{deprel}" if head else "" for head, deprel in zip(heads, deprels)]
    rows: list[tuple[int, int, Chain]] = [(0, len(words), (TOP,))]
    for start, end, chain in project(arcs)[0].tolist():
        if chain != BARE and (end - start > 1 or len(words) == 1):
            label = _category(words[chain - 2], below[chain - 1]) + functions[chain - 2]
            rows.append((start, end, (label,)))
    tags = [
        join_tag(word.upos, function * (not own), word.feats)
        for word, function, own in zip(words, functions, below[1:])
    ]
    return PhraseTree([word.form for word in words], tags, phrases_of(rows))

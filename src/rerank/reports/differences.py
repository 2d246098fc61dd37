"""Where two trees over the same words differ, and their drawings with that marked."""

from collections import Counter
from dataclasses import replace

from rerank.treebanks.drawing import arc_levels
from rerank.treebanks.phrase_tree import PhraseTree, split_label
from rerank.treebanks.sentence import Sentence

_BOX = dict(zip(range(16), " ╵╷│╴┘┐┤╶└┌├─┴┬┼"))
_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8


def candidates(sentence: Sentence) -> list[Sentence]:
    """A sentence for each of its ranked trees."""
    if not sentence.nbest:
        return [replace(sentence, trees=[tree]) for tree in sentence.trees]
    return [sentence.with_tree(tree) for tree in sentence.nbest]


def _brackets(tree: PhraseTree) -> list[tuple[str, int, int]]:
    return [(split_label(label).category, start, end) for label, start, end in tree.phrases]


def differing(sentence: Sentence, other: Sentence) -> set[int]:
    """The ids of the words with another arc, or the indices of the phrases that `other` lacks."""
    if sentence.words[0].head is None and sentence.trees and other.trees:
        spare, found = Counter(_brackets(other.trees[0])), set()
        for number, bracket in enumerate(_brackets(sentence.trees[0])):
            spare[bracket] -= 1
            found |= {number} if spare[bracket] < 0 else set()
        return found
    return {a.id for a, b in zip(sentence, other) if (a.head, a.deprel) != (b.head, b.deprel)}


def contested(trees: list[Sentence]) -> list[set[int]]:
    """Where the first differs from any other, and where each other differs from the first."""
    first, *others = trees
    anywhere = set[int]().union(*(differing(first, other) for other in others))
    return [anywhere, *(differing(other, first) for other in others)]


def arc_rows(sentence: Sentence) -> list[str]:
    """A row of box-drawing characters for each word, which is to its left.

    >>> from rerank import Word
    >>> arc_rows(Sentence([Word(1, "a", head=2), Word(2, "b", head=0), Word(3, "c", head=2)]))
    ['◄─┐', '──┤', '◄─┘']
    """
    heads = [word.head or 0 for word in sentence]
    levels = arc_levels(heads)
    cells = [[0] * (2 * max(levels) + 1) for _ in heads]
    for word, (head, level) in enumerate(zip(heads, levels)):
        if head:
            top, bottom = sorted((word, head - 1))
            for row in range(top, bottom + 1):
                cells[row][2 * level] |= _UP * (row > top) | _DOWN * (row < bottom)
            for row in (top, bottom):
                cells[row][: 2 * level] = [own | _LEFT | _RIGHT for own in cells[row][: 2 * level]]
                cells[row][2 * level] |= _LEFT
    rows = ["".join(map(_BOX.__getitem__, row)) for row in cells]
    return ["◄" + row[1:] if head else row for row, head in zip(rows, heads)]

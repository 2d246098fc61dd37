"""The path between a head and its dependent in a phrase-structure tree of the sentence."""

import numpy as np

from rerank.features.templates import stable_hash
from rerank.kernels import Array, inner, kernel
from rerank.treebanks.brackets import CHAIN, END, START, categories, spans
from rerank.treebanks.phrase_tree import PhraseTree

_LONGEST = 3


def hashed_brackets(tree: PhraseTree) -> Array:
    """Brackets [bracket, 3] with a hash for each chain."""
    rows = [(*span, stable_hash(" ".join(categories(c))) >> 1) for span, c in spans(tree).items()]
    return np.array(rows, np.int32)


@kernel
def parent_links(brackets: Array) -> Array:
    """[node, 2]: its parent and its chain. Word i is node i, and node 0 is above the tree."""
    count = 0
    for row in range(len(brackets)):
        count = max(count, brackets[row, END])
    links, starts = np.zeros((2 * count + 1, 2), np.int64), np.zeros(2 * count + 1, np.int64)
    stack, depth = np.empty(len(brackets), np.int64), 0
    for row in range(len(brackets)):
        start, node = brackets[row, START], brackets[row, END]
        if node:
            if node - start > 1:
                count = node = count + 1
            while depth and starts[stack[depth - 1]] >= start:
                depth -= 1
                links[stack[depth], 0] = node
            links[node, 1], starts[node] = brackets[row, CHAIN], start
            stack[depth], depth = node, depth + 1
    return links


@inner
def phrase_path(links: Array, dependent: int, head: int) -> tuple[int, int]:
    """A hash of the chains on the way, and a code for how far it goes up and down."""
    rising, falling, ups, downs = 0, 0, 0, 0
    while dependent != head:
        # Parents have higher numbers than their children, but for node 0.
        if head == 0 or 0 < dependent < head:
            rising, dependent, ups = (
                31 * rising + links[dependent, 1] + 1,
                links[dependent, 0],
                ups + 1,
            )
        else:
            falling, head, downs = 37 * falling + links[head, 1] + 1, links[head, 0], downs + 1
    path = (1000003 * rising + falling) * 1009 + links[head, 1]
    return path & 0x7FFFFFFF, min(ups, _LONGEST) * (_LONGEST + 1) + min(downs, _LONGEST)

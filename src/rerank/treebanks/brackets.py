"""Phrase-structure trees as arrays.

A *chain* is all the phrases over one span, from the outermost in; that of the whole sentence starts
with ROOT. *Brackets* [tree, bracket, 3] hold the start, end and chain of each span with a phrase
and of each word, children before parents. Rows of zeros fill a tree up to `2 * words - 1`.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rerank.kernels import Array
from rerank.treebanks.phrase_tree import TOP, Phrase, PhraseTree, split_label

Chain = tuple[str, ...]
START, END, CHAIN = range(3)
BARE, USUAL_TOP = 0, 1
"""In every list of chains, the empty one, and the commonest over a whole sentence."""


class PhraseCandidates(NamedTuple):
    """The merged n-best lists of one sentence."""

    brackets: Array
    scores: Array  # [tree, parser, 2]
    ranks: Array  # [tree, parser]: from 1, or 0 where the parser did not list the tree
    usual: Array  # [tree]: whether it is listed even if only the best tree is asked for


def spans(tree: PhraseTree) -> dict[tuple[int, int], Chain]:
    """Each span's chain, function tags included, children before parents."""
    count = len(tree.words)
    chains: dict[tuple[int, int], Chain] = {(i, i + 1): () for i in range(count)}
    for label, start, end in (Phrase(TOP, 0, count), *tree.phrases):
        chains[start, end] = (*chains.get((start, end), ()), label)
    return dict(sorted(chains.items(), key=lambda item: (item[0][1], -item[0][0])))


def categories(chain: Sequence[str]) -> Chain:
    return tuple(split_label(label).category for label in chain)


def chain_set(trees: Iterable[PhraseTree]) -> list[Chain]:
    """The trees' chains, without function tags, in a fixed order."""
    tops, others = Counter[Chain](), set[Chain]()
    for tree in trees:
        *inner, top = map(categories, spans(tree).values())
        tops[top] += 1
        others.update(inner)
    return [(), *(chain for chain, _ in tops.most_common()), *sorted(others - {()})]


def flat_brackets(words: int) -> Array:
    """The one tree with all words right under the top."""
    rows = [(i, i + 1, BARE) for i in range(words) if words > 1]
    return _padded([*rows, (0, words, USUAL_TOP)], words)


def _padded(rows: Sequence[tuple[int, int, int]], words: int) -> Array:
    brackets = np.zeros((1, 2 * words - 1, 3), np.int32)
    brackets[0, : len(rows)] = rows
    return brackets


def tree_brackets(tree: PhraseTree, chains: dict[Chain, int]) -> Array:
    rows = [(*span, chains.get(categories(chain), BARE)) for span, chain in spans(tree).items()]
    return _padded(rows, len(tree.words))


def known_brackets(trees: Sequence[PhraseTree], chains: Sequence[Sequence[str]]) -> Array:
    """For another parser's trees. A chain that `chains` lack is cut short, or else left out."""
    numbers, found = {tuple(chain): number for number, chain in enumerate(chains)}, []
    for tree in trees:
        rows = []
        for (start, end), chain in spans(tree).items():
            heads = (categories(chain[:size]) for size in range(len(chain), 0, -1))
            usual = USUAL_TOP if chain[:1] == (TOP,) else BARE
            number = next((numbers[head] for head in heads if head in numbers), usual)
            rows += [(start, end, number)] * (number != BARE or end - start == 1)
        found.append(_padded(rows, len(tree.words)))
    return np.concatenate(found)


def phrases_of(rows: Iterable[tuple[int, int, Sequence[str]]]) -> list[Phrase]:
    """From the start, end and chain of each span."""
    ordered = sorted(rows, key=lambda row: (row[0], -row[1]))
    return [Phrase(label, start, end) for start, end, chain in ordered for label in chain][1:]


def codes(brackets: Array) -> Array:
    """One number for each bracket, to sort and search by; 0 for padding."""
    return brackets.astype(np.int64) @ np.array([2**48, 2**32, 1])


def decode(numbers: Array) -> Array:
    """The brackets that have these `codes`."""
    return numbers[..., None] >> np.array([48, 32, 0]) & 0xFFFF


def bracket_errors(gold: PhraseTree, brackets: Array, chains: Sequence[Sequence[str]]) -> Array:
    """For each tree, how many phrases it lacks and how many it has too many."""
    wanted = {span: Counter(categories(chain)) for span, chain in spans(gold).items()}
    distinct, places = np.unique(codes(brackets), return_inverse=True)
    errors = [
        len(chains[chain])
        - 2 * (wanted.get((start, end), Counter()) & Counter(chains[chain])).total()
        for start, end, chain in decode(distinct).tolist()
    ]
    return len(gold.phrases) + 1 + np.array(errors)[places].sum(1)

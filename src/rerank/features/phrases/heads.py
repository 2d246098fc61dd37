"""Head rules, learned from the trees alone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from rerank.kernels import Array
from rerank.treebanks.brackets import categories, spans
from rerank.treebanks.phrase_tree import PhraseTree, split_label, unescape

_TAG = "tag "  # keeps a tag apart from a category of the same name


def _families(tree: PhraseTree) -> Iterator[tuple[str, list[str]]]:
    """Each branching phrase's category with its children's, punctuation left out."""
    waiting: list[tuple[int, str | None]] = []
    for (start, _), labels in spans(tree).items():
        chain, children = categories(labels), []
        while waiting and waiting[-1][0] >= start:
            children.append(waiting.pop()[1])
        if children:
            yield chain[-1], list(filter(None, children))
        is_word = any(map(str.isalnum, unescape(tree.words[start])))
        tag = _TAG + split_label(tree.tags[start]).category if is_word else None
        waiting.append((start, chain[0] if chain else tag))


def learn_head_rules(trees: Iterable[PhraseTree]) -> dict[str, list[str]]:
    """For each category, the children that may head it, likeliest first.

    A head is what a phrase cannot do without and has one of. So the first is the child that occurs
    exactly once in the most phrases, a word counting double; the rest are found in what it leaves.
    """
    seen: defaultdict[str, Counter[frozenset[str]]] = defaultdict(Counter)
    for tree in trees:
        for parent, children in _families(tree):
            seen[parent][frozenset(c for c, n in Counter(children).items() if n == 1)] += 1
    rules: dict[str, list[str]] = {}
    for parent, families in sorted(seen.items()):
        rules[parent] = []
        while any(families):
            votes = Counter[str]()
            for family, count in families.items():
                votes.update({child: count * (1 + child.startswith(_TAG)) for child in family})
            rules[parent].append(head := max(sorted(votes), key=votes.__getitem__))
            families = Counter({family: n for family, n in families.items() if head not in family})
    return rules


def head_ranks(
    rules: dict[str, list[str]], chains: Sequence[Sequence[str]], tags: Sequence[str]
) -> Array:
    """[parent's chain, child's kind]: the lowest heads. A kind is a chain, or after them a tag."""
    kinds = [chain[0] if chain else "" for chain in chains] + [_TAG + tag for tag in tags] + [""]
    rows = {}
    for parent, children in rules.items():
        ranks = {child: rank for rank, child in enumerate(children)}
        rows[parent] = np.array([ranks.get(kind, len(ranks)) for kind in kinds], np.int16)
    unknown = np.zeros(len(kinds), np.int16)
    return np.array([rows.get(chain[-1], unknown) if chain else unknown for chain in chains])

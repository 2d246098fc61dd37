"""Features that every tree has: the parsers' scores, projectivity and repeated labels."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rerank.kernels import Array, inner, kernel
from rerank.treebanks.sentence import Sentence
from rerank.treebanks.trees import Candidates, is_ill_nested, is_projective


def unique_labels(sentences: Sequence[Sentence], labels: Sequence[str]) -> list[str]:
    """The labels that never occur twice under one head."""
    counts = (Counter((word.head, word.deprel) for word in s.words) for s in sentences)
    doubled = {label for count in counts for (_, label), n in count.items() if n > 1}
    return [label for label in labels if label not in doubled]


def column_names(parsers: Sequence[str]) -> list[tuple[str, str]]:
    """The group and the meaning of each column of `tree_features`."""
    pairs = [f"{p} with {q}" for n, p in enumerate(parsers) for q in parsers[: n + 1]]
    return [
        *(("scores", f"{name}, {part}") for name in parsers for part in ("heads", "relations")),
        *(
            ("first", f"{name}, {part}")
            for name in parsers
            for part in ("its first tree", "by length")
        ),
        *(("products", pair) for pair in pairs for _ in range(2)),
        *(("projectivity", name) for name in ("crossing arcs", "ill-nestedness")),
        ("uniqueness", "a relation twice under one head"),
    ]


@inner
def _repeats(heads: Array, labels: Array, unique: Array) -> int:
    count = 0
    for word in range(1, len(heads)):
        if unique[labels[word]]:
            for other in range(1, word):
                count += heads[other] == heads[word] and labels[other] == labels[word]
    return count


@kernel
def favourite_trees(ranks: Array) -> Array:
    """The tree that each parser ranks first."""
    trees = np.zeros(ranks.shape[1], np.int64)
    for tree in range(len(ranks)):
        for parser in range(len(trees)):
            if ranks[tree, parser] == 1:
                trees[parser] = tree
    return trees


@kernel
def tree_features(c: Candidates, unique: Array, width: int) -> Array:
    """Values [tree, column]. `unique` [label] says which labels should not repeat."""
    (trees, n), parsers = c.heads.shape, c.ranks.shape[1]
    favourites = favourite_trees(c.ranks)
    values, behind = np.zeros((trees, width)), np.empty(parsers)
    for tree in range(trees):
        row, column = values[tree], 4 * parsers
        for p in range(parsers):
            for part in range(2):
                row[2 * p + part] = c.scores[tree, p, part] - c.scores[favourites[p], p, part]
            behind[p] = row[2 * p] + row[2 * p + 1]
            row[2 * (parsers + p)] = c.ranks[tree, p] == 1
            row[2 * (parsers + p) + 1] = behind[p] / np.sqrt(n)
        for p in range(parsers):
            for q in range(p + 1):
                # Scores are like logs, so the second is a product of normalised odds.
                row[column] = behind[p] * behind[q] / n
                row[column + 1] = np.exp(min(behind[p], 0) + min(behind[q], 0))
                column += 2
        for word in range(1, n):
            row[column] += not is_projective(c.heads[tree], word)
        row[column + 1] = row[column] > 0 and is_ill_nested(c.heads[tree])
        row[column + 2] = _repeats(c.heads[tree], c.labels[tree], unique)
    return values

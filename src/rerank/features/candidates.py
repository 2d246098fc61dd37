"""What the reranker sees of a dependency tree.

Only differences within a list matter, so every feature is relative to the list's first tree or
to the parsers' favourites. None depends on how long the list is.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rerank.features.arcs import agreement, distance_class
from rerank.features.parameters import Settings
from rerank.features.spelling import MORPHOLOGY, morphology_table
from rerank.features.templates import Templates, compile_templates, fill_slots, stable_hash, token_keys
from rerank.kernels import Array, inner, kernel
from rerank.treebanks.sentence import Sentence, Tag
from rerank.treebanks.trees import Candidates, is_ill_nested, is_projective, universal

SETTINGS: Settings = {
    "bits": 14,
    "arc_groups": {
        "case": ["@case", "@case @label"],
        "agreement": [f"@{name} @label" for name in ("number", "gender", "person")],
        "labels": ["@label", "@label @distance", "@label d.Case", "@label h.upos d.upos"],
        "valency": ["@frame d.upos", "@frame @label", "@label @above", "@label @crossing"],
        "spans": [
            *("@label l.upos", "@label r.upos", "@label l-1.upos", "@label r+1.upos", "@label @width"),
            *("@label l-1.upos l.upos", "@label r.upos r+1.upos", "d.upos l.upos r.upos"),
            *("@label l.mark r.mark", "@label l-1.mark r+1.mark", "@label l.mark r+1.mark"),
        ],
        "likeness": ["@label @alike", "@label @twins"],
        "votes": ["@votes", "@votes @label", "@votes @distance"],
    },
    "frame_labels": [
        *("nsubj", "csubj", "obj", "iobj", "ccomp", "xcomp", "cop", "aux", "case", "mark", "cc")
    ],
}
_EXTRAS = (
    *("label", "above", "frame", "crossing", "votes", "twins"),
    *("width", "alike", "distance"),
    *("case", "number", "gender", "person"),
)
_ROOT_TAG = Tag("", "", "_")


def unique_labels(sentences: Sequence[Sentence], labels: Sequence[str]) -> list[str]:
    """The labels that never occur twice under one head."""
    counts = (Counter((word.head, word.deprel) for word in s.words) for s in sentences)
    doubled = {label for count in counts for (_, label), n in count.items() if n > 1}
    return [label for label in labels if label not in doubled]


def _dense_groups(parsers: int) -> list[str]:
    """The group of each column of `_dense`."""
    pairs = parsers * (parsers + 1) // 2
    return [
        *["scores"] * (2 * parsers),
        *["first"] * (2 * parsers),
        *["products"] * (2 * pairs),
        *["projectivity"] * 2,
        "uniqueness",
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
def _favourites(ranks: Array) -> Array:
    trees = np.zeros(ranks.shape[1], np.int64)
    for tree in range(len(ranks)):
        for parser in range(len(trees)):
            if ranks[tree, parser] == 1:
                trees[parser] = tree
    return trees


@kernel
def _dense(c: Candidates, unique: Array, width: int) -> Array:
    (trees, n), parsers = c.heads.shape, c.ranks.shape[1]
    favourites = _favourites(c.ranks)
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
                # Scores are like logs: the second is the product of the odds against the favourites.
                row[column] = behind[p] * behind[q] / n
                row[column + 1] = np.exp(min(behind[p], 0) + min(behind[q], 0))
                column += 2
        for word in range(1, n):
            row[column] += not is_projective(c.heads[tree], word)
        row[column + 1] = row[column] > 0 and is_ill_nested(c.heads[tree])
        row[column + 2] = _repeats(c.heads[tree], c.labels[tree], unique)
    return values


class _ArcFeatures(NamedTuple):
    templates: Templates
    offsets: Array  # [template]: the first column of its group
    mask: int
    frame_bits: Array  # [label]


@inner
def _likeness(frame: int, other: int) -> int:
    """Whether two frames have a subject, and whether they have a preposition or conjunction."""
    return (frame & 3 > 0) + 2 * (other & 3 > 0) + 4 * (frame & 768 > 0) + 8 * (other & 768 > 0)


@kernel
def _word_contexts(c: Candidates, frame_bits: Array) -> Array:
    """[tree, word]: the word's head, the first six `_EXTRAS`, and the ends of its subtree."""
    trees, n = c.heads.shape
    favourites = _favourites(c.ranks)
    contexts = np.zeros((trees, n, 9), np.int64)
    for tree in range(trees):
        heads, labels = c.heads[tree], c.labels[tree]
        for word in range(1, n):
            above = word
            while above:
                contexts[tree, above, 7] = contexts[tree, above, 7] or word
                contexts[tree, above, 8] = word
                above = heads[above]
            context = contexts[tree, word]
            context[0], context[1], context[2] = heads[word], labels[word], labels[heads[word]]
            contexts[tree, heads[word], 3] |= frame_bits[labels[word]]
            context[4] = not is_projective(heads, word)
            for favourite in favourites:
                attached = c.heads[favourite, word] == heads[word]
                labelled = attached and c.labels[favourite, word] == labels[word]
                context[5] = 3 * context[5] + attached + labelled
        for word in range(1, n):
            # Conjuncts tend to have like dependents.
            ours, theirs = contexts[tree, word, 3], contexts[tree, heads[word], 3]
            contexts[tree, word, 6] = _likeness(ours, theirs)
    return contexts


@inner
def _differ(a: Array, b: Array) -> bool:
    total = 0
    for field in range(len(a)):
        total += a[field] != b[field]
    return total > 0


@kernel
def _arc_entries(f: _ArcFeatures, c: Candidates, table: Array) -> tuple[Array, Array, Array]:
    """Rows, columns and values: each tree's arc features less those of tree 0."""
    contexts, keys = _word_contexts(c, f.frame_bits), token_keys(f.templates, table)
    changes = [
        (tree, word)
        for tree in range(1, len(contexts))
        for word in range(1, len(table))
        if _differ(contexts[tree, word], contexts[0, word])
    ]
    slots = np.empty((2, len(f.offsets)), np.uint32)
    room = 2 * len(changes) * len(f.offsets)
    rows, columns, values = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
    count = 0
    for tree, word in changes:
        for side in range(2):
            head, label, above, frame, crossing, votes, twins, left, right = contexts[side * tree, word]
            code = agreement(table, head, word)
            extras = (label, above, frame, crossing, votes, twins, distance_class(left, right + 1), (table[head, 1] == table[word, 1]) + 2 * (table[head, 5] == table[word, 5]) + 4 * (table[head, 7] == table[word, 7]), distance_class(head, word))
            digits = (code // 27, code // 9 % 3, code // 3 % 3, code % 3)
            fill_slots(f.templates, keys, (head, word, left, right), extras + digits, slots[side])
        for t in range(len(f.offsets)):
            for side in range(2 * (slots[0, t] != slots[1, t])):
                rows[count], values[count] = tree, 2 * side - 1
                columns[count] = f.offsets[t] + (slots[side, t] & f.mask)
                count += 1
    return rows[:count], columns[:count], values[:count]


class CandidateFeatures:
    """`settings` are `SETTINGS` with the model's `labels`, `unique_labels` and `parsers`."""

    def __init__(self, settings: Settings) -> None:
        dense, size = _dense_groups(len(settings["parsers"])), 2 ** settings["bits"]
        self.dense = len(dense)
        self.groups = np.array(dense + [g for g in settings["arc_groups"] for _ in range(size)])
        """The group of each column."""
        grouped = settings["arc_groups"].values()
        bits = {label: 1 << bit for bit, label in enumerate(settings["frame_labels"])}
        self._unique = np.isin(settings["labels"], settings["unique_labels"])
        self._arcs = _ArcFeatures(
            compile_templates([t for group in grouped for t in group], "hdlr", ("mark", *MORPHOLOGY), _EXTRAS),
            np.array(
                [self.dense + g * size for g, group in enumerate(grouped) for _ in group], int
            ),
            size - 1,
            np.array([bits.get(universal(label), 0) for label in settings["labels"]]),
        )

    def matrix(
        self, sentences: Sequence[Sentence], lists: Sequence[Candidates]
    ) -> sparse.coo_array:
        """A row for each tree of each list."""
        entries, start = [], 0
        for sentence, candidates in zip(sentences, lists):
            table = morphology_table([_ROOT_TAG, *(word.tag for word in sentence.words)])
            marks = [0, *(stable_hash(w.form) if w.upos == "PUNCT" else 0 for w in sentence)]
            table = np.column_stack([np.array(marks, np.uint32), table])
            rows, columns, values = _arc_entries(self._arcs, candidates, table)
            entries.append((rows + start, columns, values))
            start += len(candidates.heads)
        dense = np.concatenate(
            [_dense(candidates, self._unique, self.dense) for candidates in lists]
        )
        entries.append((*dense.nonzero(), dense[dense != 0]))
        rows, columns, values = map(np.concatenate, zip(*entries))
        return sparse.coo_array((values, (rows, columns)), (start, len(self.groups)))

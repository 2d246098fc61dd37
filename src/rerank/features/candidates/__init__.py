"""What the reranker sees of a dependency tree.

Only differences within a list matter, so every feature is relative to the list's first tree or
to the parsers' favourites. None depends on how long the list is.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from rerank.features.candidates import per_word, whole_tree
from rerank.features.parameters import Settings
from rerank.features.templates import conjoin
from rerank.kernels import Array
from rerank.treebanks.sentence import Sentence, universal
from rerank.treebanks.trees import Candidates

SETTINGS: Settings = {
    "bits": 14,
    "word_groups": {
        "case": conjoin("@case", ", @label"),
        "agreement": conjoin("@label", "@number, @gender, @person"),
        "labels": conjoin("@label", ", @distance, d.Case, h.upos d.upos"),
        "valency": ["@frame d.upos", *conjoin("@label", "@frame, @above, @crossing")],
        "spans": conjoin(
            "@label",
            """l.upos, r.upos, l-1.upos, r+1.upos, @width, l-1.upos l.upos, r.upos r+1.upos,
            d.upos l.upos r.upos, l.mark r.mark, l-1.mark r+1.mark, l.mark r+1.mark""",
        ),
        "likeness": conjoin("@label", "@alike, @twins"),
        "votes": conjoin("@votes", ", @label, @distance"),
    },
    "frame_labels": "nsubj csubj obj iobj ccomp xcomp cop aux case mark cc".split(),
    "twin_labels": ["nsubj", "case", "mark"],
}


def _label_bits(labels: list[str], listed: list[str]) -> Array:
    bits = {label: 1 << bit for bit, label in enumerate(listed)}
    return np.array([bits.get(universal(label), 0) for label in labels])


class CandidateFeatures:
    """`settings` are `SETTINGS` with the model's `labels`, `unique_labels` and `parsers`."""

    def __init__(self, settings: Settings) -> None:
        dense, size = whole_tree.column_groups(len(settings["parsers"])), 2 ** settings["bits"]
        labels, hashed = settings["labels"], settings["word_groups"]
        self.dense = len(dense)
        self.groups = np.repeat([*dense, *hashed], [1] * len(dense) + [size] * len(hashed))
        """The group of each column."""
        self._unique = np.isin(labels, settings["unique_labels"])
        offsets = [self.dense + g * size for g, group in enumerate(hashed.values()) for _ in group]
        self._words = per_word.WordFeatures(
            per_word.compile_word_templates([t for group in hashed.values() for t in group]),
            np.array(offsets, np.int64),
            size - 1,
            _label_bits(labels, settings["frame_labels"]),
            _label_bits(labels, settings["twin_labels"]),
        )

    def matrix(
        self, sentences: Sequence[Sentence], lists: Sequence[Candidates]
    ) -> sparse.coo_array:
        """A row for each tree of each list."""
        entries: list[tuple[Array, ...]] = []
        start = 0
        for sentence, candidates in zip(sentences, lists):
            table = per_word.word_table(sentence)
            rows, columns, values = per_word.word_entries(self._words, candidates, table)
            entries.append((rows + start, columns, values))
            start += len(candidates.heads)
        dense = np.vstack([whole_tree.tree_features(c, self._unique, self.dense) for c in lists])
        entries.append((*dense.nonzero(), dense[dense != 0]))
        rows, columns, values = map(np.concatenate, zip(*entries))
        return sparse.coo_array((values, (rows, columns)), (start, len(self.groups)))

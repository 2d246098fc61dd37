"""What the reranker sees of a dependency tree.

Only differences within a list matter, so every feature is relative to the list's first tree or
to the parsers' favourites. None depends on how long the list is.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from rerank.features.candidates import paths, per_word, whole_tree
from rerank.features.columns import Columns
from rerank.features.parameters import Settings
from rerank.features.templates import conjoin
from rerank.kernels import Array
from rerank.treebanks.projection import project
from rerank.treebanks.sentence import Sentence, universal
from rerank.treebanks.trees import Candidates, Trees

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
PATH_TEMPLATES = ["@path", "@steps", *conjoin("@label", "@path, @steps")]
"""A further group, for a reranker whose parsers include the grammars."""
_NO_LINKS = np.zeros((0, 2), np.int64)


def _label_bits(labels: list[str], listed: list[str]) -> Array:
    bits = {label: 1 << bit for bit, label in enumerate(listed)}
    return np.array([bits.get(universal(label), 0) for label in labels])


class CandidateFeatures:
    """`settings` are `SETTINGS` with the model's `labels`, `unique_labels` and `parsers`."""

    def __init__(self, settings: Settings) -> None:
        labels, self._parsers = settings["labels"], settings["parsers"]
        dense = whole_tree.column_groups(len(self._parsers))
        self.columns = Columns(dense, settings["word_groups"], settings["bits"])
        self._unique = np.isin(labels, settings["unique_labels"])
        self._words = per_word.WordFeatures(
            per_word.compile_word_templates(self.columns.templates),
            self.columns.offsets,
            self.columns.mask,
            _label_bits(labels, settings["frame_labels"]),
            _label_bits(labels, settings["twin_labels"]),
        )

    def _links(self, sentence: Sentence, candidates: Candidates) -> Array:
        """Of the sentence's real phrase structure if it has one, or else the grammars' best."""
        if "grammars" not in self._parsers:
            return _NO_LINKS
        if sentence.trees:
            return paths.parent_links(paths.hashed_brackets(sentence.trees[0]))
        best = candidates.ranks[:, self._parsers.index("grammars")] == 1
        return paths.parent_links(
            project(Trees(candidates.heads[best], candidates.labels[best]))[0]
        )

    def matrix(
        self, sentences: Sequence[Sentence], lists: Sequence[Candidates]
    ) -> sparse.coo_array:
        """A row for each tree of each list."""
        return self.columns.matrix(
            [whole_tree.tree_features(c, self._unique, self.columns.dense) for c in lists],
            [
                per_word.word_entries(self._words, c, per_word.word_table(s), self._links(s, c))
                for s, c in zip(sentences, lists)
            ],
        )

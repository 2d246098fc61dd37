"""What the reranker sees of a dependency tree.

Only differences within a list matter, so every feature is relative to the list's first tree or
to the parsers' favourites. None depends on how long the list is.
"""

from collections.abc import Mapping, Sequence
from math import isfinite
from numbers import Real

import numpy as np
from scipy import sparse

from rerank.errors import RerankError
from rerank.features.candidates import paths, per_word, whole_tree
from rerank.features.columns import Columns
from rerank.features.parameters import Settings
from rerank.features.templates import conjoin, stable_hash
from rerank.kernels import Array
from rerank.plugins import PREFIX, registered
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
        self._names = whole_tree.column_names(self._parsers)
        self._plugins = {name: registered("feature", name) for name in settings.get("plugins", ())}
        hashed = settings["word_groups"] | {name: [] for name in self._plugins}
        # A trained reranker names the groups that it has weights for.
        hashed = {
            name: own * (name in settings.get("groups", hashed)) for name, own in hashed.items()
        }
        self.columns = Columns([group for group, _ in self._names], hashed, settings["bits"])
        self._labels = np.array(labels, object)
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

    def _plugin_entries(self, sentence: Sentence, c: Candidates) -> tuple[Array, Array, Array]:
        """Each feature has a group, in which the names of its values are hashed."""
        trees, rows, columns, values = (
            zip(c.heads[:, 1:].tolist(), self._labels[c.labels[:, 1:]].tolist()),
            [],
            [],
            [],
        )
        for row, (heads, deprels) in enumerate(trees):
            for name, feature in self._plugins.items():
                found = feature(sentence, heads, deprels)
                for key, value in found.items() if isinstance(found, Mapping) else [("", found)]:
                    if not isinstance(value, Real | np.bool_) or not isfinite(value):
                        raise RerankError(f"the feature {name} gave {value!r}, not a finite number")
                    rows.append(row)
                    columns.append(
                        self.columns.firsts[name] + (stable_hash(str(key)) & self.columns.mask)
                    )
                    values.append(value)
        return np.array(rows, np.int32), np.array(columns, np.int32), np.array(values, float)

    def _entries(
        self, sentences: Sequence[Sentence], lists: Sequence[Candidates]
    ) -> list[tuple[Array, ...]]:
        if not (self.columns.templates or self._plugins):
            return []
        entries, own = [], tuple[Array, ...]()
        for sentence, c, table in zip(sentences, lists, per_word.word_tables(sentences)):
            own = per_word.word_entries(self._words, c, table, self._links(sentence, c))
            if self._plugins:
                own = tuple(map(np.concatenate, zip(own, self._plugin_entries(sentence, c))))
            entries.append(own)
        return entries

    def parts(
        self, sentence: Sentence, c: Candidates, weights: Array
    ) -> dict[tuple[str, str], Array]:
        """Each tree's score by group and feature."""
        parts: dict[tuple[str, str], Array] = {}
        dense = whole_tree.tree_features(c, self._unique, self.columns.dense)
        for name, own in zip(self._names, (dense * weights[: self.columns.dense]).T):
            parts[name] = parts.get(name, 0) + own
        [table], links = per_word.word_tables([sentence]), self._links(sentence, c)
        for template, offset in zip(self.columns.templates, self.columns.offsets[:, None]):
            single = self._words._replace(
                templates=per_word.compile_word_templates([template]), offsets=offset
            )
            rows, columns, values = per_word.word_entries(single, c, table, links)
            name = str(self.columns.groups[offset[0]]), per_word.in_words(template)
            parts[name] = np.bincount(rows, values * weights[columns], len(dense))
        rows, columns, values = self._plugin_entries(sentence, c)
        for group in self._plugins:
            own = values * weights[columns] * (self.columns.groups[columns] == group)
            parts["user", group.removeprefix(PREFIX)] = np.bincount(rows, own, len(dense))
        return parts

    def matrix(
        self, sentences: Sequence[Sentence], lists: Sequence[Candidates]
    ) -> sparse.coo_array:
        """A row for each tree of each list."""
        return self.columns.matrix(
            [whole_tree.tree_features(c, self._unique, self.columns.dense) for c in lists],
            self._entries(sentences, lists),
        )

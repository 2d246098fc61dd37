"""What every phrase-structure parser does, and what it learns from.

Its settings hold `chains`, the model's list of them, and `headed`, whether the trees are derived
from dependencies. If so, they also hold the dependency parsers' `labels` and `own_labels`.
"""

from collections.abc import Sequence
from typing import Protocol

from rerank.features.parameters import Settings
from rerank.kernels import Array
from rerank.treebanks.brackets import tree_brackets
from rerank.treebanks.projection import project
from rerank.treebanks.sentence import Sentence
from rerank.treebanks.trees import gold_tree


class PhraseChart(Protocol):
    def nbest(self, count: int) -> list[Array]:
        """For each sentence, the brackets of one to `count` distinct trees, best first."""

    def score(self, candidates: Sequence[Array]) -> list[Array]:
        """For each sentence, two scores [tree, 2] of any brackets."""


def gold_brackets(sentences: Sequence[Sentence], settings: Settings) -> list[Array]:
    """Each sentence's own tree [bracket, 3], without padding. Unknown chains become bare."""
    if settings["headed"]:
        labels = {label: number for number, label in enumerate(settings["labels"])}
        trees = [project(gold_tree(sentence, labels))[0] for sentence in sentences]
    else:
        chains = {tuple(chain): number for number, chain in enumerate(settings["chains"])}
        trees = [tree_brackets(sentence.trees[0], chains)[0] for sentence in sentences]
    return [tree[tree.any(1)] for tree in trees]

"""What the two hashed linear parsers share: word columns, a score memo and the training loop."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rerank.features import linear
from rerank.features.linear import Learner
from rerank.features.parameters import Parameters, Settings
from rerank.features.replacement import frequent_words, replace_rare
from rerank.features.spelling import (
    MORPHOLOGY,
    NO_VALUE,
    SPELLING,
    morphology_table,
    spelling_table,
    word_morphology,
)
from rerank.kernels import Array, inner, kernel
from rerank.treebanks.folds import Progress, epoch_count, epochs
from rerank.treebanks.sentence import Sentence, Treebank, words_of
from rerank.treebanks.trees import Trees, gold_tree

COLUMNS = ("word", "lemma", "rival", "ending", *MORPHOLOGY)
UPOS = COLUMNS.index("upos")


def word_tables(sentences: Sequence[Sentence], arrays: dict[str, Array]) -> list[Array]:
    """For each sentence, hashes [word, COLUMNS] with a row for the root.

    `rival` is the core of the tagger's second choice, where it is in real doubt.
    """
    words = words_of(sentences)
    core = MORPHOLOGY.index("core")
    tags = word_morphology(words)
    rivals = tags[:, core].copy()
    doubted = [i for i, word in enumerate(words) if len(word.tags) > 1 and word.tags[1][1] > 0.1]
    rivals[doubted] = morphology_table(words[i].tags[1][0] for i in doubted)[:, core]
    spelling = spelling_table([word.form for word in words])
    endings = spelling[:, SPELLING.index("suffix2")]
    table = np.column_stack([*replace_rare(words, spelling, tags, arrays), rivals, endings, tags])
    lengths = np.array([len(sentence) for sentence in sentences])
    starts = np.cumsum(lengths) - lengths
    return np.split(np.insert(table, starts, NO_VALUE, 0), (starts + np.arange(len(starts)))[1:])


class Memo(NamedTuple):
    """Remembers scores by key; a newer key pushes out an older one. Key 0 is empty."""

    keys: Array  # [cell]
    values: Array  # [cell, width]


@kernel
def new_memo(least: int, width: int) -> Memo:
    size = 256
    while size < min(least, 1 << 20):
        size *= 2
    return Memo(np.zeros(size, np.int64), np.empty((size, width), np.float32))


@inner
def combine(key: int, value: int) -> int:
    """Hash `value` into a 64-bit key."""
    key = (key ^ value) * 0x2545F4914F6CDD1D
    return key ^ (key >> 32 & 0xFFFFFFFF)


@inner
def claim(memo: Memo, key: int) -> tuple[int, bool]:
    """The cell of a key, and whether the caller has to fill in its values."""
    cell = (key >> 8) & (len(memo.keys) - 1)
    fresh = memo.keys[cell] != key | 1
    memo.keys[cell] = key | 1
    return cell, fresh


class HashedChart(NamedTuple):
    """Each sentence's keys and memo, and the parser's two functions of them."""

    scorers: list[Any]
    search: Callable[[Any, int], Trees]
    tree_scores: Callable[[Any, Array, Array], Array]

    def nbest(self, count: int) -> list[Trees]:
        return [self.search(scorer, count) for scorer in self.scorers]

    def score(self, candidates: Sequence[Trees]) -> list[Array]:
        return [self.tree_scores(s, *trees) for s, trees in zip(self.scorers, candidates)]


Update = Callable[[Learner, Array, Trees, int], None]
"""Adds the gradient for a sentence's word table, gold tree and source."""


def train_hashed(
    update: Update,
    treebanks: Sequence[Treebank],
    settings: Settings,
    seed: int,
    start: Parameters | None,
    progress: Progress,
) -> Parameters:
    arrays = frequent_words(treebanks, settings["rare_threshold"], start)
    tables = [word_tables(treebank.sentences, arrays) for treebank in treebanks]
    labels = {label: index for index, label in enumerate(settings["labels"])}
    trees = [[gold_tree(sentence, labels) for sentence in t.sentences] for t in treebanks]
    weights = start.arrays["weights"] if start else linear.zero_weights(settings["bits"])
    learner = linear.new_learner(weights, settings["damping"])
    rng = np.random.default_rng(seed)
    for epoch in epochs(treebanks, epoch_count(treebanks, settings), rng, progress):
        for t, s in epoch:
            # Dropout: without it, a few lexical features fit the data and the rest stay idle.
            table = tables[t][s].copy()
            hidden = rng.random(table.shape) < settings["dropout"]
            hidden[:, UPOS] = False
            table[hidden] = rng.integers(2**32, size=hidden.sum())
            update(learner, table, trees[t][s], treebanks[t].source)
            linear.step(learner, settings["rate"])
    return Parameters(settings, arrays | {"weights": linear.averaged(learner)})

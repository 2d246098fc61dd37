"""Dividing sentences into folds, and ordering them for training."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rerank.treebanks.phrase_tree import unescape
from rerank.treebanks.sentence import Sentence, Treebank, Word

_PRETRAINING_WORDS = 2_000_000

Progress = Callable[[float], None]
"""Told what share of a job is done."""


def no_progress(share: float) -> None:
    """The `Progress` of a job that nobody watches."""


def text_key(sentence: Sentence) -> bytes:
    """Identifies a sentence's text, whatever its tokenization, case and quotation marks."""
    text = "".join(token.form for token in sentence.tokens()).casefold()
    letters = "".join(filter(str.isalnum, text)) or text
    return hashlib.blake2b(letters.encode(), digest_size=12).digest()


def word_key(sentence: Sentence) -> bytes:
    """The `text_key` of the words as a tree has them, which knows no multiword tokens."""
    return text_key(Sentence([Word(word.id, unescape(word.form)) for word in sentence]))


def assign_folds(sentences: Sequence[Sentence], count: int) -> list[int]:
    """A fold for each sentence. Sentences with one text share a fold.

    Folds are runs of neighbours, so that, like new text, they mostly come from unseen documents.
    """
    keys = [text_key(sentence) for sentence in sentences]
    ranks = {key: rank for rank, key in enumerate(dict.fromkeys(keys))}
    return [ranks[key] * count // len(ranks) for key in keys]


def epoch_count(treebanks: Sequence[Treebank], settings: dict[str, Any]) -> int:
    """For a linear model. Pretraining makes fewer passes, and fewest over a large corpus."""
    if not all(treebank.source for treebank in treebanks):
        return settings["epochs"]
    size = max(sum(treebank.size for treebank in treebanks), 1)
    return min(settings["pretraining_epochs"], -(-_PRETRAINING_WORDS // size))


def epochs(
    treebanks: Sequence[Treebank], count: int, rng: np.random.Generator, progress: Progress
) -> Iterator[list[tuple[int, int]]]:
    """For each epoch, shuffled pairs of a treebank's index and a sentence's index.

    Beside treebanks of source 0, the others only rehearse what pretraining taught: they get
    equal shares of a sample about as large as source 0.
    """
    own = sum(treebank.size for treebank in treebanks if treebank.source == 0)
    others = sum(treebank.source != 0 for treebank in treebanks)
    for epoch in range(count):
        pairs: list[tuple[int, int]] = []
        for t, treebank in enumerate(treebanks):
            order = rng.permutation(len(treebank.sentences))
            if own and treebank.source and treebank.size:
                order = order[: len(order) * own // (others * treebank.size)]
            pairs += [(t, s) for s in order.tolist()]
        yield [pairs[i] for i in rng.permutation(len(pairs))]
        progress((epoch + 1) / count)

"""Tagged sentences as the network's inputs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, count
from operator import itemgetter

import numpy as np
import torch
from torch.nn import functional

from rerank.features.parameters import Parameters, Settings
from rerank.features.replacement import replace_rare
from rerank.features.sources.describer import forms_of
from rerank.features.sources.vectors import ONE, word_vectors
from rerank.features.spelling import SPELLING, spelling_table, tag_parts, word_morphology
from rerank.features.templates import find
from rerank.kernels import Array
from rerank.neural.encoder import Inputs
from rerank.treebanks.sentence import Sentence, Tag, words_of

_FORM = SPELLING.index("form")
_BATCH = 1000


def lexical_hashes(
    sentences: Sequence[Sentence], settings: Settings, arrays: dict[str, Array]
) -> Array:
    """Hashes [word, feature] of the word or its replacement, the lemma and the spelling."""
    words, columns = words_of(sentences), [SPELLING.index(name) for name in settings["spelling"]]
    spelling = spelling_table([word.form for word in words])
    replaced = replace_rare(words, spelling, word_morphology(words), arrays)
    table = np.column_stack([*replaced, spelling[:, columns]])
    if settings.get("marks"):
        marks = spelling[:, _FORM] * [not word.form[0].isalnum() for word in words]
        ends = np.cumsum([len(sentence) for sentence in sentences]) - 1
        after, before = np.roll(marks, -1), marks.copy()
        after[ends] = before[ends] = 1
        table = np.column_stack([table, np.roll(before, 1), after])
    # The same letters are one feature as a prefix and another as a suffix.
    return table + np.arange(table.shape[1], dtype=np.uint32)


def padded_width(length: int) -> int:
    """Room for a sentence and the root, in few sizes: torch compiles kernels for each shape.

    >>> [padded_width(length) for length in (1, 14, 15, 16, 40)]
    [2, 16, 16, 18, 44]
    """
    step = 1 << max(1, int(length).bit_length() - 4)
    return (length // step + 1) * step


def length_batches(lengths: Array, order: Array, size: int) -> Iterator[Array]:
    """Cut `order`, which sorts the sentences by falling length, into batches of `size` words."""
    start = 0
    while start < len(order):
        end = start + max(1, size // padded_width(lengths[order[start]]))
        yield order[start:end]
        start = end


@lru_cache(16)
def _part_marks(names: tuple[str, ...]) -> Callable[[Tag], bytes]:
    """A function that gives floats [part]: 1 for those that a tag has."""

    @lru_cache(5000)
    def marks(tag: Tag) -> bytes:
        own = set(tag_parts(tag))
        return np.fromiter(map(own.__contains__, names), np.float32).tobytes()

    return marks


def like_lengths(sentences: Sequence[Sentence]) -> Iterator[Array]:
    """The numbers of the sentences, in the batches that a network predicts for."""
    lengths = np.array([len(sentence.words) for sentence in sentences])
    return length_batches(lengths, np.argsort(-lengths, kind="stable"), _BATCH)


class InputTable:
    """Indices of the features of many sentences, a row a word. Row 0 pads and is the root."""

    def __init__(
        self, sentences: Sequence[Sentence], parameters: Parameters, *, learning: bool = False
    ) -> None:
        settings, arrays = parameters
        self._sentences, self._settings = sentences, settings
        self._width = padded_width if learning else lambda length: length + 1
        self.lengths = np.array([len(sentence) for sentence in sentences])
        self._starts = np.cumsum(self.lengths) - self.lengths
        indices = find(arrays["vocabulary"], lexical_hashes(sentences, settings, arrays))
        self._lexical = torch.from_numpy(np.vstack([np.zeros(indices.shape[1], np.int64), indices]))
        self._part_names = tuple(settings["parts"])
        self._parts = self.part_table([word.tags for word in words_of(sentences)])

    def part_table(self, tags: Sequence[Sequence[tuple[Tag, float]]]) -> torch.Tensor:
        """The probability [row, part] of each part, from each word's tags with theirs."""
        if not self._part_names:
            return torch.zeros(len(tags) + 1, 0)
        pairs = list(chain.from_iterable(tags))
        numbers = defaultdict[Tag, int](count().__next__)
        cells = np.fromiter(map(numbers.__getitem__, map(itemgetter(0), pairs)), np.int64)
        amounts = np.fromiter(map(itemgetter(1), pairs), np.float32)
        parts = np.frombuffer(bytearray().join(map(_part_marks(self._part_names), numbers)), "f")
        starts = np.fromiter(chain([0, 0], map(len, tags)), np.int64).cumsum()[:-1]
        return functional.embedding_bag(
            torch.from_numpy(cells),
            torch.from_numpy(parts).view(-1, len(self._part_names)),
            torch.from_numpy(starts),
            mode="sum",
            per_sample_weights=torch.from_numpy(amounts),
        ).half()

    def rows(self, batch: Array) -> torch.Tensor:
        """The row [sentence, position] of each word of the sentences in `batch`."""
        positions = np.arange(self._width(self.lengths[batch].max()))
        is_word = (positions > 0) & (positions <= self.lengths[batch, None])
        return torch.from_numpy(is_word * (self._starts[batch, None] + positions))

    def inputs(self, batch: Array, sources: Array) -> Inputs:
        rows, sentences = self.rows(batch), [self._sentences[s] for s in batch]
        vectors = {}
        for source, size in self._settings.get("vectors", {}).items():
            padded = np.zeros((*rows.shape, size), np.int8)
            for row, sentence in enumerate(sentences):
                padded[row, 1 : len(sentence.words) + 1] = word_vectors(sentence, source)
            vectors[source] = torch.from_numpy(np.divide(padded, ONE, dtype=np.float32))
        return Inputs(
            functional.embedding(rows, self._lexical),
            functional.embedding(rows, self._parts).float(),
            torch.from_numpy(sources),
            torch.from_numpy(self.lengths[batch] + 1),
            vectors,
            forms_of(sentences) if "tuned" in self._settings else [],
        )

    def batches(self) -> Iterator[tuple[Array, Inputs]]:
        """For predicting: the numbers of sentences of like length, and their inputs."""
        for batch in like_lengths(self._sentences):
            yield batch, self.inputs(batch, np.zeros_like(batch))

"""The convolutional letter tagger, after Sorokin and Kravtsova (2018) and Sapin and Bolshakova."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rerank.devices import device_of
from rerank.features.parameters import Parameters, Settings
from rerank.features.sources.dictionary import Dictionary
from rerank.features.sources.vectors import ONE
from rerank.kernels import Array
from rerank.taggers import chain
from rerank.taggers.morphemes import relatives
from rerank.taggers.morphemes.relatives import FIRST_LETTER, Memory
from rerank.treebanks.morphemes import UPOS

VOWELS = set("aeiouyæøœəɛɔıαεηιουωаеиоуыэюяіїєәөү")
_FARTHEST = 8
_BATCH, _ROUNDING = 160, 128


@cache
def _sound(point: int) -> int:
    """0 for no letter, 1 for a consonant, 2 for a vowel."""
    letter = chr(point)
    return letter.isalpha() + (letter != "й" and normalize("NFD", letter)[0] in VOWELS)


class Letters(NamedTuple):
    """Words in one row of positions, with two empty ones between them."""

    indices: Tensor  # [position, 4]: the letter, its sound, its distance to the start and the end
    features: Tensor  # [position, feature]
    words: Tensor  # [position]: its word
    traits: Tensor  # [word, trait]


def word_traits(
    words: Sequence[str], tags: Sequence[str], settings: Settings, dictionary: Dictionary | None
) -> Array:
    """Bytes [word, trait]: the given part of speech, and the dictionary's commonest grammemes."""
    traits = np.zeros((len(words), len(UPOS) + settings["grammemes"]), np.int8)
    for row, tag in enumerate(tags):
        if tag in settings["upos"]:
            traits[row, UPOS.index(tag)] = ONE
    for start in range(0, len(words) if dictionary else 0, 10_000):
        assert dictionary
        vectors = dictionary.vectors(words[start : start + 10_000])[:, : settings["grammemes"]]
        traits[start : start + 10_000, len(UPOS) : len(UPOS) + vectors.shape[1]] = vectors
    return traits


class Network(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        hidden, labels = settings["hidden"], 4 * len(settings["classes"])
        self.dropout = settings["dropout"]
        sizes = [FIRST_LETTER + len(settings["alphabet"]), 3, _FARTHEST + 1, _FARTHEST + 1]
        self.offsets = torch.tensor(np.cumsum(sizes) - sizes)
        self.letters = nn.EmbeddingBag(sum(sizes), hidden, mode="sum")
        nn.init.normal_(self.letters.weight, std=0.2)
        self.features = nn.Linear(relatives.feature_count(labels), hidden)
        self.traits = nn.Linear(len(UPOS) + settings["grammemes"], hidden, bias=False)
        self.norms = nn.ModuleList(nn.LayerNorm(hidden) for _ in settings["kernels"])
        self.layers = nn.ModuleList(
            nn.Conv2d(hidden, hidden, (1, k), padding=(0, k // 2)) for k in settings["kernels"]
        )
        self.labels = nn.Linear(hidden, labels)

    def _drop(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        # Drawing a number for every unit would cost as much as the convolution.
        mask = (torch.rand(61, x.shape[1]) >= self.dropout) / (1 - self.dropout)
        return x * mask.to(x).repeat(len(x) // 61 + 1, 1)[: len(x)]

    def forward(self, letters: Letters) -> Tensor:
        """Scores [position, label]."""
        letters = Letters(*(own.to(self.labels.weight.device) for own in letters))
        x = self.letters(letters.indices + self.offsets.to(letters.indices)) + self.features(
            letters.features
        )
        x = x + self.traits(letters.traits).index_select(0, letters.words)
        is_letter = letters.indices[:, :1] > relatives.END
        for norm, layer in zip(self.norms, self.layers):
            image = self._drop(norm(x) * is_letter)[None, None].permute(0, 3, 1, 2)
            x = x + functional.relu(layer(image).permute(0, 2, 3, 1)[0, 0])
        return self.labels(self._drop(x)).float().cpu()


class Reader:
    """Turns words in lower case into the network's input."""

    def __init__(self, settings: Settings, memory: Memory) -> None:
        self._memory, self._labels = memory, 4 * len(settings["classes"])
        self._alphabet = np.array([ord(letter) for letter in settings["alphabet"]], np.uint32)
        self.hidden = np.zeros(memory.owners[-1] + 2, np.bool_)
        """The training words that do not vote. The last place stands for none."""

    def read(
        self, words: Sequence[str], traits: Array, own: Array, rounding: int
    ) -> tuple[Letters, chain.Runs]:
        """The positions are padded to a multiple of `rounding`: torch compiles for each shape."""
        codes, points, runs = relatives.lay_out(words, self._alphabet)
        owners = np.repeat(range(len(words)), runs.ends - runs.starts + 2)
        distinct, numbers = np.unique(points, return_inverse=True)
        sounds, places = np.array(list(map(_sound, distinct.tolist())))[numbers], range(len(codes))
        edges = np.clip([places - runs.starts[owners], runs.ends[owners] - places], 0, _FARTHEST)
        padding = (0, -len(codes) % rounding)
        features = relatives.letter_features(
            np.pad(codes, padding), runs, self._memory, self._labels, own, self.hidden
        )
        indices = np.pad(np.column_stack([codes, sounds, *edges]), (padding, (0, 0)))
        arrays = indices, features, np.pad(owners, padding), traits / np.float32(ONE)
        return Letters(*map(torch.from_numpy, arrays)), runs


def label_steps(settings: Settings) -> Array:
    """Classes follow each other as in training."""
    sequels = set(map(tuple, settings["sequels"]))
    return chain.step_scores(len(settings["classes"]), lambda *pair: pair in sequels)


class LetterTagger:
    def __init__(self, parameters: Parameters, dictionary: Dictionary | None) -> None:
        settings, arrays = parameters
        self._settings = settings
        self._dictionary = dictionary if settings["grammemes"] else None
        self._reader = Reader(settings, Memory(*(arrays[name] for name in Memory._fields)))
        self._steps = label_steps(settings)
        with torch.random.fork_rng([]):
            self._network = Network(settings).eval()
        weights = {
            name: torch.from_numpy(arrays[f"/{name}"]) for name in self._network.state_dict()
        }
        self._network.load_state_dict(weights)
        self._network.to(device_of(settings), memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.inference_mode()
    def cuts(self, words: Sequence[str], tags: Sequence[str]) -> list[list[tuple[int, int, int]]]:
        """The start, end and class of each morph of words in lower case."""
        traits, result = word_traits(words, tags, self._settings, self._dictionary), []
        for start in range(0, len(words), _BATCH):
            batch = words[start : start + _BATCH]
            letters, runs = self._reader.read(
                batch, traits[start : start + _BATCH], np.full(len(batch), -1), _ROUNDING
            )
            result += chain.best_pieces(self._network(letters), runs, self._steps)
        return result

"""Training the letter tagger, as a CRF over the well-formed sequences of labels."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from rerank.devices import device_of
from rerank.features.parameters import Parameters, Settings
from rerank.features.sources.dictionary import Dictionary
from rerank.kernels import Array
from rerank.neural.training import optimise
from rerank.taggers import chain
from rerank.taggers.morphemes import relatives
from rerank.taggers.morphemes.letters import Network, Reader, label_steps, word_traits
from rerank.treebanks.folds import Progress
from rerank.treebanks.morphemes import UPOS, Analysis

SETTINGS: Settings = {
    "hidden": 128,
    "kernels": [5, 3, 3],
    "grammemes": 64,
    "dropout": 0.15,
    "hidden_relatives": 0.15,
    "lemma_share": 0.3,
    "rarest_sequel": 1 / 4000,
    "epochs": 10,
    "form_epochs": 16,
    "fewest_steps": 3000,
    "most_epochs": 40,
    "batch": 1536,
    "rate": 4e-3,
    "decay": 0.1,
    "beta2": 0.98,
    "cooling": 0.8,
}

Paradigm = Sequence[Analysis]
"""A word of the training files, and then forms built from it."""


def _labels(analysis: Analysis, classes: dict[str, int]) -> list[int]:
    """With a 0 for the position on either side."""
    return [0, *chain.piece_labels((len(text), classes[kind]) for text, kind in analysis.morphs), 0]


def _inventories(analyses: Sequence[Analysis], settings: Settings) -> Settings:
    """The rarest sequences of classes are taken for slips of the annotation."""
    kinds = Counter(tuple(kind for _, kind in analysis.morphs) for analysis in analyses)
    classes, sequels = sorted({kind for own in kinds for kind in own}), Counter[tuple[int, int]]()
    for own, count in kinds.items():
        sequels.update(
            dict.fromkeys(pairwise([chain.EDGE, *map(classes.index, own), chain.EDGE]), count)
        )
    least = settings["rarest_sequel"] * len(analyses)
    return {
        "alphabet": "".join(sorted({letter for own in analyses for letter in own.word})),
        "classes": classes,
        "sequels": [pair for pair, count in sequels.items() if count >= least],
        "upos": sorted({analysis.upos for analysis in analyses} - {""}),
    }


def _memory(given: Sequence[Analysis], settings: Settings) -> relatives.Memory:
    alphabet = np.array([ord(letter) for letter in settings["alphabet"]], np.uint32)
    codes, _, runs = relatives.lay_out([analysis.word for analysis in given], alphabet)
    classes = {kind: number for number, kind in enumerate(settings["classes"])}
    labels = np.array([label for own in given for label in _labels(own, classes)], np.uint8)
    owners = np.repeat(np.arange(len(given), dtype=np.int32), runs.ends - runs.starts + 2)
    return relatives.Memory(codes, labels, owners, relatives.suffix_order(codes, runs))


def _schedule(
    sizes: Array, lengths: Array, settings: Settings, rng: np.random.Generator
) -> list[Array]:
    """Batches of words that just fill the positions. An epoch has a word of each paradigm."""
    firsts, room = np.cumsum(sizes) - sizes, settings["batch"]
    epochs = settings["form_epochs" if sizes.max() > 1 else "epochs"]
    epochs = max(epochs, settings["fewest_steps"] * room // (lengths[firsts] + 2).sum())
    batches = []
    for _ in range(min(epochs, settings["most_epochs"])):
        inflected = rng.random(len(sizes)) > settings["lemma_share"]
        words = rng.permutation(firsts + inflected * rng.integers(sizes > 1, sizes))
        ends, start = np.cumsum([0, *(lengths[words] + 2)]), 0
        while start < len(words):
            end = int(np.searchsorted(ends, ends[start] + room, "right")) - 1
            batches.append(words[start:end])
            start = end
    return batches


def train_letters(
    paradigms: Sequence[Paradigm],
    settings: Settings,
    seed: int,
    dictionary: Dictionary | None,
    progress: Progress,
) -> Parameters:
    """The words are in lower case, and their morphs spell them."""
    analyses = [analysis for paradigm in paradigms for analysis in paradigm]
    settings = settings | _inventories(analyses, settings)
    steps = label_steps(settings | _inventories(analyses, {"rarest_sequel": 0}))  # slips included
    settings["grammemes"] *= bool(dictionary)
    memory, rng = _memory([own[0] for own in paradigms], settings), np.random.default_rng(seed)
    reader = Reader(settings, memory)
    words, classes = [own.word for own in analyses], settings["classes"]
    traits = word_traits(words, [own.upos for own in analyses], settings, dictionary)
    numbers = {kind: number for number, kind in enumerate(classes)}
    gold = [bytes(_labels(analysis, numbers)[1:-1]) for analysis in analyses]
    sizes = np.array([len(paradigm) for paradigm in paradigms])
    owners = np.repeat(range(len(sizes)), sizes)

    def loss(batch: Array) -> Tensor:
        reader.hidden[:] = rng.random(len(reader.hidden), np.float32) < settings["hidden_relatives"]
        shown = traits[batch]
        shown[rng.random(len(batch)) < 0.5, : len(UPOS)] = 0  # it is not always known
        letters, runs = reader.read(
            [words[word] for word in batch], shown, owners[batch], settings["batch"]
        )
        labels = np.frombuffer(b"".join([gold[word] for word in batch]), np.uint8)
        return chain.surrogate_loss(network(letters), runs, steps, labels) / settings["batch"]

    batches = _schedule(sizes, np.array([len(word) for word in words]), settings, rng)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = Network(settings).to(device_of(settings))
        optimise(network, loss, batches, settings, progress)
    weights = {f"/{name}": tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    return Parameters(settings, memory._asdict() | weights)

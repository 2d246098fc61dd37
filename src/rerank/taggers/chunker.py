"""The chunker: a small BiLSTM over tagged words, under a CRF of well-formed labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from rerank.features.parameters import Parameters, Settings
from rerank.kernels import Array
from rerank.neural import training
from rerank.neural.encoder import Encoder, Inputs, load_network
from rerank.neural.inputs import InputTable
from rerank.taggers import chain
from rerank.treebanks.chunks import chunks_of
from rerank.treebanks.folds import Progress, no_progress
from rerank.treebanks.phrase_tree import Phrase
from rerank.treebanks.projection import derived_tree
from rerank.treebanks.sentence import Sentence, Treebank

SETTINGS: Settings = {
    **training.SETTINGS,
    "most_features": 3000,
    "most_classes": 100,
    "spelling": ["shape", "prefix3", "suffix1", "suffix2", "suffix3"],
    "embedding": 48,
    "hidden": 80,
    "dropout": 0.25,
    "input_dropout": 0.15,
    "epochs": 30,
    "rate": 6e-3,
    "fine_tuning_rate": 3e-3,
}
COST = 600


class Network(nn.Module):
    def __init__(self, settings: Settings, lexical: int, parts: int) -> None:
        super().__init__()
        self.encoder = Encoder(settings, lexical, parts)
        self.labels = nn.Linear(2 * settings["hidden"], 4 * len(settings["classes"]))
        self.gold_parts = nn.Linear(2 * settings["hidden"], parts)

    def forward(self, inputs: Inputs) -> tuple[Tensor, chain.Runs, Tensor]:
        """Scores [row, label], the rows of each sentence's words, and the encoder's states."""
        states = self.encoder(inputs)
        firsts = states.shape[1] * np.arange(len(states))
        runs = chain.Runs(firsts + 1, firsts + inputs.lengths.numpy())
        return self.labels(states).flatten(0, 1).float(), runs, states


def _steps(settings: Settings) -> Array:
    return chain.step_scores(len(settings["classes"]), lambda *_: True)


class Chunker:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters, self._network = parameters, load_network(Network, parameters)
        self._steps = _steps(parameters.settings)

    @torch.inference_mode()
    def chunks(self, tagged: Sequence[Sentence]) -> list[list[Phrase]]:
        table, classes = InputTable(tagged, self._parameters), self._parameters.settings["classes"]
        found = {}
        for batch, inputs in table.batches():
            scores, runs, _ = self._network(inputs)
            for s, pieces in zip(batch.tolist(), chain.best_pieces(scores, runs, self._steps)):
                found[s] = [
                    Phrase(classes[kind], start, end) for start, end, kind in pieces if kind
                ]
        return [found[s] for s in range(len(tagged))]


def gold_chunks(sentence: Sentence) -> list[Phrase]:
    """From its phrase structure, or else from that which its dependencies project."""
    if sentence.trees:
        return chunks_of(sentence.trees[0])
    words = [replace(word, upos=(word.gold or word.tag).upos) for word in sentence.words]
    return chunks_of(derived_tree(words, [w.head or 0 for w in words], [w.deprel for w in words]))


def _labels(chunks: list[Phrase], length: int, classes: dict[str, int]) -> list[int]:
    """Class 0 is outside, a word at a time."""
    labels = [chain.SINGLE] * length
    for label, start, end in chunks:
        if label in classes:
            labels[start:end] = chain.piece_labels([(end - start, classes[label])])
    return labels


def _train(
    treebanks: Sequence[Treebank],
    settings: Settings,
    seed: int,
    start: Parameters | None,
    progress: Progress,
) -> Parameters:
    classes, steps = {name: n for n, name in enumerate(settings["classes"])}, _steps(settings)
    gold = [_labels(gold_chunks(s), len(s), classes) for t in treebanks for s in t.sentences]

    def loss(network: Network, inputs: Inputs, batch: Array, _: Tensor) -> tuple[Tensor, Tensor]:
        scores, runs, states = network(inputs)
        labels = np.concatenate([gold[s] for s in batch])
        return chain.surrogate_loss(scores, runs, steps, labels), network.gold_parts(states)

    return training.train_network(Network, loss, treebanks, settings, seed, start, progress)


def train_chunker(
    treebanks: Sequence[Treebank], settings: Settings, seed: int, progress: Progress = no_progress
) -> Parameters:
    """From trees with predicted tags. It pretrains on those of other sources than 0."""
    own = (sentence for t in treebanks if not t.source for sentence in t.sentences)
    counts = Counter(chunk.label for sentence in own for chunk in gold_chunks(sentence))
    settings = settings | {
        "classes": ["", *(label for label, _ in counts.most_common(settings["most_classes"]))],
        "sources": 1 + max(treebank.source for treebank in treebanks),
    }
    foreign = [treebank for treebank in treebanks if treebank.source]
    start = _train(foreign, settings, seed, None, no_progress) if foreign else None
    return _train(treebanks, settings, seed, start, progress)

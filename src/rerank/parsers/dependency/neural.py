"""The neural graph parser: n-best lists and tree scores from the network's arc probabilities."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rerank.features.parameters import Parameters, Settings
from rerank.kernels import Array
from rerank.neural import training
from rerank.neural.encoder import IMPOSSIBLE, load_network
from rerank.neural.inputs import InputTable, length_batches
from rerank.parsers.dependency.constraints import FREE, Constraint
from rerank.parsers.dependency.network import Network
from rerank.parsers.dependency.neural_training import train_neural
from rerank.parsers.dependency.spanning import graph_of, k_best_trees
from rerank.treebanks.sentence import Sentence
from rerank.treebanks.trees import ROOT_LABEL, Trees

_BATCH = 1500
_FEWEST_HEADS, _MOST_HEADS = 4, 8
_LABELS = 3


class _Batch(NamedTuple):
    sentences: list[int]
    arcs: Tensor  # log probabilities [row, dependent, head]
    label_states: Tensor


class NeuralChart:
    """A tree's score is the sum of the log probabilities of its arcs and of their labels."""

    @torch.inference_mode()
    def __init__(self, network: Network, table: InputTable, own_labels: int) -> None:
        self._network, self._lengths, self._own_labels = network, table.lengths, own_labels
        self._batches = []
        for batch in length_batches(table.lengths, np.argsort(-table.lengths), _BATCH):
            arcs, label_states, _ = network(table.inputs(batch, np.zeros_like(batch)))
            self._batches.append(_Batch(batch.tolist(), arcs, label_states.contiguous()))

    def _labels(self, batch: _Batch, rows: Tensor, heads: Tensor, dependents: Tensor) -> Tensor:
        """Log probabilities [arc, label]."""
        scores = self._network.label_scores(batch.label_states, rows, heads, dependents)
        scores = scores[:, : self._own_labels]
        allowed = (heads == 0)[:, None] == (torch.arange(self._own_labels) == ROOT_LABEL)
        return scores.masked_fill(~allowed, IMPOSSIBLE).log_softmax(-1)

    def _likely_arcs(self, batch: _Batch, count: int) -> Tensor:
        """Marks each word's best heads, and the word before it so that a tree exists."""
        width = batch.arcs.shape[1]
        likely = torch.zeros_like(batch.arcs, dtype=torch.bool)
        heads = min(max(count, _FEWEST_HEADS), _MOST_HEADS, width)
        likely.scatter_(2, batch.arcs.topk(heads, sorted=False).indices, True)
        positions = torch.arange(width)
        likely[:, positions[1:], positions[:-1]] = True
        lengths = torch.from_numpy(self._lengths[batch.sentences])
        is_word = (positions > 0) & (positions <= lengths[:, None])
        return likely & is_word[:, :, None] & (batch.arcs > IMPOSSIBLE / 2)

    def _constrain(self, batch: _Batch, likely: Array, constraints: Sequence[Constraint]) -> Tensor:
        """Changes the `likely` arcs in place, and returns the given labels [row, word]."""
        labels = np.full(likely.shape[:2], FREE)
        for row, s in enumerate(batch.sentences):
            given, size = constraints[s], self._lengths[s] + 1
            own, labels[row, :size] = likely[row, :size, :size], given.labels
            # One word may be the root, and any free word may depend on it: so a tree exists.
            root = np.where(given.roots, batch.arcs[row, :size, 0].numpy(), -np.inf).argmax()
            own[1:, root], own[root, root], own[root, 0] = True, False, True
            own[:, 0] &= given.roots
            fixed = np.flatnonzero(given.heads != FREE)
            own[fixed] = False
            own[fixed, given.heads[fixed]] = True
        return torch.from_numpy(labels)

    @torch.inference_mode()
    def nbest(self, count: int, constraints: Sequence[Constraint] = ()) -> list[Trees]:
        lists = {}
        for batch in self._batches:
            likely = self._likely_arcs(batch, _MOST_HEADS if constraints else count)
            given = self._constrain(batch, likely.numpy(), constraints) if constraints else None
            where = rows, dependents, heads = likely.nonzero(as_tuple=True)
            logs = self._labels(batch, rows, heads, dependents)
            if given is not None:
                wanted = given[rows, dependents][:, None]
                others = (wanted != FREE) & (wanted != torch.arange(self._own_labels))
                logs = logs.masked_fill(others, IMPOSSIBLE)
            top = logs.topk(min(_LABELS, self._own_labels))
            arc, choice = (top.values > IMPOSSIBLE / 2).nonzero(as_tuple=True)
            scores = (batch.arcs[where][arc] + top.values[arc, choice]).numpy()
            labels = top.indices[arc, choice].int().numpy()
            edge_heads, edge_dependents = heads[arc].numpy(), dependents[arc].numpy()
            starts = np.searchsorted(rows[arc].numpy(), np.arange(len(batch.sentences) + 1))
            for s, span in zip(batch.sentences, map(slice, starts, starts[1:])):
                graph = graph_of(
                    self._lengths[s], edge_heads[span], edge_dependents[span], scores[span]
                )
                edges = k_best_trees(graph, count)
                lists[s] = trees = Trees(graph.heads[edges], labels[span][edges])
                trees.heads[:, 0] = trees.labels[:, 0] = 0
        return [lists[s] for s in range(len(lists))]

    @torch.inference_mode()
    def word_scores(self, candidates: Sequence[Trees]) -> list[Array]:
        """For each sentence, log probabilities [tree, word, 2] of the head and of the label."""
        scores = {}
        for batch in self._batches:
            # Candidates share most arcs; each distinct one is labelled once.
            used = np.zeros(batch.arcs.shape, bool)
            cells = [
                (row, np.arange(1, self._lengths[s] + 1), candidates[s].heads[:, 1:])
                for row, s in enumerate(batch.sentences)
            ]
            for cell in cells:
                used[cell] = True
            rows, dependents, heads = map(torch.from_numpy, used.nonzero())
            labels = self._labels(batch, rows, heads, dependents).numpy()
            numbers = used.cumsum().reshape(used.shape) - 1
            for s, cell in zip(batch.sentences, cells):
                chosen = labels[numbers[cell], candidates[s].labels[:, 1:]]
                scores[s] = np.stack([batch.arcs.numpy()[cell], chosen], -1)
        return [scores[s] for s in range(len(scores))]

    def score(self, candidates: Sequence[Trees]) -> list[Array]:
        return [own.sum(1, dtype=float) for own in self.word_scores(candidates)]


class NeuralParser:
    COST: ClassVar[int] = 3000
    SETTINGS: ClassVar[Settings] = {
        **training.SETTINGS,
        "arc": 192,
        "label": 96,
        "rank": 32,
        "iterations": 2,
    }

    def __init__(self, parameters: Parameters) -> None:
        self._parameters, self._network = parameters, load_network(Network, parameters)

    def chart(self, sentences: Sequence[Sentence]) -> NeuralChart:
        table = InputTable(sentences, self._parameters)
        return NeuralChart(self._network, table, self._parameters.settings["own_labels"])

    train = staticmethod(train_neural)

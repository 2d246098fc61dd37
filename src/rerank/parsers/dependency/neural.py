"""The neural graph parser: n-best lists and tree scores from the network's arc probabilities."""

from collections.abc import Sequence
from itertools import pairwise
from typing import ClassVar

import numpy as np
import torch

from rerank.features.linear import best_indices, highest
from rerank.features.parameters import Parameters, Settings
from rerank.kernels import Array, kernel
from rerank.neural import training
from rerank.neural.encoder import IMPOSSIBLE, load_network
from rerank.neural.inputs import InputTable
from rerank.parsers.dependency.constraints import FREE, Constraint
from rerank.parsers.dependency.network import Network
from rerank.parsers.dependency.neural_training import train_neural
from rerank.parsers.dependency.spanning import Graph, k_best_trees
from rerank.treebanks.sentence import Sentence
from rerank.treebanks.trees import ROOT_LABEL, Trees

_MOST_HEADS, _LABELS = 8, 3
# A short list seldom gets as far as an arc that is so much less likely than its word's best.
_SHORT_LIST, _REACH = 5, 4.5
_POSSIBLE = IMPOSSIBLE / 2


@kernel
def _likely_arcs(logs: Array, sizes: Array, count: int, reach: float) -> Array:
    """Marks each word's best heads. An infinite `reach` adds the word before, so a tree exists."""
    likely, best, start = np.zeros(len(logs), np.bool_), np.empty(count, np.int64), 0
    for size in sizes:
        for word in range(1, size):
            row = start + word * size
            own = logs[row : row + size]
            for k in range(best_indices(own, max(highest(own) - reach, _POSSIBLE), best)):
                likely[row + best[k]] = True
            likely[row + word - 1] |= reach == np.inf
        start += size * size
    return likely


@kernel
def _best_trees(
    size: int, cells: Array, logs: Array, labels: Array, count: int
) -> tuple[Array, Array]:
    """Heads and labels, from a sentence's sorted cells, with `logs` and `labels` [arc, label]."""
    room, best, edges = _LABELS * len(cells), np.empty(_LABELS, np.int64), 0
    starts, scores = np.zeros(size + 1, np.int64), np.empty(room)
    heads, dependents = np.empty(room, np.int64), np.empty(room, np.int64)
    names = np.empty(room, np.int64)
    for arc in range(len(cells)):
        for k in range(best_indices(labels[arc], _POSSIBLE, best)):
            dependents[edges], heads[edges] = divmod(cells[arc], size)
            scores[edges], names[edges] = logs[arc] + labels[arc, best[k]], best[k]
            edges += 1
        starts[cells[arc] // size + 1] = edges
    chosen = k_best_trees(Graph(starts, heads, dependents, scores[:edges]), count)
    trees = np.zeros(chosen.shape, np.int32), np.zeros(chosen.shape, np.int32)
    for tree in range(len(chosen)):
        for word in range(1, size):
            edge = chosen[tree, word]
            trees[0][tree, word], trees[1][tree, word] = heads[edge], names[edge]
    return trees


class NeuralChart:
    """A tree's score is the sum of the log probabilities of its arcs and of their labels.

    An arc is a *cell* of one array, in which the sentences' squares [dependent, head] follow
    each other.
    """

    @torch.inference_mode()
    def __init__(self, network: Network, table: InputTable, own_labels: int) -> None:
        self._network, self._sizes = network, table.lengths + 1
        self._starts = np.append(0, np.cumsum(self._sizes**2))
        self._logs = np.empty(self._starts[-1], np.float32)
        self._first_states, states = np.empty_like(self._sizes), list[torch.Tensor]()
        for batch, inputs in table.batches():
            arcs, label_states, _ = network(inputs)
            for s, own, size in zip(batch.tolist(), arcs.numpy(), self._sizes[batch].tolist()):
                self._square(self._logs, s)[:] = own[:size, :size]
            rows = arcs.shape[1] * np.arange(len(batch))
            self._first_states[batch] = sum(map(len, states)) + rows
            states.append(label_states.flatten(0, 1))
        self._states = torch.cat(states)[:, None]
        # Trees share most arcs; each is labelled once, and `_rows` has its row of `_labels`.
        self._rows = np.full(len(self._logs), -1, np.int32)
        self._labels = np.empty((0, own_labels), np.float32)

    def _square(self, cells: Array, s: int) -> Array:
        return cells[self._starts[s] : self._starts[s + 1]].reshape(self._sizes[s], -1)

    @torch.inference_mode()
    def _label(self, wanted: Array) -> None:
        """Add log probabilities of labels, for the cells that a mask has."""
        cells, count = np.flatnonzero(wanted & (self._rows < 0)), self._labels.shape[1]
        if not len(cells):
            return
        owners = np.searchsorted(self._starts, cells, "right") - 1
        dependents, heads = np.divmod(cells - self._starts[owners], self._sizes[owners])
        arcs = map(torch.from_numpy, (self._first_states[owners], heads, dependents))
        scores = self._network.label_scores(self._states, *arcs)[:, :count]
        scores.numpy()[heads == 0] = IMPOSSIBLE
        scores.numpy()[:, ROOT_LABEL] = np.where(heads == 0, 0, IMPOSSIBLE)
        self._rows[cells] = len(self._labels) + np.arange(len(cells))
        self._labels = np.concatenate([self._labels, scores.log_softmax(-1).numpy()])

    def _constrain(self, likely: Array, s: int, given: Constraint) -> None:
        # One word may be the root, and any free word may depend on it: so a tree exists.
        own = self._square(likely, s)
        root = np.where(given.roots, self._square(self._logs, s)[:, 0], -np.inf).argmax()
        own[1:, root], own[root, root], own[root, 0] = True, False, True
        own[:, 0] &= given.roots
        fixed = np.flatnonzero(given.heads != FREE)
        own[fixed] = False
        own[fixed, given.heads[fixed]] = True

    def _decode(
        self, likely: Array, sentences: Sequence[int], count: int, constraints: Sequence[Constraint]
    ) -> list[Trees]:
        self._label(likely)
        cells, lists = np.flatnonzero(likely), []
        logs, labels = self._logs[cells], self._labels[self._rows[cells]]
        firsts = np.searchsorted(cells, self._starts).tolist()
        for s in sentences:
            size, arcs = self._sizes[s], slice(firsts[s], firsts[s + 1])
            own = cells[arcs] - self._starts[s]
            if constraints:
                wanted = constraints[s].labels[own // size, None]
                labels[arcs][(wanted != FREE) & (wanted != np.arange(labels.shape[1]))] = IMPOSSIBLE
            lists.append(Trees(*_best_trees(size, own, logs[arcs], labels[arcs], count)))
        return lists

    def nbest(self, count: int, constraints: Sequence[Constraint] = ()) -> list[Trees]:
        lists, due = {}, list(range(len(self._sizes)))
        if count <= _SHORT_LIST and not constraints:
            likely = _likely_arcs(self._logs, self._sizes, _SHORT_LIST, _REACH)
            lists = dict(zip(due, self._decode(likely, due, count, ())))
            due = [s for s in due if not len(lists[s].heads)]
        if due:
            likely = _likely_arcs(self._logs, self._sizes, _MOST_HEADS, np.inf)
            likely &= np.isin(np.arange(len(self._sizes)), due).repeat(self._sizes**2)
            for s, given in enumerate(constraints):
                self._constrain(likely, s, given)
            lists.update(zip(due, self._decode(likely, due, count, constraints)))
        return list(lists.values())

    def _scores(self, candidates: Sequence[Trees]) -> tuple[Array, Array, list[int]]:
        """Those [position, 2] of all trees in a row, each tree's first, and each list's first."""
        heads, labels = (np.concatenate(column, None) for column in zip(*candidates))
        counts = [len(own.heads) for own in candidates]
        sizes = self._sizes.repeat(counts)
        firsts = np.cumsum(sizes) - sizes
        bases = self._starts[:-1].repeat(counts) - firsts * sizes
        cells = bases.repeat(sizes) + np.arange(len(heads)) * sizes.repeat(sizes) + heads
        wanted = np.zeros(len(self._logs), bool)
        wanted[cells] = True
        wanted[self._starts[:-1]] = False
        self._label(wanted)
        scores = np.empty((len(cells), 2))
        scores[:, 0], scores[:, 1] = self._logs[cells], self._labels[self._rows[cells], labels]
        scores[firsts] = 0
        return scores, firsts, np.cumsum([0, *counts]).tolist()

    def word_scores(self, candidates: Sequence[Trees]) -> list[Array]:
        """For each sentence, log probabilities [tree, word, 2] of the head and of the label."""
        scores = self._scores(candidates)[0]
        pieces = np.split(scores, np.cumsum([own.heads.size for own in candidates])[:-1])
        return [own.reshape(-1, size, 2)[:, 1:] for own, size in zip(pieces, self._sizes)]

    def score(self, candidates: Sequence[Trees]) -> list[Array]:
        scores, firsts, lists = self._scores(candidates)
        sums = np.add.reduceat(scores, firsts)
        return [sums[first:last] for first, last in pairwise(lists)]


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

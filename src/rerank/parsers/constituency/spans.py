"""The neural span parser: n-best lists, tree scores and function tags."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from rerank.features.parameters import Parameters, Settings
from rerank.kernels import Array
from rerank.neural import training
from rerank.neural.encoder import load_network
from rerank.neural.inputs import InputTable
from rerank.parsers.constituency.bracketing import Bracketing
from rerank.parsers.constituency.forest import RIGHT, Forest, edge_heads
from rerank.parsers.constituency.k_best import k_best
from rerank.parsers.constituency.span_network import LabelStates, SpanNetwork
from rerank.treebanks.brackets import BARE, CHAIN, END, START, flat_brackets
from rerank.treebanks.phrase_tree import TOP
from rerank.treebanks.sentence import Sentence

SETTINGS: Settings = {
    **training.SETTINGS,
    "most_features": 16_000,
    "span": 160,
    "label": 96,
    "margin": 0.5,
}
_FLOOR = 1e-3
_LABELS = 3
_UNSEEN = 1e-8


class SpanParser:
    def __init__(self, parameters: Parameters) -> None:
        settings, arrays = self.parameters = parameters
        self.network = load_network(SpanNetwork, parameters)
        self.bracketing = Bracketing(arrays["rules"], settings)
        chains = settings["chains"][: settings["own_labels"] + 1 if settings["headed"] else None]
        self.class_chains = np.array([chain for chain, _, _ in settings["classes"]])
        self.members = (self.class_chains[:, None] == np.arange(len(chains))).astype(np.float32)
        is_top = np.array([list(chain[:1]) == [TOP] for chain in chains])
        self.allowed = np.array([~is_top & (np.arange(len(chains)) != BARE), is_top])
        """[whether the span is the whole sentence, chain]"""

    def chart(self, sentences: Sequence[Sentence]) -> "SpanChart":
        return SpanChart(self, InputTable(sentences, self.parameters))


class SpanChart:
    """A tree's scores are the sum of its spans' scores, and the log probability of its chains."""

    @torch.inference_mode()
    def __init__(self, parser: SpanParser, table: InputTable) -> None:
        self._parser, self._lengths = parser, table.lengths
        self._batches: list[tuple[list[int], LabelStates]] = []
        self._scores: dict[int, Array] = {}
        for batch, inputs in table.batches():
            scores, states, _ = parser.network(inputs)
            self._batches.append((batch.tolist(), states))
            for s, own, gaps in zip(batch.tolist(), scores.numpy(), table.lengths[batch] + 1):
                self._scores[s] = own[:gaps, :gaps]

    @cached_property
    def _forests(self) -> list[Forest]:
        scores = (self._scores[s] for s in range(len(self._scores)))
        return [self._parser.bracketing.forest(own, _FLOOR / 100, _FLOOR)[0] for own in scores]

    @torch.inference_mode()
    def _labelled(self, spans: Sequence[Array], chains: bool = True) -> list[tuple[Array, Array]]:
        """For each sentence, a table, and the row in it of each of its `spans` [..., start, end].

        The table has log probabilities of chains, given that the span has one, or else of classes.
        """
        result: dict[int, tuple[Array, Array]] = {}
        for sentences, states in self._batches:
            used = np.zeros((len(sentences), *[states.edges.shape[1]] * 2), bool)
            cells = [(row, spans[s][..., 0], spans[s][..., 1]) for row, s in enumerate(sentences)]
            for cell in cells:
                used[cell] = True
            rows, starts, ends = where = used.nonzero()
            scores: Tensor = self._parser.network.label_scores(
                states, *map(torch.from_numpy, where)
            )
            table = scores.softmax(-1).numpy() + np.float32(_UNSEEN)
            if chains:
                is_whole = ends - starts == self._lengths[sentences][rows]
                table = (table @ self._parser.members + _UNSEEN) * self._parser.allowed[
                    1 * is_whole
                ]
                table = table / (table.sum(1, keepdims=True) + 1e-30)
            table, numbers = np.log(table + 1e-30), np.zeros(used.shape, np.int32)
            numbers[where] = np.arange(len(rows))
            result |= {s: (table, numbers[cell]) for s, cell in zip(sentences, cells)}
        return [result[s] for s in range(len(result))]

    def nbest(self, count: int) -> list[Array]:
        spans = [forest.nodes[edge_heads(forest), :2] for forest in self._forests]
        closing = [forest.edges[:, RIGHT] < 0 for forest in self._forests]
        labelled = self._labelled([own[mask] for own, mask in zip(spans, closing)])
        lists = []
        for s, (forest, closes, (table, rows)) in enumerate(zip(self._forests, closing, labelled)):
            if not len(forest.roots):
                lists.append(flat_brackets(self._lengths[s]))
                continue
            # A unary edge becomes one for each of the span's likeliest chains.
            best = np.argsort(-table[rows], 1)[:, :_LABELS]
            values = table[rows[:, None], best]
            possible = values > np.log(1e-20)
            copies = np.ones(len(closes), np.int32)
            copies[closes] = possible.sum(1)
            unary = closes.repeat(copies)
            scores, chains = np.zeros(len(unary)), np.zeros(len(unary), np.int32)
            scores[unary] = (values + self._scores[s][tuple(spans[s][closes].T)][:, None])[possible]
            chains[unary] = best[possible]
            firsts = np.append(0, copies).cumsum(dtype=np.int32)[forest.firsts]
            labelled_forest = forest._replace(firsts=firsts, edges=forest.edges.repeat(copies, 0))
            lists.append(k_best(labelled_forest, scores, chains, count)[0])
        return lists

    def bracket_scores(self, brackets: Sequence[Array]) -> list[Array]:
        """For each sentence's `brackets` [..., 3], the scores [..., 2] of span and of chain."""
        scores = []
        for s, (own, (table, rows)) in enumerate(zip(brackets, self._labelled(brackets))):
            starts, ends, chains = own[..., START], own[..., END], own[..., CHAIN]
            parts = np.stack([self._scores[s][starts, ends], table[rows, chains]], -1)
            scores.append(parts * (chains != BARE)[..., None])
        return scores

    def score(self, candidates: Sequence[Array]) -> list[Array]:
        return [scores.sum(1, dtype=float) for scores in self.bracket_scores(candidates)]

    def class_scores(self, candidates: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
        """For each sentence, log probabilities [row, class], and each bracket's row."""
        return iter(self._labelled(candidates, chains=False))

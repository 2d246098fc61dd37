"""The neural graph parser's loss."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rerank.features.parameters import Parameters, Settings
from rerank.kernels import Array
from rerank.neural.encoder import IMPOSSIBLE, Inputs
from rerank.neural.training import train_network
from rerank.parsers.dependency.network import Network
from rerank.treebanks.folds import Progress, no_progress
from rerank.treebanks.sentence import Treebank
from rerank.treebanks.trees import gold_tree


def train_neural(
    treebanks: Sequence[Treebank],
    settings: Settings,
    seed: int,
    start: Parameters | None = None,
    progress: Progress = no_progress,
) -> Parameters:
    indices = {label: index for index, label in enumerate(settings["labels"])}
    trees = [gold_tree(sentence, indices) for t in treebanks for sentence in t.sentences]
    heads, labels = (
        torch.from_numpy(np.concatenate([[0], *(array[0, 1:] for array in column)]))
        for column in zip(*trees)
    )

    def loss(network: Network, inputs: Inputs, _: Array, rows: Tensor) -> tuple[Tensor, Tensor]:
        gold = rows.flatten()
        arcs, label_states, states = network(inputs)
        cells = torch.arange(len(gold))
        row, dependent = cells // arcs.shape[1], cells % arcs.shape[1]
        label_scores = network.label_scores(label_states, row, heads[gold], dependent)
        labelling = functional.cross_entropy(
            label_scores, labels[gold], reduction="none", label_smoothing=settings["smoothing"]
        )
        possible = arcs > IMPOSSIBLE / 2
        any_head = ((arcs * possible).sum(-1) / possible.sum(-1)).flatten()
        attaching = -arcs[row, dependent, heads[gold]] - settings["smoothing"] * any_head
        return (attaching + labelling)[gold > 0].sum(), network.gold_parts(states)

    return train_network(Network, loss, treebanks, settings, seed, start, progress)

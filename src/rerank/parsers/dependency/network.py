"""The neural graph parser's network.

Biaffine arcs (Dozat and Manning, 2017), refined by mean-field inference over sibling and
grandparent scores (Wang and Tu, 2020).
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from rerank.features.parameters import Settings

IMPOSSIBLE = -1e9


class Inputs(NamedTuple):
    """A padded batch. Position 0 is the root; index 0 of every embedding adds nothing."""

    lexical: Tensor  # [sentence, position, feature]: the word, its lemma and its spelling
    parts: Tensor  # [sentence, position, part]: the probability of each part of a tag
    sources: Tensor  # [sentence]
    lengths: Tensor  # [sentence], with the root


def _dropout(x: Tensor, rate: float, shape: tuple[int, ...]) -> Tensor:
    """Dropout with one mask of `shape`: drawing a number per unit costs as much as the LSTM."""
    return x * ((torch.rand(shape) >= rate) / (1 - rate)).to(x.dtype)


def distance_classes(offsets: Tensor) -> Tensor:
    """Signed distances on a logarithmic scale, as numbers from 0 to 24."""
    steps = (2 * torch.log2(offsets.abs() + 1.0) + 0.01).long().clamp(max=13) - 1
    return offsets.sign() * steps + 12


class Encoder(nn.Module):
    """Embeddings and a BiLSTM."""

    def __init__(self, settings: Settings, lexical: int, parts: int) -> None:
        super().__init__()
        size, hidden = settings["embedding"], settings["hidden"]
        self.dropout, self.input_dropout = settings["dropout"], settings["input_dropout"]
        self.feature_dropout = settings["feature_dropout"]
        self.lexical = nn.EmbeddingBag(lexical + 1, size, mode="sum", padding_idx=0)
        self.parts = nn.Linear(parts, size, bias=False)
        self.sources = nn.Embedding(settings["sources"], 2 * size)
        self.root = nn.Parameter(torch.randn(2 * size))
        nn.init.normal_(self.lexical.weight, std=settings["lexical_scale"])
        nn.init.normal_(self.parts.weight, std=0.3)
        nn.init.zeros_(self.sources.weight)
        # Two one-way LSTMs a layer: packed sequences would miss the fast CPU kernels.
        widths = [2 * size] + [2 * hidden] * (settings["layers"] - 1)
        self.rightward = nn.ModuleList(nn.LSTM(width, hidden, batch_first=True) for width in widths)
        self.leftward = nn.ModuleList(nn.LSTM(width, hidden, batch_first=True) for width in widths)

    def _embed(self, inputs: Inputs) -> Tensor:
        batch, width, _ = inputs.lexical.shape
        features = inputs.lexical.flatten(0, 1)
        if self.training:
            features = features * (torch.rand(features.shape) >= self.feature_dropout)
        views = [self.lexical(features).view(batch, width, -1), self.parts(inputs.parts)]
        if self.training:
            views = [_dropout(view, self.input_dropout, (batch, width, 1)) for view in views]
        x = torch.cat(views, -1)
        x = torch.cat([self.root.expand(batch, 1, -1), x[:, 1:]], 1)
        return x + self.sources(inputs.sources)[:, None]

    def drop(self, x: Tensor) -> Tensor:
        return _dropout(x, self.dropout, (len(x), 1, x.shape[-1])) if self.training else x

    def forward(self, inputs: Inputs) -> Tensor:
        x = self._embed(inputs)
        batch, width, _ = x.shape
        positions = torch.arange(width)
        mirror = inputs.lengths[:, None] - 1 - positions
        mirror = torch.where(mirror >= 0, mirror, positions) + width * torch.arange(batch)[:, None]

        def reverse(y: Tensor) -> Tensor:
            return y.flatten(0, 1).index_select(0, mirror.flatten()).view(batch, width, -1)

        for layer, (rightward, leftward) in enumerate(zip(self.rightward, self.leftward)):
            dropped = self.drop(x)
            y = torch.cat([rightward(dropped)[0], reverse(leftward(reverse(dropped))[0])], -1)
            x = x + y if layer else y
        return self.drop(x)


def second_order_messages(beliefs: Tensor, factors: tuple[Tensor, ...]) -> Tensor:
    """The expected sibling and grandparent score that each arc would bring.

    `beliefs` [sentence, dependent, head] are arc probabilities. The five `factors`
    [sentence, position, rank] score siblings s, d under h as sum(parent[h] child[s] child[d]),
    and a chain g → h → d as sum(upper[g] middle[h] lower[d]). In this form the sums over third
    words are matrix products, and no table of triples is ever built.
    """
    parent, child, upper, middle, lower = factors
    children = beliefs.mT @ torch.cat([child, lower], -1)
    siblings, grandchildren = children.chunk(2, -1)
    as_dependent = torch.cat([child, lower, middle * grandchildren], -1)
    as_head = torch.cat([parent * siblings, middle * (beliefs @ upper), upper], -1)
    # A word is not its own sibling.
    return as_dependent @ as_head.mT - beliefs * ((child * child) @ parent.mT)


class Network(nn.Module):
    def __init__(self, settings: Settings, lexical: int, parts: int) -> None:
        super().__init__()
        width, arc, label = 2 * settings["hidden"], settings["arc"], settings["label"]
        self.iterations = settings["iterations"]
        self.encoder = Encoder(settings, lexical, parts)
        self.sizes = [arc, arc, 2 * label]
        self.project = nn.Linear(width, 2 * arc + 2 * label)
        self.factors = nn.Linear(width, 5 * settings["rank"])
        self.biaffine = nn.Linear(arc, arc)
        self.distances = nn.Linear(arc, 25)
        self.label_distances = nn.Embedding(25, label)
        self.label_mix = nn.Linear(3 * label, label)
        self.labels = nn.Linear(label, len(settings["labels"]))
        self.gold_parts = nn.Linear(width, parts)
        for weight in (self.biaffine.weight, self.distances.weight, self.label_distances.weight):
            nn.init.zeros_(weight)

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor, Tensor]:
        """Log probabilities [sentence, dependent, head], label states, and encoder states."""
        states = self.encoder(inputs)
        projected = self.encoder.drop(functional.leaky_relu(self.project(states), 0.1))
        dependents, heads, label_states = projected.split(self.sizes, -1)
        positions = torch.arange(states.shape[1])
        distances = distance_classes(positions - positions[:, None]).expand(len(states), -1, -1)
        arcs = (self.biaffine(dependents) @ heads.mT).float()
        arcs = arcs + self.distances(dependents).gather(2, distances)
        present = positions < inputs.lengths[:, None]
        arcs = arcs.masked_fill(~present[:, None] | (positions == positions[:, None]), IMPOSSIBLE)
        is_word = (present & (positions > 0))[:, :, None]
        factors = self.factors(states).chunk(5, -1)
        refined = arcs
        for _ in range(self.iterations):
            refined = arcs + second_order_messages(refined.softmax(-1) * is_word, factors)
        return refined.log_softmax(-1), label_states, states

    def label_scores(
        self, states: Tensor, rows: Tensor, heads: Tensor, dependents: Tensor
    ) -> Tensor:
        """Scores [arc, label] for arcs given by their sentence's row, head and dependent."""
        as_head, as_dependent = states.flatten(0, 1).chunk(2, -1)
        head = as_head.index_select(0, rows * states.shape[1] + heads)
        dependent = as_dependent.index_select(0, rows * states.shape[1] + dependents)
        mixed = self.label_mix(torch.cat([head, dependent, head * dependent], -1))
        mixed = mixed + self.label_distances(distance_classes(heads - dependents))
        return self.labels(functional.leaky_relu(mixed, 0.1)).float()

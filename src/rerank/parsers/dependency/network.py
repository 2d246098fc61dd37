"""The neural graph parser's network.

Biaffine arcs (Dozat and Manning, 2017), refined by mean-field inference over sibling and
grandparent scores (Wang and Tu, 2020).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rerank.features.parameters import Settings
from rerank.neural.encoder import IMPOSSIBLE, Encoder, Inputs, distance_classes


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

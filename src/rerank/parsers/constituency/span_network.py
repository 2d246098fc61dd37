"""The span parser's network: which spans are phrases, then their labels (Zhang et al., 2020)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from rerank.features.parameters import Settings
from rerank.neural.encoder import Encoder, Inputs, distance_classes

_WIDTHS = 25
_HIGHEST_SCORE = 40  # a product of several such odds still fits in a float


class LabelStates(NamedTuple):
    """[sentence, gap, …]. Gap k is after word k, or before the first."""

    edges: Tensor  # as a span's left edge, then as its right edge
    sums: Tensor  # of weighted word states up to the gap, and last of the weights


class SpanNetwork(nn.Module):
    def __init__(self, settings: Settings, lexical: int, parts: int) -> None:
        super().__init__()
        width, span, label = 2 * settings["hidden"], settings["span"], settings["label"]
        self.encoder = Encoder(settings, lexical, parts)
        self.sizes = [span, span, 2 * label]
        self.project = nn.Linear(width, sum(self.sizes))
        self.words = nn.Linear(width, label + 1)
        self.biaffine = nn.Linear(span, span)
        self.left_widths, self.right_widths = nn.Linear(span, _WIDTHS), nn.Linear(span, _WIDTHS)
        self.label_widths = nn.Embedding(_WIDTHS, label)
        self.label_mix = nn.Linear(4 * label, label)
        self.labels = nn.Linear(label, len(settings["classes"]))
        self.gold_parts = nn.Linear(width, parts)
        for layer in (self.biaffine, self.left_widths, self.right_widths, self.label_widths):
            for weight in layer.parameters():
                nn.init.zeros_(weight)

    def forward(self, inputs: Inputs) -> tuple[Tensor, LabelStates, Tensor]:
        """Scores [sentence, start, end], label states, and encoder states."""
        states = self.encoder(inputs)
        positions = torch.arange(states.shape[1])
        before, after = states.chunk(2, -1)
        after = after.roll(-1, 1) * (positions + 1 < inputs.lengths[:, None])[:, :, None]
        gaps = functional.leaky_relu(self.project(torch.cat([before, after], -1)), 0.1)
        lefts, rights, edges = self.encoder.drop(gaps).split(self.sizes, -1)
        widths = distance_classes(positions - positions[:, None]).expand(len(states), -1, -1)
        scores = (self.biaffine(lefts) @ rights.mT).float() + self.left_widths(lefts).gather(
            2, widths
        )
        scores = scores + self.right_widths(rights).gather(2, widths.mT).mT
        scores = _HIGHEST_SCORE * torch.tanh(scores / _HIGHEST_SCORE)
        # Attention within a span finds its head; running sums give it for every span at once.
        words = self.words(states).float()
        weights = (4 * torch.tanh(words[:, :, -1:] / 4)).exp()
        sums = torch.cat([words[:, :, :-1] * weights, weights], -1).cumsum(1)
        return scores, LabelStates(edges.contiguous(), sums), states

    def label_scores(
        self, states: LabelStates, rows: Tensor, starts: Tensor, ends: Tensor
    ) -> Tensor:
        """Scores [span, class] for spans given by their sentence's row, start and end."""
        first, last = (rows * states.edges.shape[1] + gaps for gaps in (starts, ends))
        as_left, as_right = states.edges.flatten(0, 1).chunk(2, -1)
        left, right = as_left.index_select(0, first), as_right.index_select(0, last)
        sums = states.sums.flatten(0, 1)
        within = sums.index_select(0, last) - sums.index_select(0, first)
        head = (within[:, :-1] / within[:, -1:].clamp(min=0.01)).to(left.dtype)
        mixed = self.label_mix(torch.cat([left, right, left * right, head], -1))
        mixed = mixed + self.label_widths(distance_classes(ends - starts))
        return self.labels(functional.leaky_relu(mixed, 0.1)).float()

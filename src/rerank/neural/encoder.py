"""The encoder: embeddings and a BiLSTM."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from rerank.devices import CPU, device_of
from rerank.errors import RerankError
from rerank.features.parameters import Parameters, Settings
from rerank.features.sources.describer import ENCODER
from rerank.features.sources.pretrained import Pretrained
from rerank.neural.quantised import quantise

IMPOSSIBLE = -1e9

Module = TypeVar("Module", bound=nn.Module)
Architecture = Callable[[Settings, int, int], Module]
"""Builds a network from its settings and its numbers of lexical features and of tag parts."""


class Inputs(NamedTuple):
    """A padded batch. Position 0 is the root; index 0 of every embedding adds nothing."""

    lexical: Tensor  # [sentence, position, feature]: the word, its lemma and its spelling
    parts: Tensor  # [sentence, position, part]: the probability of each part of a tag
    sources: Tensor  # [sentence]
    lengths: Tensor  # [sentence], with the root
    vectors: dict[str, Tensor]  # by source, [sentence, position, dimension]
    forms: list[list[str]]  # for a network that fine-tunes a pretrained encoder

    def to(self, device: torch.device) -> "Inputs":
        vectors = {source: own.to(device) for source, own in self.vectors.items()}
        lexical, parts, sources, lengths = (own.to(device) for own in self[:4])
        return Inputs(lexical, parts, sources, lengths, vectors, self.forms)


def _dropout(x: Tensor, rate: float, shape: tuple[int, ...]) -> Tensor:
    """Dropout with one mask of `shape`: drawing a number per unit costs as much as the LSTM."""
    return x * ((torch.rand(shape) >= rate) / (1 - rate)).to(x)


def distance_classes(offsets: Tensor) -> Tensor:
    """Signed distances on a logarithmic scale, as numbers from 0 to 24."""
    steps = (2 * torch.log2(offsets.abs() + 1.0) + 0.01).long().clamp(max=13) - 1
    return offsets.sign() * steps + 12


class Encoder(nn.Module):
    def __init__(self, settings: Settings, lexical: int, parts: int) -> None:
        super().__init__()
        size, hidden = settings["embedding"], settings["hidden"]
        self.dropout, self.input_dropout = settings["dropout"], settings["input_dropout"]
        self.feature_dropout = settings["feature_dropout"]
        width = size if parts else 2 * size
        self.lexical = nn.EmbeddingBag(lexical + 1, width, mode="sum", padding_idx=0)
        self.parts = nn.Linear(parts, size, bias=False) if parts else None
        self.sources = nn.Embedding(settings["sources"], 2 * size)
        self.root = nn.Parameter(torch.randn(2 * size))
        nn.init.normal_(self.lexical.weight, std=settings["lexical_scale"])
        if self.parts:
            nn.init.normal_(self.parts.weight, std=0.3)
        nn.init.zeros_(self.sources.weight)
        # Two one-way LSTMs a layer: packed sequences would miss the fast CPU kernels.
        widths = [2 * size] + [2 * hidden] * (settings["layers"] - 1)
        self.rightward = nn.ModuleList(nn.LSTM(width, hidden, batch_first=True) for width in widths)
        self.leftward = nn.ModuleList(nn.LSTM(width, hidden, batch_first=True) for width in widths)
        sizes = settings.get("vectors", {}).items()
        self.vectors = nn.ModuleDict({name: nn.Linear(n, 2 * size, False) for name, n in sizes})
        self._pretrained = (
            Pretrained(settings["tuned"], device_of(settings)) if "tuned" in settings else None
        )
        if self._pretrained:
            self.tuned = self._pretrained.layers().requires_grad_()

    def _described(self, inputs: Inputs, source: str) -> Tensor:
        x = inputs.vectors[source]
        if source == ENCODER and self._pretrained:
            positions = torch.arange(x.shape[1], device=x.device)
            is_word = (positions > 0) & (positions < inputs.lengths[:, None])
            x = x.index_put((is_word,), self._pretrained.states(inputs.forms).clamp(-1, 1).to(x))
        x = self.vectors[source](self.drop(x) if source == ENCODER else x)
        return _dropout(x, self.input_dropout / 2, (*x.shape[:2], 1)) if self.training else x

    def _embed(self, inputs: Inputs) -> Tensor:
        batch, width, _ = inputs.lexical.shape
        features = inputs.lexical.flatten(0, 1)
        if self.training:
            features = features * (torch.rand(features.shape) >= self.feature_dropout).to(features)
        views = [self.lexical(features).view(batch, width, -1)]
        views += [self.parts(inputs.parts)] if self.parts else []
        if self.training:
            views = [_dropout(view, self.input_dropout, (batch, width, 1)) for view in views]
        x = sum((self._described(inputs, source) for source in self.vectors), torch.cat(views, -1))
        x = torch.cat([self.root.expand(batch, 1, -1), x[:, 1:]], 1)
        return x + self.sources(inputs.sources)[:, None]

    def drop(self, x: Tensor) -> Tensor:
        return _dropout(x, self.dropout, (len(x), 1, x.shape[-1])) if self.training else x

    def forward(self, inputs: Inputs) -> Tensor:
        """States [sentence, position, unit], on the CPU wherever they were computed."""
        x = self._embed(inputs.to(self.root.device))
        batch, width, _ = x.shape
        positions = torch.arange(width)
        mirror = inputs.lengths[:, None] - 1 - positions
        mirror = torch.where(mirror >= 0, mirror, positions) + width * torch.arange(batch)[:, None]
        mirror = mirror.to(x.device)

        def reverse(y: Tensor) -> Tensor:
            return y.flatten(0, 1).index_select(0, mirror.flatten()).view(batch, width, -1)

        for layer, (rightward, leftward) in enumerate(zip(self.rightward, self.leftward)):
            dropped = self.drop(x)
            y = torch.cat([rightward(dropped)[0], reverse(leftward(reverse(dropped))[0])], -1)
            x = x + y if layer else y
        return self.drop(x).cpu()


class _Uninitialised(TorchFunctionMode):
    """Skips drawing random weights, which takes longer than reading the trained ones."""

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        skipped = getattr(func, "__module__", None) == nn.init.__name__
        return None if skipped else func(*args, **kwargs or {})


def load_network(architecture: Architecture[Module], parameters: Parameters) -> Module:
    settings, arrays = parameters
    try:
        # Building a network may draw random numbers; the caller's generator must not notice.
        with torch.random.fork_rng([]), _Uninitialised():
            network = architecture(settings, len(arrays["vocabulary"]), len(settings["parts"]))
        weights = {name: torch.from_numpy(arrays[name]) for name in network.state_dict()}
        network.load_state_dict(weights, assign=True)
    except (KeyError, RuntimeError):
        raise RerankError(
            "the model is damaged: a network's sizes do not fit its weights"
        ) from None
    if (device := device_of(settings)) != CPU:
        network.encoder.to(device)
    # Beside a pretrained encoder, bytes would save little and magnify that one's rounding errors.
    elif ENCODER not in settings.get("vectors", {}):
        quantise(network)
    return network.eval()

"""Trained layers in 8-bit integers, for parsing on a CPU.

Each row of the input has a scale of its own, and sums of integers are exact. So a sentence's result
does not depend on the rest of its batch.
"""

import numpy as np
import torch
from torch import Tensor, nn

from rerank.kernels import Array, inner

_MOST = np.float32(127)
_HALF, _ONE, _SATURATED = np.float32(0.5), np.float32(1), np.float32(4.97)
_NUMERATOR = np.array([135135, 17325, 378, 1], np.float32)
_DENOMINATOR = np.array([135135, 62370, 3150, 28], np.float32)
_TINY, _UNSIGNED = np.float32(1e-20).view(np.int32), np.int32(2**31 - 1)
_HAS_VNNI = torch.cpu._is_vnni_supported()


@inner
def _fill_bytes(values: Array, bits: Array, scales: Array, tops: Array, steps: Array) -> None:
    """`bits` and `tops` are `values` and `scales` seen as integers, whose maximum is vectorised."""
    for row in range(len(values)):
        top = _TINY
        for column in range(values.shape[1]):
            top = max(top, np.int32(bits[row, column] & _UNSIGNED))
        tops[row] = top
        factor = _MOST / scales[row]
        scales[row] /= _MOST
        for column in range(values.shape[1]):
            steps[row, column] = np.int32(np.rint(values[row, column] * factor))


def _bytes(x: Tensor) -> tuple[Tensor, Array]:
    """[row, column], and what a step of each row is worth."""
    values, scales = x.contiguous().numpy(), np.empty(len(x), np.float32)
    steps = torch.empty(x.shape, dtype=torch.int8)
    _fill_bytes(values, values.view(np.int32), scales, scales.view(np.int32), steps.numpy())
    return steps, scales


@inner
def _rescale(sums: Array, rows: Array, columns: Array, bias: Array, values: Array) -> None:
    for row in range(len(sums)):
        for c in range(len(columns)):
            values[row, c] = np.float32(sums[row, c]) * rows[row] * columns[c] + bias[c]


class ByteLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        """`weight` is [output, input]."""
        super().__init__()
        steps, self.scales = _bytes(weight.detach())
        self.steps = steps.T if _HAS_VNNI else steps.T.float()
        self.bias = np.zeros_like(self.scales) if bias is None else bias.detach().numpy()

    def sums(self, steps: Tensor) -> Array:
        """Without instructions for bytes, floats give the same integers sooner."""
        if self.steps.dtype == torch.int8:
            return torch._int_mm(steps, self.steps).numpy()
        return (steps.float() @ self.steps).int().numpy()

    def of_bytes(self, steps: Tensor, scales: Array) -> Array:
        values = np.empty((len(steps), len(self.scales)), np.float32)
        _rescale(self.sums(steps), scales, self.scales, self.bias, values)
        return values

    def forward(self, x: Tensor) -> Tensor:
        values = self.of_bytes(*_bytes(x.flatten(0, -2)))
        return torch.from_numpy(values).view(*x.shape[:-1], len(self.scales))


@inner
def _tanh(x: np.float32) -> np.float32:
    """Within 1e-4, by a Padé approximant, which unlike the real one runs in vector registers."""
    x = x if x < _SATURATED else _SATURATED
    x = x if x > -_SATURATED else -_SATURATED
    square, n, d = x * x, _NUMERATOR, _DENOMINATOR
    above = n[0] + square * (n[1] + square * (n[2] + square * n[3]))
    return x * above / (d[0] + square * (d[1] + square * (d[2] + square * d[3])))


@inner
def _step(
    inflow: Array,
    rows: Array,
    recurrent: Array,
    columns: Array,
    position: int,
    cells: Array,
    hidden: Array,
    states: Array,
) -> None:
    """Advance each sentence by a word. `columns` has both sums' scales, the bias and some room."""
    size, gates = cells.shape[1], columns[3]
    for s in range(len(cells)):
        row = s * states.shape[1] + position
        for c in range(len(gates)):
            given = np.float32(inflow[row, c]) * rows[row] * columns[0, c]
            gates[c] = _tanh(given + np.float32(recurrent[s, c]) * columns[1, c] + columns[2, c])
        admit, keep, new, show = gates[:size], gates[size:], gates[2 * size :], gates[3 * size :]
        for c in range(size):
            cells[s, c] = _HALF * ((_ONE + keep[c]) * cells[s, c] + (_ONE + admit[c]) * new[c])
        for c in range(size):
            states[s, position, c] = _HALF * (_ONE + show[c]) * _tanh(cells[s, c])
        for c in range(size):
            hidden[s, c] = np.int32(np.rint(states[s, position, c] * _MOST))


class ByteLstm(nn.Module):
    def __init__(self, lstm: nn.LSTM) -> None:
        """Of one layer and one direction, with the batch first."""
        super().__init__()
        inflow, recurrent, *biases = lstm.parameters()
        self._inflow, self._recurrent = ByteLinear(inflow), ByteLinear(recurrent)
        self._size = lstm.hidden_size
        columns = [self._inflow.scales, self._recurrent.scales / _MOST]
        columns += [torch.add(*biases).detach().numpy()] * 2
        # The logistic function of x is the mean of 1 and tanh(x / 2).
        self._columns = np.stack(columns) * np.array([0.5, 0.5, 1, 0.5], np.float32).repeat(
            self._size
        )

    def forward(self, x: Tensor) -> tuple[Tensor, None]:
        (batch, width, _), (steps, rows) = x.shape, _bytes(x.flatten(0, 1))
        inflow, columns = self._inflow.sums(steps), self._columns.copy()
        hidden = torch.zeros(batch, self._size, dtype=torch.int8)
        state = np.zeros(hidden.shape, np.float32), hidden.numpy()
        states = np.empty((batch, width, self._size), np.float32)
        for position in range(width):
            _step(inflow, rows, self._recurrent.sums(hidden), columns, position, *state, states)
        return torch.from_numpy(states), None


def quantise(network: nn.Module) -> None:
    """Replace its linear layers and LSTMs. It can then only predict."""
    for name, layer in network.named_children():
        if isinstance(layer, nn.LSTM):
            setattr(network, name, ByteLstm(layer))
        elif isinstance(layer, nn.Linear) and layer.weight.numel():
            setattr(network, name, ByteLinear(layer.weight, layer.bias))
        elif isinstance(layer, nn.EmbeddingBag) and layer.padding_idx is not None:
            layer.weight.data[layer.padding_idx], layer.padding_idx = 0, None  # torch's quick path
        else:
            quantise(layer)

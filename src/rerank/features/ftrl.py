"""FTRL-proximal (McMahan, 2011) with AdaGrad's rates, and with averaged weights."""

from typing import NamedTuple

import numpy as np

from rerank.kernels import Array, inner


class Ftrl(NamedTuple):
    """All arrays are flat."""

    weights: Array
    pull: Array  # the sum of gradients, less the proximal terms
    squares: Array  # the sum of squared gradients
    lag: Array  # the sum of each change times its step's number, which yields the average
    stiffness: np.float32  # one over the rate
    l1: np.float32
    l2: np.float32


def new_ftrl(weights: Array, rate: float, damping: float, l1: float, l2: float) -> Ftrl:
    """Each weight stays as it is until it has a gradient."""
    flat = weights.flatten()
    pull = -flat * (damping**0.5 / rate + l2) - l1 * np.sign(flat)
    arrays = flat, pull, np.full_like(flat, damping), np.zeros_like(flat)
    return Ftrl(*arrays, np.float32(1 / rate), np.float32(l1), np.float32(l2))


@inner
def follow(ftrl: Ftrl, start: int, slopes: Array, factor: float, step: int) -> None:
    """Update the weights from `start` on, whose gradient is `slopes` times `factor`."""
    weights, pull = ftrl.weights[start:], ftrl.pull[start:]
    squares, lag = ftrl.squares[start:], ftrl.lag[start:]
    for i in range(len(slopes)):
        gradient = slopes[i] * np.float32(factor)
        square = squares[i] + gradient * gradient
        root = np.sqrt(square)
        total = pull[i] + gradient - (root - np.sqrt(squares[i])) * ftrl.stiffness * weights[i]
        shrunk = total - max(min(total, ftrl.l1), -ftrl.l1)
        weight = -shrunk / (root * ftrl.stiffness + ftrl.l2)
        lag[i] += (weight - weights[i]) * np.float32(step)
        weights[i], pull[i], squares[i] = weight, total, square


def averaged(ftrl: Ftrl, steps: int) -> Array:
    return ftrl.weights - ftrl.lag / np.float32(max(steps, 1))

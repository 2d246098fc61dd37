"""Forward-backward over a lattice, which serves every order of the CRF."""

from typing import NamedTuple

import numpy as np

from rerank.kernels import Array, kernel


class Lattice(NamedTuple):
    """Edges between states, sorted so that all edges into a state come before those out of it.

    Paths run from state 0 to the target of the last edge, which is the highest state.
    """

    sources: Array
    targets: Array
    scores: Array


@kernel
def edge_marginals(lattice: Lattice) -> tuple[Array, float]:
    """The probability of each edge, and the log of the sum over all paths."""
    sources, targets, scores = lattice
    last = targets[-1]
    forward, backward = np.full(last + 1, -1e30), np.full(last + 1, -1e30)
    forward[0] = backward[last] = 0
    for e in range(len(scores)):
        forward[targets[e]] = np.logaddexp(forward[targets[e]], forward[sources[e]] + scores[e])
    marginals = np.empty(len(scores))
    for e in range(len(scores) - 1, -1, -1):
        onward = scores[e] + backward[targets[e]]
        backward[sources[e]] = np.logaddexp(backward[sources[e]], onward)
        marginals[e] = np.exp(forward[sources[e]] + onward - forward[last])
    return marginals, forward[last]


@kernel
def state_marginals(lattice: Lattice, marginals: Array) -> Array:
    """The probability of each state but the first, from those of the edges."""
    totals = np.zeros(lattice.targets[-1] + 1)
    for e in range(len(marginals)):
        totals[lattice.targets[e]] += marginals[e]
    return totals

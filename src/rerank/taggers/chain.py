"""Cutting a sequence into classed pieces by labelling its items: morphs of a word, or chunks.

A label is 4 times the number of a class, plus `BEGINS`, `INSIDE`, `ENDS` or `SINGLE`. Only
well-formed sequences of labels count, in decoding and in training, which makes a CRF.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rerank.kernels import Array, kernel

BEGINS, INSIDE, ENDS, SINGLE = range(4)
EDGE = -1
FORBIDDEN = -60.0
"""The score of a forbidden step. It is finite, so that a sequence of any length has a labelling."""


class Runs(NamedTuple):
    """Sequences, as rows of a table."""

    starts: Array
    ends: Array


def piece_labels(pieces: Iterable[tuple[int, int]]) -> list[int]:
    """From the length and the class of each piece.

    >>> piece_labels([(3, 0), (1, 1)])
    [0, 1, 2, 7]
    """
    return [
        4 * kind + position
        for size, kind in pieces
        for position in ([SINGLE] if size == 1 else [BEGINS, *[INSIDE] * (size - 2), ENDS])
    ]


def step_scores(classes: int, may_follow: Callable[[int, int], bool]) -> Array:
    """[label, next label], with the edge last. `may_follow` takes two classes, or `EDGE`."""

    def allowed(a: tuple[int, int], b: tuple[int, int]) -> bool:
        if a[1] in (BEGINS, INSIDE):
            return b[1] in (INSIDE, ENDS) and a[0] == b[0]
        return b[1] in (BEGINS, SINGLE) and may_follow(a[0], b[0])

    labels = [*(divmod(label, 4) for label in range(4 * classes)), (EDGE, SINGLE)]
    return np.array([[0 if allowed(a, b) else FORBIDDEN for b in labels] for a in labels], "f4")


@kernel
def best_labels(scores: Array, runs: Runs, steps: Array) -> Array:
    """By Viterbi's algorithm, from log probabilities [row, label]. Rows outside the runs get 0."""
    edge = scores.shape[1]
    labels, back = np.zeros(len(scores), np.int64), np.zeros(scores.shape, np.int32)
    best, before = np.empty(edge, np.float32), np.empty(edge, np.float32)
    for run in range(len(runs.starts)):
        start, end = runs.starts[run], runs.ends[run]
        for row in range(start, end):
            for b in range(edge):
                before[b] = best[b]
                best[b] = steps[edge, b] if row == start else -np.inf
            for a in range(edge * (row > start)):
                for b in range(edge):
                    if before[a] + steps[a, b] > best[b]:
                        best[b], back[row, b] = before[a] + steps[a, b], a
            for b in range(edge):
                best[b] += max(scores[row, b], FORBIDDEN / 2)
        last = 0
        for b in range(edge):
            if best[b] + steps[b, edge] > best[last] + steps[last, edge]:
                last = b
        for row in range(end - 1, start - 1, -1):
            labels[row], last = last, back[row, last]
    return labels


@kernel
def marginals(chances: Array, runs: Runs, odds: Array) -> Array:
    """Each label's probability [row, label], from the exponentials of `best_labels`' arguments."""
    edge = chances.shape[1]
    result, backward, after = np.zeros(chances.shape), np.empty(edge), np.empty(edge)
    for run in range(len(runs.starts)):
        start, end = runs.starts[run], runs.ends[run]
        for row in range(start, end):
            forward = result[row]
            for a in range(edge + 1):
                weight = 1.0 * (row == start) if a == edge else result[row - 1, a] * (row > start)
                for b in range(edge * (weight > 0)):
                    forward[b] += weight * odds[a, b] * chances[row, b]
            forward /= forward.sum()
        for b in range(edge):
            backward[b] = odds[b, edge]
        for row in range(end - 1, start - 1, -1):
            for b in range(edge):
                result[row, b] *= backward[b]
                after[b] = backward[b] * chances[row, b]
            result[row] /= result[row].sum()
            for a in range(edge):
                backward[a] = 0
                for b in range(edge):
                    backward[a] += odds[a, b] * after[b]
            backward /= backward.sum()
    return result


def best_pieces(scores: Tensor, runs: Runs, steps: Array) -> list[list[tuple[int, int, int]]]:
    """For each run, the start, end and class of its pieces."""
    labels = best_labels(scores.log_softmax(1).numpy(), runs, steps)
    closes = labels % 4 >= ENDS
    closes[runs.ends - 1] = True
    lasts = np.flatnonzero(closes)
    owners = np.searchsorted(runs.ends, lasts, "right")
    ends, kinds = lasts + 1 - runs.starts[owners], labels[lasts] // 4
    found: list[list[tuple[int, int, int]]] = [[] for _ in runs.starts]
    for owner, end, kind in zip(owners.tolist(), ends.tolist(), kinds.tolist()):
        own = found[owner]
        own.append((own[-1][1] if own else 0, end, kind))
    return found


def surrogate_loss(scores: Tensor, runs: Runs, steps: Array, gold: Array) -> Tensor:
    """Has the gradient of the CRF's loss. `gold` has a label for each row of the runs."""
    chances = scores.detach().softmax(1).numpy().astype(float) + 1e-12
    slopes = marginals(chances, runs, np.exp(steps, dtype=float)).astype(np.float32)
    slopes[slopes.any(1), gold] -= 1
    return (scores * torch.from_numpy(slopes)).sum()

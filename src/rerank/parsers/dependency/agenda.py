"""A priority queue for the short agendas of k-best searches. numba's heapq is slow to compile."""

from typing import NamedTuple

import numpy as np

from rerank.kernels import Array, inner, kernel


class Agenda(NamedTuple):
    scores: Array  # [entry]: minus infinity once it is popped
    entries: Array  # [entry, field]
    size: Array  # [2]: how many wait, and how many were pushed


@kernel
def new_agenda(pushes: int, fields: int) -> Agenda:
    return Agenda(np.empty(pushes), np.empty((pushes, fields), np.int64), np.zeros(2, np.int64))


@inner
def push(agenda: Agenda, score: float, fields: tuple[int, ...]) -> None:
    entry = agenda.size[1]
    agenda.scores[entry] = score
    for field in range(len(fields)):
        agenda.entries[entry, field] = fields[field]
    agenda.size[0], agenda.size[1] = agenda.size[0] + 1, entry + 1


@inner
def pop(agenda: Agenda) -> tuple[float, int]:
    """The highest score and its entry; of equal ones the earliest."""
    score, best = -np.inf, 0
    for entry in range(agenda.size[1]):
        if agenda.scores[entry] > score:
            score, best = agenda.scores[entry], entry
    agenda.scores[best] = -np.inf
    agenda.size[0] -= 1
    return score, best

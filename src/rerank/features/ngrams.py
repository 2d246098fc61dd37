"""N-gram models with interpolated, modified Kneser-Ney smoothing (Chen and Goodman, 1998).

An n-gram's key is the index of its first n - 1 units in the table below, times the size of the
vocabulary, plus its last unit. Below the unigrams lies a *floor* that the caller gives.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from rerank.features.parameters import Parameters
from rerank.features.templates import find
from rerank.kernels import Array

END = ""
"""The unit that closes every sequence."""
_START, _END, _UNKNOWN, _FIRST_UNIT = range(4)

Floor = Callable[[list[str]], Array]
"""The log probabilities of distinct units, among all that there could be."""


class _Order(NamedTuple):
    keys: Array  # sorted
    shares: Array  # [1 + n-gram]: its own part of the probability; place 0 is for the unseen
    rests: Array  # [1 + context]: the weight of the order below


def _keys(below: Array, units: Array, size: int, order: int) -> Array:
    """-1 where no n-gram ends. `below` has the index from 1 of the shorter one that ends there."""
    if order == 0:
        return units + size
    before = np.roll(below, 1)
    return np.where((before > 0) & (units != _START), before * size + units, -1)


def _discounts(counts: Array) -> Array:
    """For counts of 0, 1, 2 and more."""
    n = np.bincount(counts.clip(max=5), minlength=6)[1:5] + 1.0
    found = np.arange(1, 4) - np.arange(2, 5) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:3]
    return np.array([0, *found.clip(0.1, np.arange(1, 4) - 0.05)])


def train_ngrams(sequences: Iterable[Iterable[str]], order: int) -> Parameters:
    numbers: dict[str, int] = {}
    numbered = (
        [_START, *[numbers.setdefault(unit, len(numbers) + _FIRST_UNIT) for unit in own], _END]
        for own in sequences
    )
    below = units = np.fromiter(chain.from_iterable(numbered), np.int64)
    arrays: dict[str, Array] = {}
    for n in range(order):
        keys = _keys(below, units, len(numbers) + _FIRST_UNIT, n)
        table, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
        firsts, counts, table = (own[table >= 0] for own in (firsts, counts, table))
        if n:  # a shorter n-gram counts the units before it, if it has any
            before = np.bincount(below[firsts] - 1, minlength=len(arrays[f"keys{n - 1}"]))
            arrays[f"counts{n - 1}"][before > 0] = before[before > 0]
        arrays[f"keys{n}"], arrays[f"counts{n}"] = table, counts.astype(np.int32)
        below = find(table, keys)
    arrays["counts0"][_START] = 0
    return Parameters({"order": order, "units": list(numbers)}, arrays)


class Ngrams:
    def __init__(self, parameters: Parameters, floor: Floor) -> None:
        (settings, arrays), self._floor = parameters, floor
        self.units = {unit: n for n, unit in enumerate(settings["units"], _FIRST_UNIT)}
        self._size, self._orders, contexts = len(self.units) + _FIRST_UNIT, [], 1
        for n in range(settings["order"]):
            keys, counts = arrays[f"keys{n}"], arrays[f"counts{n}"]
            owners, taken = keys // self._size, _discounts(counts)[counts.clip(max=3)]
            totals, spared = (np.bincount(owners, own, contexts + 1) for own in (counts, taken))
            rests = np.divide(spared, totals, out=np.ones(len(totals)), where=totals > 0)
            self._orders.append(
                _Order(keys, np.append(0, (counts - taken) / totals[owners]), rests)
            )
            contexts = len(keys)

    def unit_logs(self, sequences: Sequence[Sequence[str]]) -> Array:
        """For each sequence a 0, and the log probability of each unit and of the end."""
        distinct = {END: 0}
        numbered = [
            [-1, *[distinct.setdefault(unit, len(distinct)) for unit in own], 0]
            for own in sequences
        ]
        places = np.fromiter(chain.from_iterable(numbered), np.int64)
        numbers = [_END, *[self.units.get(unit, _UNKNOWN) for unit in list(distinct)[1:]], _START]
        below = units = np.array(numbers)[places]
        logs = self._floor(list(distinct))[places]
        for n, (table, shares, rests) in enumerate(self._orders):
            keys = _keys(below, units, self._size, n)
            below = find(table, keys)
            with np.errstate(divide="ignore"):
                rest = np.log(rests[keys.clip(0) // self._size])
                logs = np.logaddexp(np.log(shares[below]), rest + logs)
        return np.where(units == _START, 0, logs)

    def log_probabilities(self, sequences: Sequence[Sequence[str]]) -> Array:
        starts = np.cumsum([0, *(len(own) + 2 for own in sequences[:-1])])
        return np.add.reduceat(self.unit_logs(sequences), starts)

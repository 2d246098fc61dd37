"""The columns of a reranker's feature matrix: dense ones, then a block for each hashed group."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from rerank.kernels import Array


class Columns:
    def __init__(self, dense: list[str], hashed: dict[str, list[str]], bits: int) -> None:
        """From the group of each dense column, and the templates of each hashed group."""
        size, self.dense = 2**bits, len(dense)
        self.mask = size - 1
        self.groups = np.repeat([*dense, *hashed], [1] * len(dense) + [size] * len(hashed))
        """The group of each column."""
        self.templates = [template for group in hashed.values() for template in group]
        self.firsts = {name: self.dense + g * size for g, name in enumerate(hashed)}
        """The first column of each hashed group."""
        firsts = [self.firsts[name] for name, group in hashed.items() for _ in group]
        self.offsets = np.array(firsts, np.int64)
        """For each template, the first column of its group."""

    def matrix(
        self, dense: Sequence[Array], hashed: Sequence[tuple[Array, ...]]
    ) -> sparse.coo_array:
        """From each list's dense values [candidate, column], and its rows, columns and values."""
        starts, table = np.cumsum([0, *map(len, dense)]).tolist(), np.vstack(dense)
        entries = [(rows + start, *rest) for (rows, *rest), start in zip(hashed, starts)]
        entries.append((*(own.astype(np.int32) for own in table.nonzero()), table[table != 0]))
        rows, columns, values = map(np.concatenate, zip(*entries))
        return sparse.coo_array((values, (rows, columns)), (starts[-1], len(self.groups)))

"""The paired bootstrap over sentences (Koehn, 2004)."""

import numpy as np

from rerank.kernels import Array

SAMPLES = 2000


def resampled_sums(counts: Array) -> Array:
    """Sums [sample, column] of `counts` [sentence, column]. The samples are always the same."""
    rng, size = np.random.default_rng(0), len(counts)
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(SAMPLES))
    return np.array([times @ counts for times in draws], float)


def resampled_shares(parts: Array, wholes: Array) -> Array:
    """In percent."""
    part, whole = resampled_sums(np.column_stack([parts, wholes])).T
    return 100 * part / np.maximum(whole, 1)


def interval(samples: Array) -> tuple[float, float]:
    """The middle 95%."""
    low, high = np.percentile(samples, [2.5, 97.5]).tolist()
    return low, high

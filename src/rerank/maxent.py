"""The conditional maxent reranker (Charniak and Johnson, 2005), blind to what a candidate is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from rerank.kernels import Array

PENALTIES = (3.0, 10.0, 30.0, 100.0, 300.0)
_DENSE_PENALTY = 0.1
_SHARPNESS = 3.0


class Lists(NamedTuple):
    features: sparse.csr_array  # [candidate, feature]
    sizes: Array  # [list]: how many candidates it has
    gains: Array  # [candidate]: how good it is; a better candidate gains at least 1 more

    def select(self, lists: Array) -> "Lists":
        """The lists in a mask."""
        rows = np.repeat(lists, self.sizes)
        return Lists(self.features[rows], self.sizes[lists], self.gains[rows])


def log_probabilities(scores: Array, sizes: Array) -> Array:
    """The softmax within each list."""
    starts = np.cumsum(sizes) - sizes
    scores = scores - np.repeat(np.maximum.reduceat(scores, starts), sizes)
    return scores - np.repeat(np.log(np.add.reduceat(np.exp(scores), starts)), sizes)


def targets(lists: Lists) -> Array:
    """Nearly all mass goes to the best candidates of a list, and the rest to the runners-up."""
    return np.exp(log_probabilities(_SHARPNESS * lists.gains, lists.sizes))


def loss(weights: Array, lists: Lists, wanted: Array, penalties: Array) -> tuple[float, Array]:
    """Cross entropy with the `wanted` probabilities plus a squared penalty, and its gradient."""
    predicted = log_probabilities(lists.features @ weights, lists.sizes)
    value = (penalties * weights**2).sum() / 2 - (wanted * predicted).sum()
    return value, lists.features.T @ (np.exp(predicted) - wanted) + penalties * weights


def fit(lists: Lists, penalties: Array, start: Array | None = None) -> Array:
    """Weights under a penalty for each feature; an infinite penalty switches a feature off."""
    weights = np.zeros(len(penalties))
    wanted = targets(lists)
    # Dividing by the rough curvature along each feature saves most iterations.
    curvature = lists.features.power(2).T @ wanted
    active = np.isfinite(penalties) & (abs(lists.features).sum(0) > 0)
    if not active.any():
        return weights
    scales = 1 / np.sqrt(curvature[active] / 4 + penalties[active])
    scaled = lists._replace(
        features=(lists.features[:, active] @ sparse.diags_array(scales)).tocsr()
    )
    result = optimize.minimize(
        loss,
        weights[active] if start is None else start[active] / scales,
        (scaled, wanted, penalties[active] * scales**2),
        "L-BFGS-B",
        jac=True,
        options={"ftol": 1e-6, "maxiter": 300},
    )
    weights[active] = result.x * scales
    return weights


class Choice(NamedTuple):
    groups: list[str]
    penalty: float


def penalties_of(choice: Choice, groups: Array, dense: int) -> Array:
    """The first `dense` features are few and always present, and need little restraint."""
    penalties = np.where(np.arange(len(groups)) < dense, _DENSE_PENALTY, choice.penalty)
    return np.where(np.isin(groups, choice.groups), penalties, np.inf)


def cross_validate(lists: Lists, folds: Sequence[int], groups: Array, dense: int) -> Choice:
    """Choose the penalty, then drop each feature group but the first that does not help.

    The measure is held-out cross entropy, which is far less noisy than the gain of the winner.
    """
    masks = [np.equal(folds, fold) for fold in sorted(set(folds))]
    splits = [(lists.select(~mask), lists.select(mask)) for mask in masks]
    starts: list[Array | None] = [None] * len(splits)

    def held_out_loss(choice: Choice) -> float:
        penalties, total = penalties_of(choice, groups, dense), 0.0
        for fold, (train, test) in enumerate(splits):
            weights = starts[fold] = fit(train, penalties, starts[fold])
            total += loss(weights, test, targets(test), np.zeros(1))[0]
        return total

    names = list(dict.fromkeys(groups.tolist()))
    least, best = min((held_out_loss(c), c) for c in (Choice(names, p) for p in PENALTIES))
    for name in reversed(names[1:]):
        choice = best._replace(groups=[group for group in best.groups if group != name])
        if (value := held_out_loss(choice)) < least:
            least, best = value, choice
    return best

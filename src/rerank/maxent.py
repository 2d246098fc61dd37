"""The conditional maxent reranker, blind to what a candidate is.

The weights maximise the expected gain under the model (Smith and Eisner, 2006). Maximising the
likelihood of each list's best candidate instead spends the weights on lucky outsiders.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy
from scipy import sparse

from rerank.kernels import Array

PENALTIES = (100.0, 30.0, 10.0)
_DENSE_PENALTY = 10.0


class Lists(NamedTuple):
    features: sparse.csr_array  # [candidate, feature]
    sizes: Array  # [list]: how many candidates it has
    gains: Array  # [candidate]: how good it is; 0 is flawless, and each error costs 1

    def select(self, lists: Array) -> "Lists":
        """The lists in a mask."""
        rows = np.repeat(lists, self.sizes)
        return Lists(self.features[rows], self.sizes[lists], self.gains[rows])

    def each(self, reduction: np.ufunc, values: Array) -> Array:
        """For each candidate, the sum or maximum of `values` over its list."""
        return np.repeat(reduction.reduceat(values, np.cumsum(self.sizes) - self.sizes), self.sizes)

    def probabilities(self, scores: Array) -> Array:
        odds = np.exp(scores - self.each(np.maximum, scores))
        return odds / self.each(np.add, odds)


def loss(weights: Array, lists: Lists, penalties: Array) -> tuple[float, Array]:
    """Minus the expected gain plus a squared penalty, and its gradient."""
    probabilities = lists.probabilities(lists.features @ weights)
    expected = probabilities * lists.gains
    slopes = probabilities * lists.each(np.add, expected) - expected
    value = (penalties * weights**2).sum() / 2 - expected.sum()
    return value, lists.features.T @ slopes + penalties * weights


def fit(lists: Lists, penalties: Array, start: Array) -> Array:
    """Weights under a penalty for each feature; an infinite penalty switches a feature off.

    The loss is not convex, so `start` should already rank well.
    """
    weights = np.zeros(len(penalties))
    active = np.isfinite(penalties) & (
        np.bincount(lists.features.indices, minlength=len(weights)) > 0
    )
    if not active.any():
        return weights
    features = lists.features[:, active]
    # Dividing by the rough curvature along each feature saves most iterations.
    curvature = features.power(2).T @ lists.probabilities(features @ start[active])
    scales = 1 / np.sqrt(curvature / 10 + penalties[active])
    regrets = lists.gains - lists.each(np.maximum, lists.gains)
    result = scipy.optimize.minimize(
        loss,
        start[active] / scales,
        (
            Lists(features @ sparse.diags_array(scales), lists.sizes, regrets),
            penalties[active] * scales**2,
        ),
        "L-BFGS-B",
        jac=True,
        options={"ftol": 1e-5, "maxiter": 100},
    )
    weights[active] = result.x * scales
    return weights


class Choice(NamedTuple):
    groups: list[str]
    penalty: float


class Problem(NamedTuple):
    lists: Lists
    groups: Array  # [feature]: the name of its group
    dense: int  # how many features, at the front, are present in nearly every list
    start: Array  # weights that rank well, and use only the first group

    def penalties(self, choice: Choice) -> Array:
        penalties = np.where(
            np.arange(len(self.groups)) < self.dense, _DENSE_PENALTY, choice.penalty
        )
        return np.where(np.isin(self.groups, choice.groups), penalties, np.inf)


def spread_of(lists: Lists, scores: Array) -> float:
    """How far a candidate is behind its list's best, on average."""
    return float(np.mean(lists.each(np.maximum, scores) - scores)) + 1e-9


def cross_validate(problem: Problem, folds: Sequence[int]) -> tuple[Choice, Array]:
    """Choose the penalty, then drop each feature group but the first that does not help.

    The measure is the held-out expected gain with all models' scores scaled alike, which is less
    noisy than the winners' gain. Also returns each candidate's held-out score.
    """
    lists = problem.lists
    masks = [np.equal(folds, fold) for fold in sorted(set(folds))]
    splits = [
        (lists.select(~mask), lists.select(mask).features, np.repeat(mask, lists.sizes))
        for mask in masks
    ]
    spread = spread_of(lists, lists.features @ problem.start)

    def trial(choice: Choice, starts: list[Array]) -> tuple[float, Choice, list[Array], Array]:
        penalties, scores = problem.penalties(choice), np.zeros(len(lists.gains))
        weights = [fit(train, penalties, start) for (train, _, _), start in zip(splits, starts)]
        for (_, held_out, rows), own in zip(splits, weights):
            scores[rows] = held_out @ own
        gain = lists.probabilities(2 * scores * spread / spread_of(lists, scores)) @ lists.gains
        return float(gain), choice, weights, scores

    names = list(dict.fromkeys(problem.groups.tolist()))
    trials = (trial(Choice(names, penalty), [problem.start] * len(splits)) for penalty in PENALTIES)
    best = max(trials, key=lambda outcome: outcome[0])
    for name in reversed(names[1:]):
        _, choice, weights, _ = best
        fewer = trial(choice._replace(groups=[g for g in choice.groups if g != name]), weights)
        best = max(best, fewer, key=lambda outcome: outcome[0])
    return best[1], best[3]


def calibrate(lists: Lists, scores: Array) -> float:
    """The factor that best turns held-out `scores` into log odds of being the flawless one."""
    flawless = lists.gains == 0
    counts = lists.each(np.add, 1.0 * flawless)
    telling = flawless & (counts < np.repeat(lists.sizes, lists.sizes))
    share = 1 / counts[telling]

    def surprise(log_factor: float) -> float:
        mass = lists.each(np.add, lists.probabilities(np.exp(log_factor) * scores) * flawless)
        return log_factor**2 / 2 - share @ np.log(mass[telling] + 1e-9)

    return float(
        np.exp(scipy.optimize.minimize_scalar(surprise, bounds=(-5, 5), method="bounded").x)
    )

import numpy as np
import pytest
import toy
from scipy import sparse

from rerank import maxent


def lists(count, noise):
    """Feature 0 tells the gain with some error, feature 1 that error, and the rest nothing."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 8, count)
    gains, features = rng.integers(4, size=sizes.sum()), rng.normal(size=(sizes.sum(), 2 + noise))
    features[:, 0] = gains + features[:, 1]
    return maxent.Lists(sparse.csr_array(features), sizes, gains)


def test_gradient_against_finite_differences():
    data, weights, penalties = lists(10, 3), np.linspace(-1, 1, 5), np.arange(5.0)

    def loss():
        return maxent.loss(weights, data, penalties)

    slopes = [toy.finite_difference(lambda: loss()[0], weights, i, 1e-5) for i in range(5)]
    assert loss()[1] == pytest.approx(slopes, abs=1e-5)


def test_fit_finds_the_weights_behind_the_gains():
    weights = maxent.fit(lists(300, 1), np.array([1, 1, np.inf]), np.ones(3))
    assert weights[0] > 0.5
    assert weights[1] == pytest.approx(-weights[0], rel=0.2)
    assert weights[2] == 0


def test_cross_validation_drops_only_the_useless_group():
    groups = np.array(["scores", "useful", *["noise"] * 40])
    problem = maxent.Problem(lists(90, 40), groups, 2, 1.0 * (groups == "scores"))
    choice, _ = maxent.cross_validate(problem, np.arange(90) % 3)
    assert choice.groups == ["scores", "useful"]


def test_calibration_recovers_the_true_odds():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3000, 4))
    winners = (2.5 * scores + rng.gumbel(size=scores.shape)).argmax(1)
    gains = (np.arange(4) == winners[:, None]).ravel() - 1
    data = maxent.Lists(None, np.full(3000, 4), gains)
    assert maxent.calibrate(data, scores.ravel()) == pytest.approx(2.5, rel=0.1)

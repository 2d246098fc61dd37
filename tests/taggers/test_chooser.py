import numpy as np
import pytest
import toy
from scipy.special import logsumexp

from rerank.features import linear
from rerank.features.parameters import Parameters
from rerank.taggers import chooser

SETTINGS = {
    "context_columns": ["x"],
    "option_columns": ["y"],
    "templates": ["o.y", "c.x o.y", "c+1.x o.y"],
}


def test_gradient_against_finite_differences():
    weights = (
        np.random.default_rng(0).normal(0, 0.3, len(linear.zero_weights(10))).astype(np.float32)
    )
    weights[-1] = 0
    choices = chooser.listed_choices(np.array([[5]]), [[[1], [2], [3]]], 1)
    correct = np.array([True, False, True])
    model = chooser.Chooser(Parameters(SETTINGS, {"weights": weights}))
    # With such damping, AdaGrad's step at this rate is the plain gradient.
    learner = linear.new_learner(weights, 1e8)
    lesson = chooser.Lesson(choices, correct, 0)
    chooser.learn(chooser.compile_chooser(SETTINGS), learner, lesson, np.array([0]), 1e4)
    gradient = weights - learner.weights
    assert np.count_nonzero(gradient) == 9
    for index in np.flatnonzero(gradient):
        slope = toy.finite_difference(
            lambda: -logsumexp(model.log_probabilities(choices)[correct]), weights, index
        )
        assert gradient[index] == pytest.approx(slope, abs=1e-3)


def test_a_column_name_that_context_and_option_share():
    columns = {"context_columns": ["a", "length", "b"], "option_columns": ["c", "d", "length"]}
    templates = chooser.compile_chooser(columns | {"templates": ["c.length o.length o.d"]})
    assert templates.atoms[:, 2].tolist() == [1, 2, 1]

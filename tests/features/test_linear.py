import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rerank.features import linear


@given(st.lists(st.integers(0, 9), max_size=20), st.integers(1, 6))
def test_best_indices_is_a_stable_sort(values, count):
    scores, best = np.array(values, np.float32), np.empty(count, np.int64)
    found = linear.best_indices(scores, 2.0, best)
    assert (
        list(best[:found])
        == [i for i in np.argsort(-scores, kind="stable") if scores[i] > 2][:count]
    )


def test_the_average_is_that_of_all_steps():
    rng = np.random.default_rng(0)
    learner, history = linear.new_learner(linear.zero_weights(4), 1.0), []
    for _ in range(20):
        linear.add_gradient(learner, rng.integers(100, size=3, dtype=np.uint32), 0, rng.normal())
        linear.step(learner, 0.5)
        history.append(learner.weights.copy())
    assert np.abs(history[-1]).max() > 0.1
    np.testing.assert_allclose(linear.averaged(learner), np.mean(history, 0), atol=1e-6)


def test_a_compact_table_scores_nearly_alike():
    rng = np.random.default_rng(0)
    weights = rng.uniform(-0.5, 0.5, len(linear.zero_weights(8))).astype(np.float32)
    weights[-1] = 0
    slots, rows = rng.integers(2**31, size=9, dtype=np.uint32), np.empty((2, 5), np.float32)
    for table, row in zip((weights, linear.compact(weights)), rows):
        linear.score_classes(table, slots, row)
        assert abs(linear.score(table, slots, 0) - weights[slots % 256].sum()) < 0.02
    np.testing.assert_allclose(rows[0], rows[1], atol=0.02)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rerank.features import linear, templates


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


@given(st.sets(st.integers(0, 40)), st.lists(st.integers(0, 41)))
def test_find_is_a_look_up(vocabulary, keys):
    known = sorted(vocabulary)
    found = templates.find(np.array(known, np.uint32), np.array(keys, np.uint32))
    assert found.tolist() == [known.index(key) + 1 if key in known else 0 for key in keys]


@pytest.mark.parametrize("count", [1, 15, 16, 17, 40])
def test_slots_are_the_hashes_that_saved_models_expect(count):
    names = [
        f"a.x b{offset % 3 - 1:+}.x" + " @e" * (offset % 2) + " " * offset
        for offset in range(count)
    ]
    compiled = templates.compile_templates(names, "ab", ["x"], ["e"])
    table, slots = np.array([[7], [2**32 - 1], [11]], np.uint32), np.zeros(count + 1, np.uint32)
    templates.fill_slots(compiled, templates.token_keys(compiled, table), (0, 1), (-5,), slots)
    values = {"a.x": 7, "b-1.x": 7, "b+0.x": 2**32 - 1, "b+1.x": 11, "@e": -5}
    for name, slot in zip(names, slots.tolist()):
        key = templates.stable_hash(name)
        for atom in name.split():
            key += values[atom] * (templates.stable_hash(atom) * 0x9E3779B97F4A7C15 >> 32 | 1)
        key = ((key := key % 2**32) ^ key >> 15) * 0x2C1B3C6D % 2**32
        assert slot == (key ^ key >> 13) >> 1
    assert slots[-1] == 0

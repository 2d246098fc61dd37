"""The searches and gradients of the two hashed linear parsers, with random weights."""

import itertools

import numpy as np
import pytest
import toy

from rerank.features import linear
from rerank.parsers.dependency import (
    beam,
    easy_first,
    hill_climbing,
    sparse,
    sparse_parts,
    transitions,
)
from rerank.parsers.dependency.hashed import COLUMNS
from rerank.treebanks.trees import Trees, dominates

LABELS = ["root", "case", "obj"]
CROSSING = Trees(np.array([[0, 3, 0, 2, 2]], np.int32), np.array([[0, 1, 0, 2, 1]], np.int32))


def random_problem(seed):
    rng = np.random.default_rng(seed)
    weights = rng.normal(0, 0.05, len(linear.zero_weights(14))).astype(np.float32)
    weights[-1] = 0
    return weights, rng.integers(4, size=(5, len(COLUMNS)), dtype=np.uint32)


def labelled_trees(keep=lambda heads: True):
    trees = [
        (heads, np.array([0, *labels]) * (heads > 0))
        for heads in filter(keep, toy.all_trees(4))
        for labels in itertools.product([1, 2], repeat=4)
    ]
    unique = np.unique(np.array(trees, np.int32), axis=0)
    return Trees(unique[:, 0].copy(), unique[:, 1].copy())


def parts(weights, table):
    return sparse_parts.sentence_parts(
        sparse.build_model(sparse.SparseParser.SETTINGS, 3), weights, table, 0
    )


def scorer(weights, table):
    model = easy_first.build_model(easy_first.EasyFirstParser.SETTINGS | {"labels": LABELS}, 3)
    return transitions.sentence_scorer(model, weights, table, 0)


def assert_gradient(learner, function, weights):
    indices = np.flatnonzero(learner.gradient)
    assert len(indices) > 50
    for index in indices[:: len(indices) // 20]:
        slope = toy.finite_difference(function, weights, index, 1e-3)
        assert learner.gradient[index] == pytest.approx(slope, abs=1e-2)


@pytest.mark.parametrize("seed", range(4))
def test_unbounded_hill_climbing_against_enumeration(seed):
    p = parts(*random_problem(seed))
    found = hill_climbing.nbest(p, 600, np.inf)
    expected = sparse_parts.tree_scores(p, *labelled_trees()).sum(1)
    assert sparse_parts.tree_scores(p, *found).sum(1) == pytest.approx(
        np.sort(expected)[::-1], abs=1e-4
    )


def test_sparse_gradient_against_finite_differences():
    weights, table = random_problem(0)
    learner = linear.new_learner(weights, 1.0)
    sparse_parts.add_tree_gradient(
        parts(weights, table), learner, CROSSING.heads[0], CROSSING.labels[0], 1.0
    )
    assert_gradient(
        learner, lambda: sparse_parts.tree_scores(parts(weights, table), *CROSSING).sum(), weights
    )


@pytest.mark.parametrize("seed", range(2))
def test_an_unbounded_beam_against_enumeration(seed):
    def within_reach(heads):
        """An arc cannot pass over two words that are still pending."""
        outer = [word for word in (1, 4) if heads[word] == 5 - word]
        return not any(dominates(heads, 2, word) and dominates(heads, 3, word) for word in outer)

    s = scorer(*random_problem(seed))
    expected = beam.tree_scores(s, *labelled_trees(within_reach)).sum(1)
    found = beam.tree_scores(s, *beam.nbest(s, 600, 1)).sum(1)
    assert found == pytest.approx(np.sort(expected)[::-1], abs=1e-4)


def test_easy_first_gradient_against_finite_differences():
    weights, table = random_problem(0)
    s, learner = scorer(weights, table), linear.new_learner(weights, 1.0)
    state = transitions.initial_state(5)
    for action in itertools.starmap(
        transitions.Action, beam.derive(s, *(a[0] for a in CROSSING)).actions
    ):
        transitions.add_action_gradient(s, learner, state, action, -1.0)
        transitions.add_label_gradient(s, learner, state, action)
        transitions.apply(s.model, state, action)
    assert_gradient(
        learner, lambda: -beam.tree_scores(scorer(weights, table), *CROSSING).sum(), weights
    )

"""The coarse pass, pruning and k-best, against the enumeration of all trees."""

import itertools

import numpy as np
import pytest
import toy

from rerank.parsers.constituency import coarse
from rerank.parsers.constituency.bracketing import Bracketing, bracketing_rules
from rerank.parsers.constituency.forest import RIGHT, RULE, edge_heads, prune
from rerank.parsers.constituency.k_best import k_best
from rerank.treebanks.projection import project
from rerank.treebanks.trees import Trees


def phrase_sets(words, headed):
    """All trees, each as the set of its phrases' spans."""
    if headed:
        heads = np.array(list(toy.all_trees(words)))
        return list({spans(tree) for tree in project(Trees(heads, (heads > 0).astype(np.int32)))})
    lone = [[(), ((i, i + 1),)] for i in range(words)] if words > 1 else [[((0, 1),)]]
    return [
        tree.union(*own)
        for tree in toy.all_bracketings(0, words)
        for own in itertools.product(*lone)
    ]


def spans(brackets):
    return frozenset((start, end) for start, end, chain in brackets.tolist() if chain)


def brackets_of(phrases, words):
    every = sorted(phrases | {(i, i + 1) for i in range(words)}, key=lambda s: (s[1], -s[0]))
    return np.array([(*span, span in phrases) for span in every], np.int32)


@pytest.fixture(scope="module", params=[False, True])
def headed(request):
    return request.param


@pytest.fixture(scope="module")
def bracketing(headed):
    trees = [brackets_of(own, n) for n in range(1, 6) for own in phrase_sets(n, headed)]
    return Bracketing(bracketing_rules(trees, {"headed": headed}), {"headed": headed})


def best_trees(bracketing, forest, scores, count):
    starts, ends, _ = forest.nodes[edge_heads(forest)].T
    chains = bracketing.skeleton.rules[forest.edges[:, RULE], 3]
    return k_best(forest, scores[starts, ends] * (forest.edges[:, RIGHT] < 0), chains, count)


@pytest.mark.parametrize("words", range(1, 6))
def test_marginals_and_k_best(bracketing, headed, words):
    scores = np.random.default_rng(words).normal(size=(words + 1, words + 1))
    trees = {own: sum(scores[span] for span in own) for own in phrase_sets(words, headed)}
    expected, mass = np.zeros_like(scores), np.exp(list(trees.values())).sum()
    for own, score in trees.items():
        expected[tuple(zip(*own))] += np.exp(score) / mass
    forest, marginals = bracketing.forest(scores, 0.0, 0.0)
    np.testing.assert_allclose(marginals, expected, atol=1e-6)
    brackets, found = best_trees(bracketing, forest, scores, 60)
    wanted = sorted(trees, key=trees.get, reverse=True)[:60]
    assert list(map(spans, brackets)) == wanted
    np.testing.assert_allclose(found, [trees[own] for own in wanted])
    for tree, own in zip(brackets, wanted):
        assert tree[tree.any(1), :2].tolist() == brackets_of(own, words)[:, :2].tolist()


def test_the_hardest_pruning_leaves_one_tree(bracketing, headed):
    scores = np.random.default_rng(0).normal(size=(6, 6))
    whole, _ = bracketing.forest(scores, 0.0, 0.0)
    for forest in (
        bracketing.forest(scores, 2.0, 2.0)[0],
        prune(whole, np.ones(len(whole.edges), np.float32), 2.0),
    ):
        [tree], _ = best_trees(bracketing, forest, scores, 5)
        assert spans(tree) in phrase_sets(5, headed)


def test_a_long_sentence_neither_overflows_nor_overfills(bracketing):
    words = 2 * coarse.WIDEST
    scores = np.random.default_rng(0).normal(10, 3, (words + 1, words + 1))
    forest, marginals = bracketing.forest(scores, 0.0, 0.0)
    assert marginals[0, words] == pytest.approx(1)
    assert marginals.max() < 1.001
    [tree], _ = best_trees(bracketing, forest, scores, 1)
    assert {(i, i + 1) for i in range(words)} <= {(start, end) for start, end, _ in tree.tolist()}

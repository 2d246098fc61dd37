import itertools

import networkx
import numpy as np
import pytest
import toy

from rerank.parsers.dependency.eisner import best_projective_tree
from rerank.parsers.dependency.spanning import Graph, k_best_trees
from rerank.treebanks.conllu import tree_fault
from rerank.treebanks.trees import is_projective


def graph_of(words, heads, dependents, scores):
    starts = np.searchsorted(dependents, np.arange(words + 2))
    return Graph(starts, heads.copy(), dependents.copy(), scores.astype(float))


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("words", [1, 2, 3, 4, 5])
def test_k_best_against_enumeration(words, ties):
    """On sparse graphs with parallel edges, some of which have no tree."""
    for seed in range(25):
        rng = np.random.default_rng(seed)
        dependents = np.repeat(np.arange(1, words + 1), 4)
        heads = (dependents + rng.integers(1, words + 1, len(dependents))) % (words + 1)
        scores = rng.integers(3, size=len(heads)) if ties else rng.normal(size=len(heads))
        choices = map(list, itertools.product(*np.arange(len(heads)).reshape(words, 4)))
        expected = sorted(
            (scores[c].sum() for c in choices if not tree_fault(heads[c].tolist())), reverse=True
        )
        trees = k_best_trees(graph_of(words, heads, dependents, scores), 50)[:, 1:]
        assert scores[trees].sum(1) == pytest.approx(expected[:50])
        assert len(set(map(tuple, trees))) == len(trees)
        assert not any(tree_fault(heads[tree].tolist()) for tree in trees)


@pytest.mark.parametrize("seed", range(3))
def test_best_tree_against_networkx(seed):
    dependents, heads = np.array([(d, h) for d in range(1, 26) for h in range(26) if h != d]).T
    scores = np.random.default_rng(seed).normal(size=len(heads))
    graph = networkx.DiGraph()
    graph.add_weighted_edges_from(zip(heads, dependents, scores - 100 * (heads == 0)))
    [tree] = k_best_trees(graph_of(25, heads, dependents, scores), 1)[:, 1:]
    assert set(zip(heads[tree], dependents[tree])) == set(
        networkx.maximum_spanning_arborescence(graph).edges
    )


@pytest.mark.parametrize("words", [1, 2, 3, 4, 5])
def test_eisner_against_enumeration(words):
    n = words + 1
    projective = [
        t for t in toy.all_trees(words) if all(is_projective(t, word) for word in range(1, n))
    ]
    rows = np.arange(n * n).reshape(n, n)

    def score(heads):
        total = 0
        for word, head in list(enumerate(heads))[1:]:
            inner = [s for s in range(min(head, word) + 1, max(head, word)) if heads[s] == head]
            sibling = min(inner, key=lambda s: abs(s - word), default=head)
            total += arcs[head, word] + (siblings[rows[head, word], sibling] if head else 0)
        return total

    for seed in range(10):
        rng = np.random.default_rng(seed)
        arcs, siblings = (
            rng.normal(size=shape).astype(np.float32) for shape in ((n, n), (n * n, n))
        )
        arcs[(rng.random((n, n)) < 0.3) & ~np.eye(n, k=1, dtype=bool)] = -np.inf
        assert list(best_projective_tree(arcs, rows, siblings)) == list(max(projective, key=score))

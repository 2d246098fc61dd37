import itertools

import numpy as np
import pytest
import toy
from scipy.special import logsumexp

from rerank import Tag
from rerank.features import linear
from rerank.features.spelling import spelling_table, tag_parts
from rerank.taggers import crf, crf_tagger
from rerank.taggers.beliefs import Beliefs
from rerank.taggers.lattice import edge_marginals

TAGS = [Tag("NOUN", "N", "Case=Nom"), Tag("NOUN", "N", "Case=Acc"), Tag("VERB", "V", "_")]
TABLE = spelling_table(["a", "bb", "ccc", "a"])
SLOTS = np.array([[0, 7], [0, 0], [900, 7], [31, 0]], np.uint32)
EVIDENCE, GOLD = crf.Evidence(TABLE, TABLE[:, 0].copy(), SLOTS), np.array([0, 2, 1, 0])


@pytest.fixture
def unpruned():
    parts = sorted({part for tag in TAGS for part in tag_parts(tag)})
    weights = np.random.default_rng(0).normal(0, 0.05, len(linear.zero_weights(12)))
    weights[-1] = 0
    model = crf_tagger.build_crf(crf_tagger.SETTINGS | {"parts": parts, "floor": 1e-30}, TAGS, 0)
    return model, weights.astype(np.float32)


def path_scores(pruned):
    """The score of every tag sequence, by walking the second-order lattice."""
    nodes, bigrams, trigrams = pruned
    paths = {(0, ()): 0.0}
    for source, target, score in zip(*trigrams):
        for (state, tags), total in list(paths.items()):
            if state == source:
                paths[target, (*tags, nodes.tags[bigrams.targets[target]])] = total + score
    return {
        tags[:-2]: total for (state, tags), total in paths.items() if state == trigrams.targets[-1]
    }


def test_probabilities_against_enumeration(unpruned):
    pruned = crf.prune(*unpruned, EVIDENCE, GOLD)
    scores = path_scores(pruned)
    assert set(scores) == set(itertools.product(range(3), repeat=4))
    total = logsumexp(list(scores.values()))
    assert edge_marginals(pruned.trigrams)[1] == pytest.approx(total)
    tags, probabilities = beliefs = Beliefs(np.zeros((4, 3), np.int64), np.zeros((4, 3)))
    crf.fill_beliefs(*unpruned, EVIDENCE, beliefs)
    for (word, rank), tag in np.ndenumerate(tags):
        expected = sum(np.exp(score - total) for path, score in scores.items() if path[word] == tag)
        assert probabilities[word, rank] == pytest.approx(expected)


def test_gradient_against_finite_differences(unpruned):
    model, weights = unpruned

    def loss():
        pruned = crf.prune(model, weights, EVIDENCE, GOLD)
        nodes, scores = pruned.nodes, path_scores(pruned)
        gold = nodes.tags == np.array([-1, -1, *GOLD, -1, -1])[nodes.positions]
        coarse = -np.log(nodes.coarse[gold]).sum()
        return logsumexp(list(scores.values())) - scores[tuple(GOLD)] + 0.5 * coarse

    learner = linear.new_learner(weights, 1.0)
    crf.add_loss_gradient(model, learner, crf.prune(model, weights, EVIDENCE, GOLD), GOLD, 0.5, 0.0)
    for index in [
        *np.flatnonzero(learner.gradient)[::50],
        *np.flatnonzero(learner.gradient == 0)[:3],
    ]:
        assert learner.gradient[index] == pytest.approx(
            toy.finite_difference(loss, weights, index), abs=2e-3
        )


def test_pruning_keeps_the_gold_path(unpruned):
    model, weights = unpruned
    pruned = crf.prune(model._replace(floor=0.9, max_nodes=2), 50 * weights, EVIDENCE, GOLD)
    assert tuple(GOLD) in path_scores(pruned)

import numpy as np
import pytest
import toy

from rerank import Tag
from rerank.features import ftrl
from rerank.features.spelling import spelling_table
from rerank.taggers import greedy, hybrid
from rerank.taggers.tagset import parts_and_wholes

TAGS = [Tag("NOUN", "N", "Case=Nom"), Tag("NOUN", "N", "Case=Acc"), Tag("VERB", "V", "_")]


def frozen(weights):
    """Learners whose pull is the plain sum of gradients."""
    return tuple(
        ftrl.new_ftrl(own, np.inf, 1, 0, 1)._replace(pull=np.zeros_like(own)) for own in weights
    )


@pytest.mark.parametrize("pooling", greedy.POOLINGS)
def test_gradient_against_finite_differences(pooling):
    classes = sorted({name for tag in TAGS for name in parts_and_wholes(tag)})
    sizes = {"bits": 16, "filters": 6, "group": 3, "spread": 0.5, "most_classes": len(classes)}
    settings = hybrid.HybridTagger.SETTINGS | sizes | {"classes": classes, "pooling": pooling}
    model, rng = (
        hybrid.build_hybrid(settings | {"vectors": {"x": 4}}, TAGS, 0),
        np.random.default_rng(0),
    )
    weights, table = hybrid.random_weights(model, settings, rng), spelling_table(["a"])
    context = table, np.array([[90, 0, -127, 30]], np.int8)

    def loss(learners=None):
        return greedy.learn(model, learners or frozen(weights), *context, np.array([1]), 20.0, 0)

    loss(learners := frozen(weights))
    for own, learner in zip(weights, learners):
        assert learner.pull.any()
        for index in [*np.flatnonzero(learner.pull)[:12], *np.flatnonzero(learner.pull == 0)[:3]]:
            slope = toy.finite_difference(loss, own, index, 2e-3)
            assert learner.pull[index] == pytest.approx(slope, abs=5e-3)


def test_ftrl_without_penalties_is_adagrad_and_l1_keeps_zeros():
    rng = np.random.default_rng(0)
    weights, squares, history = rng.normal(size=5).astype(np.float32), np.full(5, 0.1), []
    plain, sparse = (
        ftrl.new_ftrl(weights, 0.3, 0.1, 0, 0),
        ftrl.new_ftrl(0 * weights, 0.3, 0.1, 9, 0),
    )
    for step, gradient in enumerate(rng.normal(size=(6, 5)).astype(np.float32)):
        squares += gradient**2
        history.append(weights := weights - 0.3 * gradient / np.sqrt(squares))
        for learner in (plain, sparse):
            ftrl.follow(learner, 0, gradient, 1.0, step)
    assert plain.weights == pytest.approx(weights, abs=1e-5)
    assert ftrl.averaged(plain, 6) == pytest.approx(np.mean(history, 0), abs=1e-5)
    assert not sparse.weights.any()

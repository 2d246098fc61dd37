import itertools

import numpy as np
import pytest
import torch
import toy

from rerank.taggers import chain

STEPS = chain.step_scores(2, lambda a, b: (a, b) not in ((1, 1), (chain.EDGE, 1)))


def segmentations(length):
    """The labels of all that `STEPS` allows."""
    for cuts in itertools.product((False, True), repeat=length - 1):
        edges = [0, *(i for i, cut in enumerate(cuts, 1) if cut), length]
        for kinds in itertools.product((0, 1), repeat=len(edges) - 1):
            if kinds[0] == 0 and (1, 1) not in itertools.pairwise(kinds):
                yield chain.piece_labels(zip(np.diff(edges), kinds))


@pytest.mark.parametrize("length", range(1, 6))
def test_decoding_and_gradient_against_enumeration(length):
    scores = 2 * np.random.default_rng(length).standard_normal((2 * length + 3, 8), np.float32)
    runs = chain.Runs(np.array([1, length + 2]), np.array([length + 1, 2 * length + 2]))
    every = list(segmentations(length))

    def totals(start):
        return np.array(
            [scores[range(start, start + length), own].sum(dtype=float) for own in every]
        )

    for start, pieces in zip(runs.starts, chain.best_pieces(torch.tensor(scores), runs, STEPS)):
        labels = chain.piece_labels((end - first, kind) for first, end, kind in pieces)
        assert labels == every[totals(start).argmax()]

    def loss():
        return sum(np.logaddexp.reduce(totals(start)) - totals(start)[-1] for start in runs.starts)

    tensor = torch.tensor(scores, requires_grad=True)
    chain.surrogate_loss(tensor, runs, STEPS, np.array(every[-1] * 2)).backward()
    slopes = [toy.finite_difference(loss, scores, index) for index in np.ndindex(scores.shape)]
    np.testing.assert_allclose(tensor.grad.ravel(), slopes, atol=2e-3)


def test_a_sure_network_cannot_force_an_ill_formed_sequence():
    scores = torch.full((3, 8), -500.0)
    scores[:, 4 + chain.INSIDE] = 500
    [pieces] = chain.best_pieces(scores, chain.Runs(np.array([0]), np.array([3])), STEPS)
    assert chain.piece_labels((b - a, kind) for a, b, kind in pieces) in list(segmentations(3))

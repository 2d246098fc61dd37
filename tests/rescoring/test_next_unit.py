import numpy as np
import pytest

from rerank.rescoring.next_unit import SETTINGS, NextUnit, train_next_unit


def test_it_learns_the_frequencies_of_what_follows():
    texts = [{"words": ["a", word]} for word in "bbbc"]
    trained = train_next_unit(texts * 200, SETTINGS | {"bits": 14, "epochs": 6}, 1)
    chances = np.exp(NextUnit(trained).log_probabilities(texts[2:]))
    assert chances == pytest.approx([0.75, 0.25], abs=0.05)

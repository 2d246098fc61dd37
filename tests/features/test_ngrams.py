import random

import numpy as np
import pytest

from rerank.features.ngrams import Ngrams, train_ngrams

UNITS = "abcdx"


def trained(order):
    rng = random.Random(0)
    texts = [rng.choices(UNITS[:-1], (8, 4, 2, 1), k=rng.randint(0, 6)) for _ in range(60)]
    floor = -np.log(len(UNITS) + 1)
    return Ngrams(train_ngrams(texts, order), lambda units: np.full(len(units), floor))


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("before", ["", "a", "ab", "ddd", "xa", "ax"])
def test_the_next_units_probabilities_sum_to_one(order, before):
    logs = trained(order).unit_logs([before + unit for unit in ["", *UNITS]])
    starts = np.cumsum([0, len(before) + 2, *[len(before) + 3] * (len(UNITS) - 1)])
    assert np.exp(logs[starts + len(before) + 1]).sum() == pytest.approx(1)


def test_a_unit_that_follows_one_word_only_is_unlikely_elsewhere():
    texts = [["san", "francisco"]] * 20 + [[before, "glasses"] for before in "abcde"]
    model = Ngrams(train_ngrams(texts, 2), lambda units: np.full(len(units), -9.0))
    glasses, francisco = model.log_probabilities([["my", "glasses"], ["my", "francisco"]])
    assert glasses > francisco

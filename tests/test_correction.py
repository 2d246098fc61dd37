import random

import pytest
import toy

from rerank.correction import Corrector, train_corrector
from rerank.features import tags
from rerank.treebanks.sentence import words_of


def doubtful(count, seed, wrong):
    """Right trees, in which a tagger has mistaken the case of a share of the words."""
    rng, sentences = random.Random(seed), toy.sentences(count, seed)
    for word in words_of(sentences):
        word.gold, word.tags = word.tag, ((word.tag, 1.0),)
        if word.feats in ("Case=Nom", "Case=Acc"):
            both = [
                word.tag,
                word.tag._replace(feats="Case=Acc" if "Nom" in word.feats else "Case=Nom"),
            ]
            word.tags = tuple(zip(both[:: -1 if rng.random() < wrong else 1], (0.6, 0.3)))
            word.feats = word.tags[0][0].feats
    return sentences


def test_the_tree_settles_nominative_against_accusative():
    corrector = Corrector(train_corrector(doubtful(150, 0, 0.3), [0, 2], 120, tags.SETTINGS))
    sentences = doubtful(30, 1, 0.3)
    wrong = [word for word in words_of(sentences) if word.tag != word.gold]
    assert corrector.correct(sentences) == wrong != []
    for word in wrong:
        assert word.tag == word.tags[0][0] == word.gold
        assert sum(chance for _, chance in word.tags) == pytest.approx(0.9)


def test_without_a_gain_tags_stay_as_they_are():
    corrector = Corrector(train_corrector(doubtful(150, 0, 0), [0, 2], 120, tags.SETTINGS))
    assert corrector.correct(doubtful(30, 1, 0.3)) == []

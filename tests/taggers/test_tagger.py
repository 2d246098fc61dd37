import numpy as np
import pytest
import toy

from rerank import Tag
from rerank.taggers.beliefs import Beliefs, pool
from rerank.taggers.tagger import TAGGERS, Tagger
from rerank.taggers.tagset import output_tags
from rerank.treebanks.sentence import words_of

SMALL = {"bits": 16, "sources": 2, "hidden": 32, "embedding": 16, "layers": 1, "rate": 0.02}


def accuracy(treebanks, names=("crf",), **changes):
    def train(name):
        own = (
            {"epochs": 15, "batch": 100}
            if name == "bilstm"
            else {"rate": TAGGERS[name].SETTINGS["rate"]}
        )
        return TAGGERS[name].train(treebanks, TAGGERS[name].SETTINGS | SMALL | own | changes, 1)

    gold = toy.sentences(30, 9)
    tagged = [sentence.bare() for sentence in gold]
    Tagger({name: train(name) for name in names}).tag(tagged)
    pairs = list(zip(words_of(tagged), words_of(gold)))
    assert all(0 < sum(p for _, p in word.tags) < 1.001 for word, _ in pairs)
    return sum(a.tag == b.tag for a, b in pairs) / len(pairs)


@pytest.mark.parametrize("source", [0, 1])
@pytest.mark.parametrize("without", [["feats"], ["xpos"], ["upos"], ["xpos", "feats"]])
def test_an_empty_column_is_not_learned(source, without):
    assert accuracy([toy.treebank(30), toy.treebank(300, 1, source, without)]) > 0.97


@pytest.mark.parametrize("names", [["bilstm"], ["hybrid"], list(TAGGERS)])
def test_every_tagger_learns_beside_a_file_without_features(names):
    assert accuracy([toy.treebank(60), toy.treebank(60, 1, 1, ["feats"])], names) > 0.97


@pytest.mark.parametrize("pooling", ["l3", "maxout", "relu"])
def test_the_hybrid_learns_with_each_pooling(pooling):
    assert accuracy([toy.treebank(60)], ["hybrid"], pooling=pooling, rate=1e-6) > 0.9


def test_pooling_is_a_weighted_geometric_mean():
    first = Beliefs(np.array([[2, 0, 0]]), np.array([[0.9, 0.1, 0.0]]))
    second = Beliefs(np.array([[0, 1]]), np.array([[0.7, 0.3]]))
    tags, chances = pool([first, second], [3, 1], 0.01)
    expected = np.array([0.11, 0.01, 0.91]) ** 0.75 * np.array([0.71, 0.31, 0.01]) ** 0.25
    assert np.bincount(tags[0], chances[0]) == pytest.approx(expected / expected.sum())


def test_columns_from_different_files_are_joined():
    assert accuracy([toy.treebank(100, 0, 0, ["xpos"]), toy.treebank(100, 1, 0, ["feats"])]) > 0.97


def test_output_follows_the_conventions_of_source_0():
    own, foreign = toy.treebank(30), toy.treebank(100, 1, 1)
    for word in words_of(foreign.sentences):
        word.feats = word.feats.replace("Tense=Pres", "Mood=Ind").replace("Dat", "Loc")
    assert set(output_tags([own, foreign])) == set(output_tags([own]))
    assert accuracy([own, foreign]) > 0.97


def test_a_foreign_tag_may_fill_a_gap_in_a_paradigm():
    own = toy.treebank(30)
    for word in words_of(own.sentences):
        if word.upos == "NOUN":
            word.feats = "Case=Nom"
    assert Tag("NOUN", "N", "Case=Dat") in output_tags([own, toy.treebank(30, 1, 1, ["xpos"])])

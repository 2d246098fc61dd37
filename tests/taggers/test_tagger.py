import pytest
import toy

from rerank import Tag
from rerank.taggers import tagger
from rerank.taggers.tagset import output_tags
from rerank.treebanks.sentence import words_of


def accuracy(treebanks):
    trained = tagger.Tagger(tagger.train_tagger(treebanks, tagger.SETTINGS | {"bits": 16}, 1))
    gold = toy.sentences(30, 9)
    tagged = [sentence.bare() for sentence in gold]
    for sentence in tagged:
        trained.tag(sentence)
    pairs = list(zip(words_of(tagged), words_of(gold)))
    assert all(0 < sum(p for _, p in word.tags) < 1.001 for word, _ in pairs)
    return sum(a.tag == b.tag for a, b in pairs) / len(pairs)


@pytest.mark.parametrize("source", [0, 1])
@pytest.mark.parametrize("without", [["feats"], ["xpos"], ["upos"], ["xpos", "feats"]])
def test_an_empty_column_is_not_learned(source, without):
    assert accuracy([toy.treebank(30), toy.treebank(300, 1, source, without)]) > 0.97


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

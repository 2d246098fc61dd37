import toy
from hypothesis import given
from hypothesis import strategies as st

from rerank import Word
from rerank.taggers import lemmatizer
from rerank.taggers.edit_tree import apply_tree, edit_tree


@given(st.text("abcä", max_size=12), st.text("abcä", max_size=12))
def test_an_edit_tree_makes_its_own_lemma(form, lemma):
    assert apply_tree(edit_tree(form, lemma), form) == lemma


def lemmas(treebanks):
    words = [
        Word(1, "Zoxut", "_", "VERB", "V", "Tense=Pres"),
        Word(2, "zoxum", "_", "NOUN", "N", "Case=Acc"),
        Word(3, "dem", "_", "DET", "D", "Case=Acc"),
    ]
    lemmatizer.Lemmatizer(lemmatizer.train_lemmatizer(treebanks, lemmatizer.SETTINGS, 1)).lemmatize(
        words
    )
    return [word.lemma for word in words]


def test_unknown_and_known_words():
    assert lemmas([toy.treebank(100)]) == ["zoxun", "zoxu", "de"]


def test_a_file_without_lemmas_is_ignored():
    bare = toy.treebank(300, 1, without=["lemma"])
    assert lemmas([bare, toy.treebank(100)]) == ["zoxun", "zoxu", "de"]
    assert lemmas([bare]) == ["_", "_", "_"]

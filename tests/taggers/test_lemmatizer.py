import toy
from hypothesis import given
from hypothesis import strategies as st

from rerank import Word
from rerank.features.sources.dictionary_files import Entry
from rerank.taggers import lemmatizer
from rerank.taggers.edit_tree import apply_tree, edit_tree
from rerank.taggers.inflections import new_forms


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


def test_a_dictionary_teaches_a_cell_that_the_treebank_lacks():
    treebank = toy.treebank(100)
    second = [Entry(stem + "xyz", stem + "n", "V:2", None) for stem in toy.STEMS]
    drills = new_forms([*toy.entries(), *second], [treebank])
    for taught, lemma in ((drills, "zoxun"), (None, "zoxuxyz")):
        trained = lemmatizer.train_lemmatizer([treebank], lemmatizer.SETTINGS, 1, None, taught)
        word = Word(1, "zoxuxyz", "_", "VERB", "V", "Tense=Pres")
        lemmatizer.Lemmatizer(trained).lemmatize([word])
        assert word.lemma == lemma
        assert not any(form.endswith("xyz") for form, *_ in trained.settings["lexicon"])

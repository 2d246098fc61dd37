import unicodedata

import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

from rerank import Sentence, Word
from rerank.taggers import segmenter, splitter
from rerank.taggers.tokenizer import LONGEST_RUN, Passage, Tokenizer
from rerank.treebanks.sentence import Treebank


def train(treebank, raw=()):
    """A function from a text to its sentences."""
    tokenizer = Tokenizer(
        segmenter.Segmenter(segmenter.train_segmenter([treebank], raw, segmenter.SETTINGS, 1)),
        splitter.Splitter(splitter.train_splitter([treebank], splitter.SETTINGS, 1)),
    )
    return lambda text, **options: tokenizer.tokenize([Passage(text)], **options)[0]


@pytest.fixture(scope="module")
def tokenize():
    return train(toy.treebank(100))


def test_learns_sentences_tokens_and_contractions(tokenize):
    gold = toy.sentences(20, 5)
    found = tokenize(" ".join(sentence.text for sentence in gold))
    assert [[(w.form, w.misc) for w in s] for s in found] == [
        [(w.form, w.misc) for w in s] for s in gold
    ]
    assert [s.multiwords for s in found] == [s.multiwords for s in gold]


@given(
    st.text(
        st.sampled_from("ab .,\n\t„1äo\u0308\u00a0😀漢") | st.characters(categories=["L", "P", "S"])
    )
)
def test_no_character_is_lost_and_offsets_hold(tokenize, text):
    pieces = []
    for sentence in tokenize(text):
        for token in sentence.tokens():
            word = sentence.words[token.first - 1]
            pieces.append(text[word.start : word.end])
            assert unicodedata.normalize("NFC", pieces[-1]).split() == token.form.split()
    assert "".join("".join(pieces).split()) == "".join(text.split())


def test_text_without_an_end_is_cut(tokenize):
    lengths = [len(sentence) for sentence in tokenize("des bakes " * 2000)]
    assert sum(lengths) == 4000
    assert max(lengths) <= LONGEST_RUN


def test_clitics_without_a_multiword_token():
    sentences = [
        Sentence([Word(1, "wa", misc="SpaceAfter=No"), Word(2, stem), Word(3, stem + "t")])
        for stem in toy.STEMS
    ]
    text = "wazo\u0308xu baket"
    [found] = train(Treebank("x", sentences, frozenset()))(text, one_sentence=True)
    assert [(w.form, w.start, w.end) for w in found] == [
        ("wa", 0, 2),
        ("zöxu", 2, 7),
        ("baket", 8, 13),
    ]
    assert not found.multiwords


def test_raw_text_teaches_abbreviations():
    raw = [
        s.text.replace(" ", " prof. Des ", i % 3 == 0) for i, s in enumerate(toy.sentences(600, 3))
    ]
    text = "Des prof. Des bakes rimot. Des ketus baket."
    assert len(train(toy.treebank(100))(text)) == 3
    assert len(train(toy.treebank(100), [raw])(text)) == 2


def test_only_a_sentence_per_line_teaches_sentence_ends():
    lines = [sentence.text for sentence in toy.sentences(30)]
    assert segmenter.has_sentence_per_line(lines)
    assert not segmenter.has_sentence_per_line([f"{line} {line}" for line in lines])
    assert not segmenter.has_sentence_per_line([line[:12] for line in lines])


def test_a_treebank_without_spacing_still_teaches_punctuation():
    [found] = train(toy.treebank(100, without=["misc"]))("Des bakes rimot.")
    assert [word.form for word in found] == ["Des", "bakes", "rimot", "."]

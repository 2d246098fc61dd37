import json
import tracemalloc
from itertools import chain, repeat

import numpy as np
import pytest
import toy

from rerank import RerankError
from rerank.features.sources import distributions, raw
from rerank.features.sources.pretrained import Pretrained, choose_encoder
from rerank.features.sources.vectors import word_vectors
from rerank.features.sources.word_table import WordTable, read_vectors

LINES = [sentence.text for sentence in toy.sentences(1500)]


@pytest.mark.parametrize("source", ["embeddings", "neighbours"])
def test_words_of_a_kind_get_like_vectors(source):
    table = WordTable(raw.learn_from_text(LINES, LINES)[source])
    noun, alike, other, compound, unknown = table.vectors(
        ["bakem", "Rimom", "baket", "xbakem", "qq"]
    ).astype(int)
    assert np.linalg.norm(noun - alike) < np.linalg.norm(noun - other)
    assert (compound == noun).all()
    assert not unknown.any()


def test_more_text_takes_no_more_memory(monkeypatch):
    monkeypatch.setattr(raw, "_LINES", 1500)
    peaks = []
    for times in (2, 10):
        tracemalloc.start()
        raw.learn_from_text(LINES, chain.from_iterable(repeat(LINES, times)))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize(
    "text",
    [
        "bär 1 -1\n7 0 2\n",
        "2 2\nBär 1.0 -1e0 \n8 0 2 \n",
        "\ufeffba\u0308r\t1\t-1\r\n\r\na b c 3 3\r\nbär 5 5\r\n7 0 2",
    ],
)
def test_vector_files(tmp_path, text):
    (tmp_path / "v.txt").write_bytes(text.encode())
    vectors = WordTable(read_vectors(tmp_path / "v.txt", [])).vectors(["Bär", "7", "x"])
    assert vectors.tolist() == [[32, -32], [0, 48], [0, 0]]


@pytest.mark.parametrize("line", ["b 1", "b 1 x", "b 1 nan", "b", "b 1 2 3"])
def test_a_bad_vector_is_named(tmp_path, line):
    (tmp_path / "v.txt").write_text(f"a 1 2\n{line}\n")
    with pytest.raises(RerankError, match=r"v\.txt:2: expected a word and 2 numbers"):
        read_vectors(tmp_path / "v.txt", [])


def test_a_training_word_does_not_see_its_own_answer():
    def described(treebank):
        start = counted if treebank is not first else None
        return distributions.count_distributions([treebank], distributions.SETTINGS, start)

    first, changed = toy.treebank(50), toy.treebank(50)
    for word in changed.sentences[7]:
        word.upos, word.deprel = "VERB", "obj"
    counted, [before] = described(first)
    _, [after] = described(changed)
    same = [
        np.array_equal(*(word_vectors(s, "distributions") for s in pair))
        for pair in zip(before.sentences, after.sentences)
    ]
    assert same[7]
    assert not all(same)
    [stop] = distributions.vectors(["."], counted)
    names = counted.settings["distributions"]["names"]
    shown = {name for name, value in zip(names, stop) if value}
    assert shown == {"seen", "upos PUNCT", "first P", "last P", "punct <"}


@pytest.fixture(scope="module")
def pretrained(encoder):
    return Pretrained(choose_encoder(str(encoder), [line.split() for line in LINES[:50]]).settings)


def test_a_sentence_longer_than_the_window(pretrained):
    words = ["bakes", "des"] * 40 + ["\u200b", "x" * 5000, "[sep_token]"]
    states = pretrained.states([["des"], words, ["rimot", "."]])
    assert states.shape == (86, 16)
    assert states.isfinite().all()
    assert np.allclose(states[1:-2], pretrained.states([words]), atol=1e-4)
    assert np.allclose(states[-2:], pretrained.states([["rimot", "."]]), atol=1e-4)
    # The first words are in the first window alone.
    assert np.allclose(states[1:3], pretrained.states([words[:6]])[:2], atol=1e-4)


def test_another_encoder_is_refused(pretrained, tmp_path):
    other = toy.write_encoder(tmp_path / "another")
    with pytest.raises(RerankError, match="not the encoder that the model was trained with"):
        Pretrained(pretrained.settings | {"name": str(other)})


def test_an_encoder_s_own_code_is_never_run(tmp_path):
    config = {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"},
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(RerankError, match="cannot load the encoder"):
        choose_encoder(str(tmp_path), [["a"]])
    assert not (tmp_path / "ran").exists()

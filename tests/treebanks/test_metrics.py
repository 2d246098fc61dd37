import copy
import random

import pytest
import toy
from udtools import udeval

import rerank
from rerank import Sentence, Token, Word
from rerank.treebanks.conllu import read_conllu


def assert_official(gold, system):
    official = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold, system)))
    scores = rerank.evaluate(gold, system)
    assert len(scores.keys() & official.keys()) == 13
    for name in scores.keys() & official.keys():
        for key, value in scores[name].items():
            assert value == pytest.approx(100 * getattr(official[name], key), abs=1e-9), name


def garble(sentences, rng):
    """The same characters with other sentence ends, tokens, multiword tokens and annotation."""
    tokens = [
        (t.form, s.words[t.first - 1 : t.last])
        for s in copy.deepcopy(sentences)
        for t in s.tokens()
    ]
    result, previous = [Sentence([])], None
    for form, words in tokens:
        if previous:
            form, words, previous = previous[0] + form, previous[1] + words, None
        sentence, chance = result[-1], rng.random()
        if chance < 0.05 and len(result) + len(sentence) > 1 and form[-1] != tokens[-1][0][-1]:
            previous = form, words
            continue
        if chance < 0.1:
            words = [Word(0, form, upos="X", deprel="dep")]
        if chance > 0.95 and len(form) > 1 and " " not in form:
            words = [
                Word(0, form[:1], upos="X", deprel="det"),
                Word(0, form[1:], upos="X", deprel="obj"),
            ]
        if len(words) > 1 and chance < 0.98:
            sentence.multiwords.append(
                Token(len(sentence) + 1, len(sentence) + len(words), form, "_")
            )
        elif "".join(word.form for word in words) != form:
            words = [Word(0, form, upos="X", deprel="dep")]
        sentence.words += words
        if rng.random() < (0.8 if form == "." else 0.02):
            result.append(Sentence([]))
    for sentence in result:
        for word_id, word in enumerate(sentence.words, 1):
            word.id, word.head = word_id, min(word_id + rng.choice([1, 1, 2]), len(sentence))
            if rng.random() < 0.1:
                word.lemma, word.feats, word.deprel = "x", "Case=Nom|Typo=Yes", word.deprel + ":x"
        for word in sentence.words[-1:]:
            word.head = 0
    return [sentence for sentence in result if sentence.words]


@pytest.mark.parametrize("seed", range(10))
def test_equals_udeval(tmp_path, seed):
    rng = random.Random(seed)
    plain = toy.sentences(40, seed)
    gold = garble(plain, rng) if seed % 2 else plain
    assert_official(
        toy.write(tmp_path / "gold", gold), toy.write(tmp_path / "system", garble(plain, rng))
    )


@pytest.mark.parametrize("treebank", ["de_gsd", "fr_sequoia", "he_htb_small"])
def test_equals_udeval_on_real_data(corpora, german, tmp_path, treebank):
    gold = corpora / treebank / "dev.conllu"
    text = " ".join(sentence.text for sentence in read_conllu(gold))
    assert_official(gold, toy.write(tmp_path / "system", german.parse(text, preset="fast")))


def test_different_texts_are_refused(tmp_path):
    gold, system = (toy.write(tmp_path / str(seed), toy.sentences(3, seed)) for seed in (0, 1))
    with pytest.raises(rerank.RerankError, match=r"the texts differ: .*0:1 has .*1:1 has"):
        rerank.evaluate(gold, system)

import unicodedata

import pytest
import toy

import rerank
from rerank.treebanks.conllu import format_conllu, tree_fault

TEXT = " ".join(sentence.text for sentence in toy.sentences(12, 8))


def trees(document):
    return [[(w.form, w.tag, w.lemma, w.head, w.deprel) for w in sentence] for sentence in document]


@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_text_becomes_the_right_trees(model, preset):
    arcs = [[(w.form, w.head, w.deprel) for w in s] for s in model.parse(TEXT, preset=preset)]
    assert arcs == [[(w.form, w.head, w.deprel) for w in s] for s in toy.sentences(12, 8)]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT,
        TEXT.replace(" ", "\r\n"),
        unicodedata.normalize("NFD", TEXT),
        f"\n\n{TEXT}\n \n",
    ],
    ids=["bom", "wrapped", "nfd", "blank lines"],
)
def test_text_as_people_save_it(model, text):
    document = model.parse(text)
    assert document.to_conllu() == model.parse(TEXT).to_conllu()
    last = document[-1].words[-2]
    assert unicodedata.normalize("NFC", text[last.start : last.end]) == last.form


def test_sentence_ends_in_each_format(model):
    text = "Des bakes\nrimot. Des ketus\n\nbaket."
    assert [s.text for s in model.tag(text)] == ["Des bakes rimot.", "Des ketus", "baket."]
    assert [len(s) for s in model.tag(text, source="lines")] == [2, 4, 2]
    assert [len(s) for s in model.tag(text, source="tokens")] == [2, 3, 1]


def test_annotation_in_the_input_is_never_read(model):
    sentences = toy.sentences(5, 8)
    sentences[0].comments.append("# note = kept")
    sentences[0].words[0].misc = "Gloss=kept"
    bare = "".join(format_conllu(sentence.bare()) for sentence in sentences)
    for word in sentences[0]:
        word.lemma, word.upos, word.feats, word.head = "wrong", "SYM", "Case=Voc", 99
    parsed = model.parse("".join(map(format_conllu, sentences)), source="conllu")
    assert parsed.to_conllu() == model.parse(bare, source="conllu").to_conllu()
    assert "".join(format_conllu(sentence.bare()) for sentence in parsed) == bare


def test_kept_tags_reach_the_parsers(model):
    [sentence] = model.parse("Dex zoxux baket dex xozux .", source="tokens")
    for cases, deprels in [(("Nom", "Acc"), ["nsubj", "obj"]), (("Acc", "Nom"), ["obj", "nsubj"])]:
        for word, upos, case in zip(
            (sentence.words[i] for i in (0, 1, 3, 4)),
            ["DET", "NOUN"] * 2,
            sorted(2 * cases, key=cases.index),
        ):
            word.upos, word.xpos, word.feats, word.lemma = upos, "_", f"Case={case}", "given"
        [parsed] = model.parse(format_conllu(sentence), source="conllu", keep_tags=True)
        assert [(w.tag, w.lemma) for w in parsed] == [(w.tag, w.lemma) for w in sentence]
        assert [parsed.words[i].deprel for i in (1, 4)] == deprels


@pytest.mark.parametrize("preset", ["fast", "balanced"])
@pytest.mark.parametrize("count", [3, 50])
def test_nbest(model, preset, count):
    document = model.parse(TEXT, nbest=count, preset=preset)
    assert trees(document) == trees(model.parse(TEXT, preset=preset))
    assert len(max(document, key=len).nbest) == count
    for sentence in document:
        probabilities = [tree.probability for tree in sentence.nbest]
        assert probabilities == sorted(probabilities, reverse=True)
        assert 0 < sum(probabilities) < 1 + 1e-9
        assert len({(*tree.heads, *tree.deprels) for tree in sentence.nbest}) == len(sentence.nbest)
        assert not any(tree_fault(tree.heads) for tree in sentence.nbest)


def test_the_longest_sentence_and_one_longer(model):
    [sentence] = model.parse("des bakes " * 500, source="tokens")
    assert not tree_fault([word.head for word in sentence])
    for source in ("tokens", "lines"):
        with pytest.raises(rerank.RerankError, match=r"<text>:2: .* limit of 1000 words"):
            model.parse("a\n" + "des " * 1001, source=source)


@pytest.mark.parametrize("text", ["", " \n\u00a0\u200b\n"])
def test_no_text_is_no_sentence(model, text):
    assert model.parse(text) == []

"""What users of other parsers report: each gives valid output, or one line on what and where."""

import copy
import itertools

import pytest
import toy
from hypothesis import given, settings
from hypothesis import strategies as st

import rerank
from rerank import Word, inputs
from rerank.treebanks.conllu import format_conllu, tree_fault
from rerank.treebanks.ptb import MAX_DEPTH, parse_ptb

ODD = [
    *(
        "?!… --",
        "Wort",
        "DER HUND BELLT LAUT.",
        "Siehe https://a.example/b?c=1&d=%20#e oder a@b.de",
    ),
    *("👩‍👩‍👧 🇩🇪 ❤️", "漢字 かな שלום مرحبا ไทย", "10\u00a0000\u202fkm a\u200bb \u2060 Do\u00adnau"),
    *("a\x07b\x1b[0m\x85c\u2028d\x0ce", "# text = kein Kommentar", "_", "a _ | = \\ ( ) b"),
    "Ein " + "x" * 100_000 + " Wort.",
]
ROW = "{}\t{}\t_\t_\t_\t_\t_\t_\t_\t_\n"


def letters(text):
    return "".join(text.split())


@pytest.mark.parametrize("source", ["text", "lines", "tokens"])
def test_odd_text_gives_valid_trees_of_both_kinds(german, validate, source):
    document = german.parse("\n\n".join(ODD), source=source, phrases=True, confidence=True)
    validate(document.to_conllu())
    trees = list(parse_ptb(document.to_ptb().split("\n"), "output"))
    assert list(map(len, trees)) == list(map(len, document))
    spaces = str.maketrans("", "", "\x07\x1b\u200b")
    assert letters(" ".join(s.text for s in document)) == letters(" ".join(ODD).translate(spaces))


def test_a_transcript_is_cut_and_loses_nothing(model):
    text = " ".join(word.form for s in toy.sentences(400) for word in s if word.form != ".") + " "
    text *= 1 + 50_000 // text.count(" ")
    document = model.parse(text.lower(), preset="fast")
    assert letters("".join(sentence.text for sentence in document)) == letters(text.lower())
    assert not any(tree_fault([word.head for word in sentence]) for sentence in document)


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(["\n", "\r\n", " \n\u200b\r", "z. B. ", "a" * 90, "zum Arzt " * 140])),
    st.integers(1, 700),
    st.randoms(),
)
def test_text_gives_the_same_sentences_wherever_it_is_cut(german, odd, size, rng):
    pieces = [*odd, *["Er kam am 3. Mai zum Essen. ", "„Ja!“, sagte sie. "] * 15]
    rng.shuffle(pieces)
    text = "".join(pieces)

    def read(block):
        cut = [text[start : start + block] for start in range(0, len(text), block)]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(inputs, "_FIRST_BLOCK", block)
            patch.setattr(inputs, "_BLOCK", block)
            return [(s, s.place) for s in german.read_lines(cut, "in", "text", (0, 0), False)]

    assert read(size) == read(len(text) + 1)


def test_a_sentence_parses_alike_alone_at_every_preset(german):
    lines = [*ODD[:8], "Den Hund, der gestern bellte, hat der Mann trotz des Regens nicht gesehen."]
    for preset in ("fast", "balanced", "best"):
        options = {"source": "lines", "preset": preset, "nbest": 3}
        for line, sentence in zip(lines, german.parse("\n".join(lines), **options)):
            [alone] = german.parse(line, **options)
            assert [(w.tag, w.lemma) for w in alone] == [(w.tag, w.lemma) for w in sentence]
            assert alone.nbest[0].heads == sentence.nbest[0].heads
            assert alone.nbest[0].deprels == sentence.nbest[0].deprels
            chances = [[tree.probability for tree in own.nbest] for own in (alone, sentence)]
            assert chances[0] == pytest.approx(chances[1], abs=1e-3)


def test_conllu_with_spaces_empty_nodes_and_conll_x(german, validate):
    rows = [("1", "New York"), ("1.1", "ist"), ("2", "_"), ("3", "#")]
    conll_x = "1\tHunde\tHund\tN\tNN\tpl|masc\t2\tSB\t2\tSB\n2\tbellen\t_\tV\tVV\t_\t0\t--\t_\t_\n"
    text = "".join(ROW.format(*row) for row in rows) + "\n" + conll_x
    document = german.parse(text, source="conllu", phrases=True)
    assert [[w.form for w in s] for s in document] == [["New York", "_", "#"], ["Hunde", "bellen"]]
    assert " New_York)" in document.to_ptb()
    validate(document.to_conllu())


@pytest.mark.parametrize(
    ("source", "lines", "message"),
    [
        ("conllu", (ROW.format(n, "a") for n in itertools.count(1)), ":1001: .* 1000 words"),
        ("ptb", itertools.chain(["(S"], itertools.repeat("(N a)")), ":1002: .* 1000 words"),
        ("ptb", itertools.repeat("(S "), f":{MAX_DEPTH + 1}: .* deeper"),
        ("lines", itertools.repeat("a, " * 600 + "\n"), ":1: .* 1000 words"),
        ("lines", itertools.repeat("a," * 10**6 + "\n"), ":1: .* 1,000,000 characters"),
        ("tokens", itertools.repeat("a " * 10**6 + "\n"), ":1: .* 1000 words"),
    ],
)
def test_endless_input_past_a_limit_is_refused_at_once(model, source, lines, message):
    with pytest.raises(rerank.RerankError, match=message):
        next(model.read_lines(lines, "in", source, (False, False), False))


def test_the_deepest_tree_is_read_and_scored(tmp_path):
    (path := tmp_path / "deep.ptb").write_text("(S " * (MAX_DEPTH - 1) + "(N a" + ")" * MAX_DEPTH)
    assert rerank.evaluate(path, path, html=tmp_path / "page")["Brackets"]["f1"] == 100


def _with_heads(*heads):
    words = [Word(i, "a", upos="X", head=head, deprel="dep") for i, head in enumerate(heads, 1)]
    return format_conllu(rerank.Sentence(words))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (_with_heads(0, 3, 2), ":2: the heads form a cycle"),
        (_with_heads(0, 1, 0), ":3: a second root"),
        (_with_heads(0, 7), ":2: HEAD 7 is past"),
        (_with_heads(0, 1).replace("\t", " "), ":1: expected 10 columns separated by tabs"),
    ],
)
def test_broken_training_data_is_refused(run, tmp_path, text, message):
    (path := tmp_path / "t.conllu").write_text(text)
    result = run("train", "--lang", "x", "--train", path, "--out", tmp_path / "m")
    assert result.err.startswith(f"rerank: {path}{message}")
    assert list(tmp_path.iterdir()) == [path]


def test_fifty_thousand_tags_are_refused_before_training(run, tmp_path):
    sentences = [own for _ in range(20) for own in copy.deepcopy(toy.sentences(400))]
    for number, word in enumerate(itertools.chain(*sentences)):
        word.xpos = f"T{number}"
    path = toy.write(tmp_path / "t.conllu", sentences)
    result = run("train", "--lang", "x", "--train", path, "--out", tmp_path / "m")
    assert number > 50_000
    assert result.err.startswith(f"rerank: {path}:")
    assert "more distinct tags than the limit of 10000" in result.err

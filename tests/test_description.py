"""Training with a dictionary, plain text, an encoder or a teacher, and without trees."""

import json
import shutil
import sys

import pytest
import toy

import rerank
from rerank.parsers.dependency.neural import NeuralParser
from rerank.taggers.tagger import TAGGERS
from rerank.training.teaching import modernise
from rerank.treebanks.conllu import read_conllu

QUICK = {"folds": 2, "jobs": 1, "quiet": True}
TEXT = "Des bakes rimot dem tuvom."
ANALYSIS = [("de", "DET"), ("bake", "NOUN"), ("rimon", "VERB"), ("de", "DET"), ("tuvo", "NOUN")]


def analysis(document):
    return [(word.lemma, word.upos) for word in document[0].words[:-1]]


@pytest.fixture
def brief(monkeypatch):
    for owner in (NeuralParser, TAGGERS["bilstm"]):
        for name, value in {"epochs": 12, "hidden": 32, "batch": 100}.items():
            monkeypatch.setitem(owner.SETTINGS, name, value)


@pytest.fixture
def text(tmp_path):
    (tmp_path / "raw.txt").write_text(
        "".join(s.text + "\n" for s in toy.sentences(200, 7)), "utf-8"
    )
    return tmp_path / "raw.txt"


def test_all_sources_at_once_make_a_self_contained_model(
    files, encoder, text, tmp_path, brief, run
):
    dictionary = tmp_path / "d.tsv"
    rows = [*toy.entries(), ("zugim", "zog", "N:Acc", None)]
    dictionary.write_text("".join("\t".join(row[:3]) + "\n" for row in rows), "utf-8")
    arguments = ["--dictionary", dictionary, "--raw", text, "--encoder", encoder, "--fine-tune"]
    arguments += ["--train", files.folder, "--trees", files.trees, "--preset", "fast"]
    arguments += ["--tagger", "bilstm", "--folds", 2, "--jobs", 1, "--compact"]
    arguments += ["--inflections", dictionary]
    result = run("train", "--lang", "x", *arguments, "--out", tmp_path / "m")
    assert not result.failed
    dictionary.unlink()
    text.unlink()
    model = rerank.load(tmp_path / "m")
    assert model.manifest["dev"]["LAS"] > 90
    assert model.manifest["dev"]["Brackets"] > 90
    assert {
        "role": "encoder",
        "file": str(encoder),
        "revision": None,
        "words": 0,
    } in model.manifest["data"]
    assert analysis(model.parse(TEXT)) == ANALYSIS
    assert model.tag("Des bakes rimot dem zugim.")[0].words[4].lemma == "zog"
    for name in ("neural", "tagger_bilstm", "phrase_spans"):
        settings, arrays = model.component(name)
        assert list(settings["vectors"]) == ["dictionary", "embeddings", "neighbours", "encoder"]
        assert any(array.startswith("encoder.tuned.") for array in arrays)


def test_a_file_without_trees_trains_a_tagger(encoder, tmp_path, brief, run):
    train = toy.write(tmp_path / "t.conllu", toy.treebank(80, without=["head", "deprel"]).sentences)
    (tmp_path / "v.txt").write_text("des 1 0\ndem 0 1\n")
    moving = shutil.copytree(encoder, tmp_path / "encoder")
    options = {"vectors": tmp_path / "v.txt", "encoder": moving, "preset": "best", **QUICK}
    model = rerank.train("x", train, out=tmp_path / "m", **options)
    assert set(model.manifest["dev"]) == {"UPOS", "XPOS", "UFeats", "Lemmas"}
    assert model.manifest["taggers"]["best"] == list(TAGGERS)
    for preset in ("fast", "balanced", "best"):
        assert analysis(model.tag(TEXT, preset=preset)) == ANALYSIS
    assert "so it only tags" in run("parse", "--model", model.folder, train).err
    shutil.rmtree(moving)
    assert f"{moving}: cannot load the encoder" in run("tag", "--model", model.folder, train).err


def test_a_search_keeps_the_best_settings(tmp_path, monkeypatch):
    monkeypatch.setitem(TAGGERS["hybrid"].SETTINGS, "epochs", 0)
    train = toy.write(tmp_path / "t.conllu", toy.treebank(60, without=["head", "deprel"]).sentences)
    model = rerank.train("x", train, out=tmp_path / "m", tagger="hybrid", search=2, **QUICK)
    assert model.component("tagger_hybrid").settings["epochs"] in TAGGERS["hybrid"].SPACE["epochs"]
    assert model.manifest["dev"]["UPOS"] > 95


def test_a_student_learns_what_only_its_teacher_knows(model, files, text, tmp_path, brief):
    """Its own trees have no adjectives to learn from but one."""
    plain = [s for s in toy.sentences(30, 3) if all(word.upos != "ADJ" for word in s)]
    odd = next(s for s in toy.sentences(30, 4) if s.words[-2].upos == "ADJ")
    train = toy.write(tmp_path / "t.conllu", [*plain[:10], odd, *plain[10:]])
    options = {"raw": text, "teacher": model.folder, "teacher_words": 700, "preset": "fast"}
    student = rerank.train("x", train, dev=files.dev, out=tmp_path / "m", **options, **QUICK)
    [taught] = [file for file in student.manifest["data"] if file["role"] == "taught"]
    assert 700 < taught["words"] < 1000
    gold = [s for s in toy.sentences(60, 8) if s.words[-2].upos == "ADJ"]
    assert {(s.words[-2].upos, s.words[-2].deprel) for s in student.annotate(gold)} == {
        ("ADJ", "amod")
    }


def test_a_teacher_fills_in_and_relabels_but_leaves_the_heads():
    [given], [taught] = toy.treebank(1, without=["feats", "lemma"]).sentences, toy.sentences(1)
    heads = [word.head for word in given]
    given.words[0].deprel = given.words[-1].deprel = "old"
    taught.words[-1].head = 1
    new = modernise(given, taught)
    assert [word.head for word in new] == heads
    assert [(w.lemma, w.feats) for w in new] == [(w.lemma, w.feats) for w in taught]
    assert (new.words[0].deprel, new.words[-1].deprel) == (taught.words[0].deprel, "old")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--fine-tune"], "--fine-tune goes with --encoder"),
        (["--teacher", "toy"], "--teacher needs"),
        (["--search", -1], "search must be"),
        (["--dictionary", "absent.tsv"], "absent.tsv: No such file"),
        (["--dictionary", "pymorphy3"], "pip install '.[ru]'"),
        (["--encoder", "some/encoder"], "pip install '.[encoders]'"),
    ],
)
def test_what_cannot_work_is_refused_first(files, tmp_path, run, monkeypatch, arguments, message):
    for library in ("pymorphy3", "transformers"):
        monkeypatch.setitem(sys.modules, library, None)
    result = run(
        "train", "--lang", "x", "--train", files.folder, "--out", tmp_path / "m", *arguments
    )
    assert result.failed
    assert message in result.err


def test_eval_scores_unknown_words_whole_sentences_and_confusions(tmp_path, run):
    gold = toy.write(tmp_path / "gold.conllu", toy.sentences(4))
    sentences = read_conllu(gold)
    known = toy.write(tmp_path / "train.conllu", sentences[1:])
    forms = {word.form for sentence in sentences[1:] for word in sentence}
    unknown = [word for word in sentences[0] if word.form not in forms]
    noun = next(word for word in unknown if word.upos == "NOUN")
    case, noun.feats = noun.feats.removeprefix("Case="), "Case=Gen"
    system = toy.write(tmp_path / "system.conllu", sentences)
    scores = json.loads(run("eval", gold, system, "--train", known, "--json").out)
    assert scores["Unknown UPOS"]["f1"] == scores["Sentence LAS"]["f1"] == 100
    assert scores["Unknown Morphology"]["f1"] == pytest.approx(100 - 100 / len(unknown))
    assert scores["Sentence Morphology"]["f1"] == 75
    assert rerank.confusions(gold, system) == [
        {"category": "Case", "gold": case, "system": "Gen", "count": 1}
    ]
    assert f"Case: {case} as Gen" in run("eval", gold, system).out

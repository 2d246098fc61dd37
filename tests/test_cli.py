import gzip
import json
import os
import subprocess
import sys

import numba
import pytest
import toy
from numba.core import event

from rerank.cli import first_run

ODD = "# Hash _ 😀 https://a.b/c?d=1 a\u00a0b so\u00adft \x07 a\u200bb"
ODD += " |=\t漢字 <b> ...\n\n!\n\nEIN WORT\n"


@pytest.fixture
def text(tmp_path):
    path = tmp_path / "in.txt"
    path.write_text(" ".join(s.text for s in toy.sentences(5, 8)) + "\n\n" + ODD, encoding="utf-8")
    return path


@pytest.mark.parametrize("options", [[], ["--nbest", 3], ["--from", "lines"], ["--from", "tokens"]])
def test_output_is_valid(model, run, text, validate, options):
    result = run("parse", "--lang", "toy", text, text, *options)
    assert not result.failed
    assert not result.err
    validate(result.out)


def test_jsonl(model, run, text):
    result = run("parse", "--model", model.folder, text, "--to", "jsonl", "--nbest", 2)
    record = json.loads(result.out.splitlines()[1])
    assert text.read_text(encoding="utf-8")[record["start"] : record["end"]] == record["text"]
    assert [tree["rank"] for tree in record["nbest"]] == [1, 2]
    assert record["nbest"][0]["heads"] == [word["head"] for word in record["words"]]
    assert list(record["nbest"][1]["scores"]) == ["neural", "sparse", "easy_first"]


def test_tag_writes_no_trees(model, run, files):
    rows = [line.split("\t") for line in run("tag", "--lang", "toy", files.test).out.splitlines()]
    words = [row for row in rows if row[0].isdigit()]
    assert [row[3] for row in words] == [word.upos for s in toy.sentences(20, 2) for word in s]
    assert {(row[6], row[7]) for row in words} == {("_", "_")}


def test_parse_then_eval_agrees_with_oracle(model, run, files, tmp_path):
    (tmp_path / "in.conllu.gz").write_bytes(gzip.compress(files.test.read_bytes()))
    assert (
        run("parse", "--lang", "toy", tmp_path / "in.conllu.gz", "-o", tmp_path / "out.gz").out
        == ""
    )
    scores = json.loads(run("eval", files.test, tmp_path / "out.gz", "--json").out)
    report = json.loads(run("oracle", "--lang", "toy", files.test, "--json").out)
    assert report["reranked"]["las"] == round(scores["LAS"]["f1"], 2)
    assert len(report["parsers"]) == 3
    assert all(
        p["las"] <= p["oracle"] <= report["merged"]["oracle"] for p in report["parsers"].values()
    )
    assert "MLAS" in run("eval", files.test, files.test).out
    assert "easy_first" in run("oracle", "--lang", "toy", files.test).out


def test_models(model, run):
    assert all(text in run("models").out for text in ("toy:", "de:", "CC BY-SA 4.0", "LAS"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("parse --lang xx {text}", "(installed: de, toy); train one with: rerank train --lang xx"),
        ("parse {text}", "either --lang"),
        ("parse --lang toy {text}.missing", "in.txt.missing: No such file"),
        ("parse --model {folder} {text}", "not a model folder"),
        ("parse --lang toy {text} -o {text}", "would replace the input"),
        ("parse --lang toy {text} --nbest 51", "from 1 to 50"),
        ("parse --lang toy {text} --keep-tags", "only CoNLL-U has tags"),
        ("parse --lang toy {text} --from conllu", "in.txt:1: expected 10 columns"),
        ("parse --lang toy {gold} --from text", "test.conllu:3: this is CoNLL-U"),
        ("train --lang x --train {gold} --folds 1", "folds must be at least 2"),
        ("train --lang x --train {gold} --folds 30", "too few for 30 folds"),
        ("train --lang x --train {folder}", "no file named like"),
    ],
)
def test_mistakes_get_one_line(model, run, text, files, arguments, message):
    result = run(
        *(a.format(text=text, folder=text.parent, gold=files.test) for a in arguments.split())
    )
    assert result.failed
    assert not result.out
    assert message in result.err
    assert "\n" not in result.err


def test_bad_input_leaves_the_old_output(model, run, text, tmp_path):
    (tmp_path / "bad.txt").write_bytes(b"gut\nb\xf6se\n")
    (tmp_path / "out").write_text("precious")
    result = run("parse", "--lang", "toy", text, tmp_path / "bad.txt", "-o", tmp_path / "out")
    assert "bad.txt:2: not UTF-8" in result.err
    assert (tmp_path / "out").read_text() == "precious"
    assert len(list(tmp_path.iterdir())) == 3


def test_a_real_process_in_an_ascii_locale(model):
    command = [sys.executable, "-m", "rerank", "parse", "--lang", "toy"]
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = subprocess.run(
        command, input="Des lüsäs baket.".encode(), capture_output=True, env=ascii_only
    )
    assert result.stderr == b""
    assert result.stdout.decode() == model.parse("Des lüsäs baket.").to_conllu()


def test_a_run_that_compiles_says_so_once(monkeypatch, capsys):
    helpers = []
    monkeypatch.setattr(first_run, "_start_helper", lambda: helpers.append(1))
    with event.install_listener("numba:compile", first_run._Watcher()):
        assert [numba.njit(lambda x: x + 1)(n) for n in (1, 2.5)] == [2, 3.5]
    assert capsys.readouterr().err.count("compiling, once only") == len(helpers) == 1

import nltk
import pytest

import rerank
from rerank.treebanks.chunks import chunks_of
from rerank.treebanks.ptb import parse_ptb


@pytest.mark.parametrize(
    ("tree", "chunks"),
    [
        ("(ROOT (S (NP-SB (D a) (N b)) (NP (N c)) (V d)))", [("NP", 0, 2), ("NP", 2, 3)]),
        ("(S (PP (P a) (NP (N b)) (P c)) (. .))", [("PP", 0, 1), ("NP", 1, 2), ("PP", 2, 3)]),
        ("(ROOT (S (VP (V a))))", [("VP", 0, 1)]),
        ("(ROOT (NP (N a)) (. .))", [("NP", 0, 1)]),
    ],
)
def test_chunks_of_a_tree(tree, chunks):
    [sentence] = parse_ptb([tree], "x")
    assert chunks_of(sentence.trees[0]) == chunks


def test_from_real_phrase_structure(phrases, files, run, tmp_path):
    out = tmp_path / "chunks.ptb"
    run("chunk", "--model", phrases.folder, files.test_trees, "--to", "brackets", "-o", out)
    assert rerank.evaluate(files.test_trees, out)["Chunks"]["f1"] > 95


def test_from_derived_phrase_structure(model, run, tmp_path):
    (tmp_path / "text").write_text("Des bakes rimot dem tuvom.", "utf-8")
    lines = run("chunk", "--model", model.folder, tmp_path / "text").out.splitlines()
    assert [line.rpartition("\t")[2] for line in lines] == "B-NP I-NP O B-NP I-NP O ".split(" ")
    assert lines[0] == "Des\tDET\tB-NP"


def test_brackets_in_the_text_stay_text(model):
    document = model.chunk("des :-) [NP t(est)", source="tokens")
    assert len(nltk.Tree.fromstring(document.to_brackets()).leaves()) == 4

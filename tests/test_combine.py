import random

import pytest
import toy

import rerank
from rerank.treebanks.nbest_files import read_lists

TREE, OTHER = "(S (N a) (V b))", "(S (NP (N a)) (V b))"


def convention(count, seed):
    """Trees that our model does not know: the stop depends on the word before it."""
    found = toy.sentences(count, seed)
    for sentence in found:
        sentence.words[-1].head, sentence.words[-1].deprel = len(sentence) - 1, "stop"
    return found


def noise(count, seed):
    rng, found = random.Random(seed), toy.sentences(count, seed)
    for word in (word for sentence in found for word in sentence if word.head):
        word.deprel = rng.choice(["obj", "det", "amod"])
    return found


def las(gold, document, path):
    return rerank.evaluate(gold, toy.write(path, document))["LAS"]["f1"]


def test_without_gold_a_wild_source_does_no_harm(model, files, tmp_path, validate):
    combined = rerank.combine(model, toy.write(tmp_path / "a", noise(20, 2)), nbest=3)
    validate(combined.to_conllu(nbest=True))
    assert las(files.test, combined, tmp_path / "out") > 98


def test_gold_shows_whom_to_trust(model, run, tmp_path):
    good, bad = (
        toy.write(tmp_path / "a", convention(20, 2)),
        toy.write(tmp_path / "b", noise(20, 2)),
    )
    gold, wild = (
        toy.write(tmp_path / "g", convention(150, 5)),
        toy.write(tmp_path / "w", noise(150, 5)),
    )
    lessons = ["--gold", gold, "--on-gold", gold, wild, "-o", tmp_path / "out"]
    result = run("combine", "--model", model.folder, good, bad, *lessons)
    trusts = [float(line.rpartition(" ")[2]) for line in result.err.splitlines()]
    assert trusts[0] > 5 * trusts[1]
    assert rerank.evaluate(good, tmp_path / "out")["LAS"]["f1"] == 100


def test_differing_tokens_are_refused_where_they_first_differ(model, files, run, tmp_path):
    changed = toy.sentences(20, 2)
    changed[3].words[1].form = changed[5].words[0].form = "zzz"
    path = toy.write(tmp_path / "b.conllu", changed)
    line = path.read_text("utf-8").partition("\tzzz\t")[0].count("\n") + 1
    assert (
        f"b.conllu:{line} has 'zzz'"
        in run("combine", "--model", model.folder, files.test, path).err
    )
    toy.write(path, changed[:2])
    assert "is missing after" in run("combine", "--model", model.folder, files.test, path).err


def test_our_own_lists_and_repeated_sentences(model, tmp_path):
    document = model.parse("Des bakes rimot.\n" * 2, source="lines", nbest=3)
    for text, sizes in ((document.to_conllu(nbest=True), [3, 3]), (document.to_conllu(), [1, 1])):
        bare = "".join(line for line in text.splitlines(True) if line[0] != "#")
        for own in (text, bare):
            (tmp_path / "a").write_text(own, "utf-8")
            assert list(map(len, read_lists(tmp_path / "a"))) == sizes


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        (f"( {TREE} )\n( {OTHER} )\n\n( {TREE} )\n(())\n\n", [2, 1]),
        (f"-1.5\t( {TREE} )\r\n-2E1\t( {OTHER} )\r\n-Infinity\t(())\r\n\r\n-1\t(())\r\n", [2, 1]),
        (f"2\tid7\n-9.1\n(S1 {TREE})\n-9.2\n(S1 {OTHER})\n\n1 2\n-3.0 -8.5\n(S1 {TREE})", [2, 1]),
        (f"{TREE}\n{TREE}\n(())\n(S (N 12))\n", [1, 1, 1, 1]),
        (f"{TREE}\n{TREE}\n", [1, 1]),
    ],
)
def test_berkeley_and_bllip_lists(tmp_path, text, sizes):
    (tmp_path / "a").write_bytes(text.encode())
    assert list(map(len, read_lists(tmp_path / "a"))) == sizes


def test_phrase_structure(phrases, files, run, tmp_path):
    trees = files.test_trees.read_text("utf-8").splitlines()
    odd = [tree.replace("(V3-X", "(NEW").replace("(S ", "(TOPS ") for tree in trees]
    (tmp_path / "a").write_text(
        "".join(f"-1\t{a}\n-2\t{b}\n\n" for a, b in zip(trees, odd)), "utf-8"
    )
    (tmp_path / "b").write_text("\n".join(["(())", *odd[1:]]), "utf-8")
    sources = [tmp_path / "a", tmp_path / "b"]
    for lessons in ([], ["--gold", files.test_trees, "--on-gold", *sources]):
        run("combine", "--model", phrases.folder, *sources, *lessons, "-o", tmp_path / "out")
        assert rerank.evaluate(files.test_trees, tmp_path / "out")["Brackets"]["f1"] > 97

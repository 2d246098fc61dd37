"""Reviewing and explaining."""

import json
import math

import pytest
import toy

import rerank


@pytest.fixture
def flawed(tmp_path):
    """The first word of three sentences has a wrong head, label or tag."""
    given = toy.sentences(100)
    given[10].words[0].head = len(given[10])
    given[50].words[0].deprel = "obj"
    given[90].words[0].upos = "VERB"
    return toy.write(tmp_path / "flawed.conllu", given)


@pytest.mark.parametrize("jackknife", [False, True])
def test_planted_errors_come_first_with_the_right_proposal(model, flawed, run, jackknife):
    judge = ["--jackknife", "--folds", 2, "--jobs", 1, "--preset", "fast"]
    arguments = ["review", flawed, *(judge if jackknife else ["--model", model.folder]), "--json"]
    found = json.loads(run(*arguments, "--top", 0).out)
    assert [own["doubt"] for own in found] == sorted((own["doubt"] for own in found), reverse=True)
    arcs, tags = ([own for own in found if own["kind"] == kind] for kind in ("arc", "tag"))
    assert {(own["sent_id"], own["word"]) for own in arcs[:2]} == {("11", 1), ("51", 1)}
    assert (tags[0]["sent_id"], tags[0]["given"]["upos"]) == ("91", "VERB")
    right, lines = toy.sentences(100), flawed.read_text("utf-8").split("\n")
    for own in (*arcs[:2], tags[0]):
        word = right[int(own["sent_id"]) - 1].words[0]
        assert own["proposed"] == {name: getattr(word, name) for name in own["proposed"]}
        assert lines[int(own["place"].rpartition(":")[2]) - 1].startswith(f"1\t{word.form}\t")


def test_in_text_the_least_certain_sentence_comes_first(model, run, tmp_path):
    text = "Des bakes rimot.\n\nDes bakes\nrimot.\n\nrimot na rimot des na tuvoig na baket"
    (tmp_path / "text").write_text(text, "utf-8")
    found = rerank.review(model, tmp_path / "text")
    assert found[0].place.endswith("text:6")
    assert {own.place[-6:] for own in found[-2:]} == {"text:1", "text:3"}
    assert (
        "text:6: sentence, doubt" in run("review", tmp_path / "text", "--model", model.folder).out
    )


def test_review_needs_one_judge(flawed, run):
    assert "give one of" in run("review", flawed).err


@pytest.mark.parametrize(("preset", "brackets"), [("fast", 0), ("best", 0), ("balanced", 1)])
def test_the_reasons_add_up_to_the_lead(both, preset, brackets):
    text = "Nal bakel rimot des tuvos vovoig dem bakem."
    [found] = rerank.explain(both, text, preset=preset, phrases=brackets, nbest=4)
    first, *others = found.sentence.ranked
    assert first == both.parse(text, preset=preset, phrases=brackets)[0].ranked[0]
    assert len(found.reasons) == 3
    for tree, reasons in zip(others, found.reasons, strict=True):
        lead = math.log(first.probability / tree.probability)
        assert sum(reason.weight for reason in reasons) == pytest.approx(lead, abs=0.08)


@pytest.mark.parametrize("options", [[], ["--phrases"]])
def test_explain_draws_and_marks(both, run, options):
    out = run(
        "explain", "--model", both.folder, "Des [bold]bakes rimot.", "--from", "tokens", *options
    ).out
    assert "* " in out
    assert "Why 1 and not 3" in out
    assert out.count("[bold]bakes") == 4


@pytest.mark.parametrize("column", ["upos", "xpos", "feats", "deprel"])
def test_a_column_that_the_file_lacks_is_no_dispute(model, tmp_path, column):
    path = toy.write(tmp_path / "a.conllu", toy.treebank(20, without=[column]).sentences)
    assert rerank.review(model, path) == []


@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_each_tree_of_a_long_explanation_has_its_own_reasons(model, preset):
    [found] = rerank.explain(model, "Nal bakel rimot des tuvos dem bakem.", preset=preset, nbest=10)
    first, *others = found.sentence.nbest
    leads = [math.log(first.probability / tree.probability) for tree in others]
    sums = [sum(reason.weight for reason in reasons) for reasons in found.reasons]
    assert sums == pytest.approx(leads, abs=0.08)

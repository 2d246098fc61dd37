import pytest
from hypothesis import given
from hypothesis import strategies as st

import rerank
from rerank import Analysis, Morph
from rerank.treebanks.morphemes import format_analysis, parse_analyses

TEXTS = st.text("aЖ:/-(#", min_size=1, max_size=3)


@given(st.lists(TEXTS, min_size=1, max_size=4), st.sampled_from(["", "ROOT"]))
def test_round_trip(texts, kind):
    analysis = Analysis("".join(texts), tuple(Morph(text, kind) for text in texts))
    assert list(parse_analyses([format_analysis(analysis)], "x")) == [analysis]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ab a:ROOT/b:END", "expected a word, a tab"),
        ("ab\ta @@b", "like those of the first line"),
        ("ab\ta:ROOT/b", "like those of the first line"),
        ("ab\ta/b:END", "a morph has no class"),
        ("\ta:ROOT", "expected a word, a tab"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "m.tsv").write_text(f"ca\tc:ROOT/a:END\n\n{line}\n", "utf-8")
    with pytest.raises(rerank.RerankError, match=f"m.tsv:3: .*{message}"):
        rerank.train("x", morphemes=tmp_path / "m.tsv", out=tmp_path / "out")


def scores(folder, gold, system):
    (folder / "gold").write_text(gold, "utf-8")
    (folder / "system").write_text(system, "utf-8")
    return rerank.evaluate(folder / "gold", folder / "system")


def test_scores_with_classes(tmp_path):
    gold, system = "abc\ta:P/b:R/c:E\nde\tde:R\n", "abc\tab:R/c:E\nde\tde:R\n"
    found = scores(tmp_path, gold, system)
    assert found["Boundaries"] == pytest.approx({"precision": 100, "recall": 50, "f1": 200 / 3})
    assert (found["Letters"]["f1"], found["Words"]["f1"]) == (60, 50)


def test_underlying_forms_are_matched_in_order(tmp_path):
    found = scores(tmp_path, "w\ta @@b @@c d\t110\n", "w\tb @@a @@d\n")
    assert set(found) == {"Words", "Morphemes"}
    assert found["Morphemes"] == pytest.approx({"precision": 200 / 3, "recall": 50, "f1": 400 / 7})


@pytest.mark.parametrize(("system", "message"), [("a\ta\nc\tc", "differ"), ("a\ta", "ends before")])
def test_other_words_are_refused(tmp_path, system, message):
    with pytest.raises(rerank.RerankError, match=message) as error:
        scores(tmp_path, "a\ta\nb\tb\n", system)
    assert "gold:2" in str(error.value)

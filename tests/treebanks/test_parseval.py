import random
import re
import shutil
import subprocess

import pytest
import toy

import rerank

# EVALB gives these: recall 85.71, precision 75.00.
GOLD = """(ROOT (S (NP-SB (NP (N a))) (VP (V b) (NP=1 (N c))) (P .)))
(ROOT (S (N d) (VP (V e) (N f))))
"""
SYSTEM = """(TOP (S (NP (N a)) (VP-X (VP (V b) (NP (V c)))) (P .)))
(ROOT (S (NP (N d)) (VP (V e) (N f))))
"""


@pytest.fixture
def score(tmp_path):
    def score(gold, system):
        for name, text in (("gold", gold), ("system", system)):
            (tmp_path / name).write_text(text, encoding="utf-8")
        return rerank.evaluate(tmp_path / "gold", tmp_path / "system")

    return score


def test_counts(score):
    scores = score(GOLD, SYSTEM)
    assert scores["Brackets"] == pytest.approx({"precision": 75, "recall": 600 / 7, "f1": 80})
    assert scores["Tags"]["f1"] == pytest.approx(600 / 7)
    assert (scores["Exact"]["f1"], score(GOLD, GOLD)["Exact"]["f1"]) == (0, 100)


@pytest.mark.parametrize("gap", ["(())", "()", ""])
@pytest.mark.parametrize(("lost", "recall"), [(0, 2), (1, 5)])
def test_an_unparsed_sentence_is_wrong(score, gap, lost, recall):
    lines = GOLD.splitlines()
    lines[lost] = gap
    brackets = score(GOLD, "\n".join(lines) + "\n")["Brackets"]
    assert (brackets["precision"], brackets["recall"]) == pytest.approx((100, 100 * recall / 7))


def test_stray_blank_lines_are_no_gaps(score):
    assert score("\n" + GOLD, "\n" + SYSTEM.replace("\n", "\n\n")) == score(GOLD, SYSTEM)


def test_other_tokens_match_by_characters(score):
    gold = "(S (AP (A à_peu_près)) (NP (D l') (N -LRB-x)))"
    system = "(S (AP (P à) (A peu) (A près)) (N l'-LRB-x))"
    scores = score(gold, system)
    assert (scores["Tokens"]["f1"], scores["Brackets"]["f1"]) == (0, 80)


@pytest.mark.parametrize(
    "system", [SYSTEM.replace(" e)", " x)"), SYSTEM.splitlines()[0], SYSTEM * 2]
)
def test_other_text_is_refused(score, system):
    with pytest.raises(rerank.RerankError, match=r"the texts differ: .*gold:2 .*system:\d"):
        score(GOLD, system)


@pytest.mark.skipif(not shutil.which("evalb_spmrl"), reason="SPMRL's EVALB is not on the PATH")
@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_evalb(score, tmp_path, seed):
    rng, gold = random.Random(seed), toy.bracketed(toy.sentences(40, seed))

    def garble(match):
        return rng.choice([match[0], match[2], f"(PP {match[2]})", f"({match[1]} {match[0]})"])

    system = re.sub(r"\((\S+) ((?:\([^()]+\) ?)+)\)", garble, gold)
    ours = score(gold + GOLD, system + SYSTEM)["Brackets"]
    (tmp_path / "prm").write_text("LABELED 1\nDELETE_LABEL ROOT\nDELETE_LABEL TOP\n")
    report = subprocess.check_output(["evalb_spmrl", "-p", "prm", "gold", "system"], cwd=tmp_path)
    recall, precision, f1 = map(float, re.findall(rb"Bracketing \w+ += +(\S+)", report)[:3])
    assert ours == pytest.approx({"precision": precision, "recall": recall, "f1": f1}, abs=0.006)
    assert f1 < 95

import json

import pytest
import toy

import rerank


@pytest.fixture
def lists(tmp_path):
    (tmp_path / "lists.jsonl").write_text(toy.recognised(30, 9), "utf-8")
    return tmp_path / "lists.jsonl"


def test_rescoring_finds_the_endings_that_agree(listener, lists, run):
    rescored = rerank.rescore(listener, lists)
    rates = rescored.report["wer"]
    assert rates["oracle"] == 0
    assert rates["after"] < rates["before"] / 2
    words, morphemes = rescored.report["perplexity"].values()
    assert 0.5 < morphemes / words < 2  # per morpheme it would be the square root
    for record, line in zip(rescored.lists, lists.read_text("utf-8").splitlines(), strict=True):
        given, hypotheses = json.loads(line), record["hypotheses"]
        assert record["id"] == given["id"]
        assert sorted(h["score"] for h in hypotheses) == sorted(
            h["score"] for h in given["hypotheses"]
        )
        assert [h["rank"] for h in hypotheses] == list(range(1, len(hypotheses) + 1))
        assert sum(h["probability"] for h in hypotheses) == pytest.approx(1, abs=1e-4)
    result = run("rescore", "--model", listener.folder, lists)
    assert [json.loads(line)["id"] for line in result.out.splitlines()] == list(range(30))
    assert f"before {rates['before']:.2f}, after {rates['after']:.2f}, oracle 0.00" in result.err


def test_morphemes_are_joined_into_words(listener, lists):
    morphemes = ["De s vovo s rimo t de m tuvo m bake ig", ["de", "s"], ""]
    hypotheses = [{"morphemes": own, "score": -number} for number, own in enumerate(morphemes)]
    lists.write_text(json.dumps({"id": "a", "hypotheses": hypotheses}), "utf-8")
    [record], report = rerank.rescore(listener, lists)
    texts = {hypothesis["score"]: hypothesis["text"] for hypothesis in record["hypotheses"]}
    assert texts == {0: "Des vovos rimot dem tuvom bakeig", -1: "des", -2: ""}
    assert report == {}


def test_plain_text_alone_is_enough(lists, tmp_path):
    raw = tmp_path / "raw.txt"
    raw.write_text(" ".join(s.text for s in toy.sentences(600, 3)), "utf-8")
    model = rerank.train("x", raw=raw, hypotheses=lists, out=tmp_path / "m", jobs=1, quiet=True)
    assert model.manifest["dev"]["WER after"] < model.manifest["dev"]["WER before"] / 2
    assert list(rerank.rescore(model, lists).report["perplexity"]) == ["words"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{", "not a line of JSON"),
        ("[]", "expected an object"),
        ("[" * 100_000, "recursion"),
        ('{"hypotheses": []}', "from 1 to 1000"),
        ('{"hypotheses": [{"text": "a"}]}', "hypothesis 1 needs a finite number"),
        ('{"hypotheses": [{"text": "a", "score": NaN}]}', "finite number"),
        ('{"hypotheses": [{"text": 1, "score": 1}]}', "string as its text"),
        ('{"hypotheses": [{"morphemes": [1], "score": 1}]}', "list of strings"),
        ('{"hypotheses": [{"text": "\\ud800", "score": 1}]}', "surrogate"),
        ('{"hypotheses": [{"text": "' + "a " * 1001 + '", "score": 1}]}', "limit of 1000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_named(listener, lists, line, message):
    lists.write_text(toy.recognised(1, 0) + "\n" + line, "utf-8")
    with pytest.raises(rerank.RerankError, match=f"lists.jsonl:2: .*{message}"):
        rerank.rescore(listener, lists)

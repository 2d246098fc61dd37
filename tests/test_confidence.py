import json

import numpy as np
import pytest
import toy

import rerank
from rerank import confidence
from rerank.treebanks.breakdown import calibration

TEXT = "Des bakes rimot dem tuvom."


def test_the_gradient():
    rng = np.random.default_rng(0)
    weights, data = rng.normal(size=4), (rng.normal(size=(30, 3)), 0.3, rng.random(30) < 0.5)
    slopes = [
        toy.finite_difference(lambda: confidence.logistic_loss(weights, *data)[0], weights, i, 1e-5)
        for i in range(4)
    ]
    np.testing.assert_allclose(confidence.logistic_loss(weights, *data)[1], slopes, atol=1e-5)


def test_calibration_error():
    found = calibration([(0.95, True)] * 6 + [(0.95, False)] * 2 + [(0.1, False), (1.0, True)])
    assert found["error"] == pytest.approx((abs(8.6 - 7) + 0.1) / 10)
    assert found["errors_in_least_sure_fifth"] == pytest.approx(100 / 3, abs=0.01)


@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_it_changes_no_tree_and_doubts_word_salad(model, preset):
    text = f"{TEXT}\nrimot rimot dem na des baket tuvoig na na"
    clean, salad = found = model.parse(text, source="lines", preset=preset, confidence=True)
    assert [s.nbest for s in found] == [
        s.nbest for s in model.parse(text, source="lines", preset=preset)
    ]
    assert salad.confidence < clean.confidence <= min(word.arc_probability for word in clean)
    assert min(min(word.arc_probability, word.tag_probability) for word in clean) > 0.9


def test_in_each_format_and_not_once_it_is_stale(model, run, tmp_path, validate):
    text, parsed = tmp_path / "text", tmp_path / "parsed.conllu"
    text.write_text(TEXT, "utf-8")
    run("parse", "--model", model.folder, text, "--confidence", "-o", parsed)
    validate(conllu := parsed.read_text("utf-8"))
    assert (conllu.count("ArcProb="), conllu.count("|TagProb="), conllu.count("# confid")) == (
        6,
        6,
        1,
    )
    assert run("parse", "--model", model.folder, parsed, "--confidence").out == conllu
    assert run("parse", "--model", model.folder, parsed).out == model.parse(TEXT).to_conllu()
    record = json.loads(
        run("parse", "--model", model.folder, text, "--confidence", "--to", "jsonl").out
    )
    assert 0 < record["confidence"] <= record["words"][0]["arc_probability"] <= 1


def test_a_model_without_dependencies_says_so(phrases):
    with pytest.raises(rerank.RerankError, match="no dependencies"):
        phrases.parse(TEXT, confidence=True)

"""Results as other libraries' objects, and the examples of docs/python.md."""

import itertools
import re
from pathlib import Path
from xml.etree import ElementTree

import networkx
import pytest
import spacy
import toy

import rerank
from rerank import plugins
from rerank.features.candidates import CandidateFeatures
from rerank.features.parameters import Parameters
from rerank.parsers.dependency.neural import NeuralParser
from rerank.reranker import Reranker
from rerank.taggers.tagger import TAGGERS

TEXT = "Des bakes rimot dem tuvom."


def test_dependencies(model):
    [sentence] = document = model.parse(TEXT)
    assert sentence.to_conllu() == document.to_conllu()
    assert str(document.to_nltk()[0].tree()) == "(rimot (bakes Des) (tuvom dem) .)"
    graph = sentence.to_networkx()
    assert networkx.is_arborescence(graph)
    assert (graph.edges[3, 5]["deprel"], graph.nodes[5]["form"]) == ("obj", "tuvom")
    drawn = [text.text for text in ElementTree.fromstring(sentence._repr_svg_())]
    assert {"rimot", "VERB", "nsubj"} <= set(drawn)
    assert sentence._repr_svg_() in document._repr_html_()


def test_phrases(phrases):
    [sentence] = phrases.parse(TEXT)
    assert sentence.to_nltk().leaves() == [word.form for word in sentence]
    graph = sentence.to_networkx()
    assert networkx.is_arborescence(graph)
    assert graph.nodes[next(graph.predecessors(5))]["label"] == "NP-OA"
    assert "NP-OA" in [text.text for text in ElementTree.fromstring(sentence._repr_svg_())]


def test_parse_each_is_lazy_and_keeps_texts_apart(model):
    texts = ["", TEXT, " ", "", f"{TEXT} {TEXT}", ""]
    found = [document.to_conllu() for document in model.parse_each(texts, confidence=True)]
    assert found == [model.parse(text, confidence=True).to_conllu() for text in texts]
    assert next(model.parse_each(itertools.repeat(TEXT)))[0].text == TEXT


def test_spacy(model):
    nlp = spacy.blank("xx")
    nlp.add_pipe("rerank", config={"model": str(model.folder), "confidence": True})
    empty, doc = nlp.pipe(["", " Nal bakel rimot  des tuvos. Des bakes rimot."])
    assert len(empty) == 0
    assert [span.root.text for span in doc.sents] == ["rimot", "rimot"]
    found = [(t.text, t.lemma_, t.pos_, t.dep_, t.head.text) for t in doc[1:3]]
    assert found == [
        ("Nal", "na", "ADP", "case", "bakel"),
        ("bakel", "bake", "NOUN", "obl", "rimot"),
    ]
    assert (str(doc[2].morph), doc[2]._.arc_probability > 0.5) == ("Case=Dat", True)


def test_the_documented_plugins(files, tmp_path, monkeypatch):
    for owner in (NeuralParser, TAGGERS["bilstm"]):
        monkeypatch.setattr(owner, "SETTINGS", owner.SETTINGS | {"epochs": 1, "hidden": 8})
    monkeypatch.setattr(plugins, "REGISTRY", {})
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text("utf-8")
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        if "rerank.register_" in example:
            exec(example, {"rerank": rerank})
    options = {
        "features": ["subjects"],
        "parsers": ["neighbours"],
        "folds": 2,
        "jobs": 1,
        "quiet": True,
    }
    model = rerank.train("x", files.folder, out=tmp_path / "m", **options)
    [found] = rerank.explain(model, toy.sentences(9)[8].text, nbest=10)
    assert "user_neighbours" in found.sentence.nbest[0].scores
    assert any("user_neighbours" in r.feature for reasons in found.reasons for r in reasons)
    reranker = model.dependency_model.reranker("balanced")
    assert reranker.settings["plugins"] == ["user_subjects"]
    plugins.REGISTRY.clear()
    with pytest.raises(rerank.RerankError, match="'subjects' is not registered"):
        rerank.load(tmp_path / "m").parse(TEXT)


def test_a_feature_reaches_the_scores(model, monkeypatch):
    monkeypatch.setattr(plugins, "REGISTRY", {})
    rerank.register_feature("far", lambda sentence, heads, deprels: float(heads[0] == 3))
    half, plain = model.dependency_model, model.component("reranker_fast")
    settings = plain.settings | {"plugins": ["user_far"]}
    arrays = {
        "columns": [0, 1, CandidateFeatures(settings).columns.firsts["user_far"]],
        "weights": [1, 1, 99],
    }
    monkeypatch.setitem(
        half._rerankers, "fast", Reranker(Parameters(settings | {"list_size": 200}, arrays))
    )
    [found] = rerank.explain(model, "Des bakes rimot", preset="fast")
    assert found.sentence.words[0].head == 3

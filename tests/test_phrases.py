"""Phrase structure from training to output, alone and together with dependencies."""

import json

import nltk
import pytest
import toy

import rerank
from rerank import stages
from rerank.corpus import read_corpus
from rerank.parsers.constituency import spans
from rerank.parsers.dependency.registry import PARSERS
from rerank.training import jobs
from rerank.tree_corpus import read_tree_corpus, tokenised_alike
from rerank.treebanks.folds import text_key

TEXT = "Des bakes rimot dem vosäm. Na del mokel tubat des riris."
BRIEF = {"grammars": 2, "folds": 2, "jobs": 1, "quiet": True}


@pytest.fixture
def brief(monkeypatch):
    for settings in (spans.SETTINGS, PARSERS["spans"].SETTINGS, PARSERS["neural"].SETTINGS):
        monkeypatch.setitem(settings, "epochs", 2)


@pytest.mark.parametrize("preset", ["fast", "balanced", "best"])
def test_chains_functions_and_rare_words_come_back(phrases, files, run, preset):
    result = run("parse", "--model", phrases.folder, "--preset", preset, files.test_trees)
    wanted = files.test_trees.read_text(encoding="utf-8").splitlines()
    assert sum(a == b for a, b in zip(result.out.splitlines(), wanted, strict=True)) >= 18


def test_text_is_tokenised_as_the_trees_are(phrases, both):
    document = phrases.parse(TEXT)
    assert [len(sentence) for sentence in document] == [6, 7]
    assert both.parse(TEXT, phrases=True).to_ptb() == document.to_ptb()
    assert [(word.upos, word.xpos) for word in phrases.tag(TEXT)[0]][:2] == [
        ("_", "det"),
        ("_", "noun"),
    ]


@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_nbest(phrases, preset):
    text = "des dem rimot bakes na vosäm mokel ."
    [one], [many] = (phrases.parse(text, source="tokens", preset=preset, nbest=n) for n in (1, 50))
    assert str(one.trees[0]) == str(many.trees[0])
    assert [tree.rank for tree in many.trees] == list(range(1, len(many.trees) + 1))
    assert 1 < len(set(map(str, many.trees))) == len(many.trees) or preset == "fast"
    probabilities = [tree.probability for tree in many.trees]
    assert probabilities == sorted(probabilities, reverse=True)
    assert 0 < sum(probabilities) < 1 + 1e-6


def test_a_sentence_gets_the_same_tree_alone(phrases):
    together = phrases.parse(TEXT)
    assert "".join(phrases.parse(s.text).to_ptb() for s in together) == together.to_ptb()


@pytest.mark.parametrize("name", ["phrases", "model", "both"])
@pytest.mark.parametrize(
    "words", [["t(est)", ":-)", "New York", "\\"], ["("], ["_"], ["."] * 3, ["bakes", "des"] * 150]
)
def test_every_sentence_gets_a_tree_over_its_words(request, name, words):
    model = request.getfixturevalue(name)
    text = "".join(f"{i}\t{word}" + "\t_" * 8 + "\n" for i, word in enumerate(words, 1))
    document = model.parse(text, source="conllu", phrases=True, nbest=3)
    assert document[0].trees[0].words == [word.form for word in document[0]] == words
    for line in filter(None, document.to_ptb(nbest=True).split("\n")):
        tree = nltk.Tree.fromstring(line)
        assert (tree.label(), len(tree.leaves())) == ("ROOT", len(words))


def test_given_tags_are_kept(phrases):
    [sentence] = phrases.parse(
        "(S (noun##Case=Acc## Des) (verb bakes))", source="ptb", keep_tags=True
    )
    assert sentence.trees[0].tags == ["noun##Case=Acc##", "verb"]


def test_the_papers_table(phrases, files, run):
    report = json.loads(run("oracle", "--model", phrases.folder, files.test_trees, "--json").out)
    assert list(report["f1"]) == ["plain", "replaced", "product", "spans", "reranked", "oracle"]
    assert min(report["f1"].values()) > 95
    assert "product of grammars" in run("oracle", "--model", phrases.folder, files.test_trees).out


def test_the_report_agrees_with_eval(phrases, files, run, tmp_path):
    gold, system = tmp_path / "gold.ptb", tmp_path / "system.ptb"
    gold.write_text(
        files.test_trees.read_text("utf-8").replace("(PP-MO", "(NP").replace("(V1", "(Z"), "utf-8"
    )
    run("parse", "--model", phrases.folder, gold, "-o", system)
    f1 = rerank.evaluate(gold, system)["Brackets"]["f1"]
    assert rerank.oracle(phrases, gold)["f1"]["reranked"] == pytest.approx(f1, abs=0.01)
    assert f1 < 90


def test_best_adds_two_parsers_and_still_serves_balanced(both, model, files):
    assert both.parse(TEXT).to_conllu() == model.parse(TEXT).to_conllu()
    report = rerank.oracle(both, files.test, preset="best")
    assert list(report["parsers"]) == list(PARSERS)
    assert report["reranked"]["las"] > 95
    assert both.dependency_model.reranker("best").settings["real_paths"]


def test_what_a_model_lacks_is_named(phrases, model, files, run):
    for arguments, message in [
        (["parse", "--model", phrases.folder, "--to", "conllu", files.test], "no dependencies"),
        (["oracle", "--model", phrases.folder, files.test], "no dependencies"),
        (["oracle", "--model", model.folder, files.test_trees], "not trained on --trees"),
        (["parse", "--model", model.folder, "--preset", "best", files.test], "so it lacks best"),
        (["train", "--lang", "x"], "nothing to learn from"),
        (["train", "--lang", "x", "--trees", files.trees, "--dev", files.dev], "--dev-trees"),
        (["train", "--lang", "x", "--trees", files.trees, "--grammars", 0], "grammars must be"),
        (["train", "--lang", "x", "--trees", files.train], f"{files.train}:1: '#' is in no tree"),
        (["eval", files.test_trees, files.test], f"{files.test}:1:"),
    ]:
        result = run(*arguments)
        assert result.failed
        assert message in result.err


def test_other_tokens_are_noticed(files, tmp_path):
    arcs, other = (
        read_corpus([files.train], None, [], [], 2, needs_dev=False),
        tmp_path / "other.ptb",
    )
    other.write_text(
        files.trees.read_text("utf-8").replace(
            "(adp na) (NP (det##Case=Dat## del)", "(adp na_del) (NP"
        ),
        "utf-8",
    )
    for path, alike in ((files.trees, True), (other, False), (files.dev_trees, False)):
        assert tokenised_alike(arcs, read_tree_corpus([path], None, 2, needs_dev=False)) == alike


def test_no_tree_is_predicted_by_a_model_that_saw_it(tmp_path, monkeypatch, brief):
    """The two treebanks overlap, in other orders, so that their folds differ."""
    sentences = toy.sentences(30, 5)
    train, trees = toy.write(tmp_path / "t.conllu", sentences[:24]), tmp_path / "t.ptb"
    trees.write_text(toy.bracketed(sentences[4::2] + sentences[5::2]), encoding="utf-8")
    seen, checked, run = {}, set(), stages.Stages.run

    def texts(treebanks):
        return {text_key(rerank.Sentence(s.words)) for t in treebanks for s in t.sentences}

    def spy(self, name, listed):
        paths = run(self, name, listed)
        for job, path in zip(listed, paths):
            if isinstance(job.arguments[0], list):
                seen[path] = texts(job.arguments[0])
            elif not job.reranks:
                assert not any(
                    seen[model] & texts(job.arguments[1:2]) for model in job.arguments[0].values()
                )
                checked.add(job.function)
        return paths

    monkeypatch.setattr(stages.Stages, "run", spy)
    rerank.train("x", train, trees=trees, preset="best", out=tmp_path / "m", **BRIEF)
    assert checked >= {jobs.predict_phrase_lists, jobs.predict_phrases, jobs.predict_lists}


def test_jackknife_writes_every_tree_once(phrases, files, tmp_path, run):
    options = ["--folds", 2, "--jobs", 1, "--grammars", 2]
    assert not run(
        "jackknife", "--lang", "toy", "--trees", files.trees, "--out", tmp_path, *options
    ).failed
    (tmp_path / "all").write_bytes(
        b"".join((tmp_path / f"fold{n}.ptb").read_bytes() for n in (1, 2))
    )
    assert rerank.evaluate(files.trees, tmp_path / "all")["Functions"]["f1"] == 100
    record = json.loads((tmp_path / "fold1.ptb.jsonl").read_text("utf-8").splitlines()[0])
    assert list(record["trees"][0]["scores"]) == ["grammars", "spans"]
    assert nltk.Tree.fromstring(record["trees"][0]["tree"]).leaves() == [
        w["form"] for w in record["words"]
    ]


@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_trees_without_phrases_train(tmp_path, brief, preset):
    (tmp_path / "t.ptb").write_text("".join(f"(ROOT (A w{i}))\n" for i in range(6)))
    model = rerank.train("x", trees=tmp_path / "t.ptb", preset=preset, out=tmp_path / "m", **BRIEF)
    assert model.parse("a b", source="tokens").to_ptb() == "(ROOT (A a) (A b))\n"

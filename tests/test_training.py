import copy
import json
from pathlib import Path

import pytest
import toy

import rerank
from rerank import stages
from rerank.corpus import read_corpus
from rerank.parsers.dependency.neural import NeuralParser
from rerank.training import jobs
from rerank.treebanks.conllu import read_conllu
from rerank.treebanks.folds import text_key
from rerank.treebanks.sentence import Treebank


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setitem(NeuralParser.SETTINGS, "epochs", 2)


def texts(treebanks):
    return {text_key(sentence) for treebank in treebanks for sentence in treebank.sentences}


def test_no_sentence_is_predicted_by_a_model_that_saw_it(tmp_path, monkeypatch, brief):
    """Follows every job of a real run, with repeats within and between the files."""
    own, dev = toy.sentences(20), toy.sentences(4, 1)
    train = toy.write(tmp_path / "train.conllu", own + own[:8])
    pretrain = [
        toy.write(tmp_path / "a.conllu", toy.sentences(12, 2) + own[5:15] + dev),
        toy.write(tmp_path / "b.conllu", toy.treebank(12, 2, without=["head"]).sentences[::-1]),
    ]
    seen, predicted, pretrainings, run = {}, [], [], stages.Stages.run

    def spy(self, name, listed):
        paths = run(self, name, listed)
        for job, path in zip(listed, paths):
            first, *rest = job.arguments
            if job.function in (jobs.predict_tags, jobs.predict_lists):
                models = [*first.values(), *(a for a in rest if isinstance(a, Path))]
                assert all(seen[model] and not seen[model] & texts(rest[:1]) for model in models)
                predicted.extend((job.function, text) for text in texts(rest[:1]))
            elif not job.reranks:
                first = rest[0] if job.function is jobs.pretrain_and_train_tagger else first
                assert all(isinstance(treebank, Treebank) for treebank in first)
                seen[path] = texts(first).union(*(seen[a] for a in rest if isinstance(a, Path)))
                if job.function is NeuralParser.train:
                    pretrainings.append(rest[-1])
        return paths

    monkeypatch.setattr(stages.Stages, "run", spy)
    out, dev_file = tmp_path / "model", toy.write(tmp_path / "dev.conllu", dev)
    rerank.train("x", train, dev=dev_file, pretrain=pretrain, out=out, folds=2, jobs=1, quiet=True)
    for function in (jobs.predict_tags, jobs.predict_lists):  # once a preset
        assert all(predicted.count((function, text_key(s))) == 2 for s in own + dev)
    assert pretrainings[0] is None
    assert len(pretrainings) == 4
    assert len(set(pretrainings[1:])) == 1


def test_the_model_learns_and_reports(model, files):
    assert model.manifest["dev"]["LAS"] > 95
    assert [file["file"] for file in model.manifest["data"]] == [files.train.name, files.dev.name]
    assert rerank.load("toy").folder == model.folder


def test_a_killed_run_resumes_and_the_seed_decides(tmp_path, monkeypatch, brief):
    train = toy.write(
        tmp_path / "t.conllu", toy.treebank(10, 4, without=["lemma", "xpos", "feats"]).sentences
    )
    done, work = [], stages._work

    def dying(job, *rest):
        if len(done) == 5 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            raise KeyboardInterrupt
        done.append(job.function)
        return work(job, *rest)

    def train_into(name):
        return rerank.train(
            "x", train, out=tmp_path / name, preset="fast", folds=2, jobs=1, quiet=True
        )

    monkeypatch.setattr(stages, "_work", dying)
    with pytest.raises(KeyboardInterrupt):
        train_into("resumed")
    assert not (tmp_path / "resumed").exists()
    resumed = train_into("resumed")
    count = len(done)
    monkeypatch.setenv("RERANK_HOME", str(tmp_path / "elsewhere"))
    assert train_into("anew").manifest == resumed.manifest
    assert len(done) >= 2 * count > 10  # no job ran twice
    [sentence] = resumed.parse("Des bakes rimot.")
    assert {(word.lemma, word.xpos, word.feats) for word in sentence} == {("_", "_", "_")}
    with pytest.raises(rerank.RerankError, match="trained with --preset fast"):
        resumed.parse("a", preset="balanced")


def test_jackknife_writes_every_sentence_once(model, files, tmp_path, run):
    result = run(
        "jackknife",
        "--lang",
        "toy",
        "--train",
        files.train,
        "--out",
        tmp_path,
        "--folds",
        2,
        "--jobs",
        1,
    )
    assert not result.failed
    tagged = [s for fold in (1, 2) for s in read_conllu(tmp_path / f"fold{fold}.conllu")]
    assert sorted(s.text for s in tagged) == sorted(s.text for s in toy.sentences(100))
    record = json.loads((tmp_path / "fold2.jsonl").read_text(encoding="utf-8").splitlines()[-1])
    assert len(record["nbest"]) > 5
    assert list(record["nbest"][0]["scores"]) == ["neural", "sparse", "easy_first"]


def test_held_out_data_is_not_trained_on(tmp_path):
    train = toy.write(tmp_path / "t.conllu", 2 * toy.sentences(100))
    corpus = read_corpus([train], None, [], [], 5, needs_dev=True)
    assert len(corpus.dev.sentences) == 20
    assert len(corpus.train[0].sentences) == 180
    assert not texts(corpus.train) & texts([corpus.dev])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"upos": "_"}, "has no UPOS"),
        ({"deprel": "_"}, "has a HEAD but no DEPREL"),
        ({"deprel": "root"}, "has the"),
    ],
)
def test_bad_annotation_is_refused_before_training(tmp_path, run, change, message):
    sentences = copy.deepcopy(toy.sentences(10))
    for column, value in change.items():
        setattr(sentences[0].words[-1], column, value)
    path = toy.write(tmp_path / "t.conllu", sentences)
    line = 2 + len(sentences[0]) + len(sentences[0].multiwords)
    result = run("train", "--lang", "x", "--train", path, "--out", tmp_path / "m")
    assert result.err.startswith(f"rerank: {path}:{line}: '.' {message}")
    assert list(tmp_path.iterdir()) == [path]


def test_training_loses_no_files(model, files, run):
    assert "is installed" in run("train", "--lang", "toy", "--train", files.train).err
    assert (
        "other files"
        in run("train", "--lang", "x", "--train", files.train, "--out", files.folder).err
    )
    assert "no language code" in run("train", "--lang", "../x", "--train", files.train).err


def test_odd_companions_train(tmp_path, brief):
    """Pretraining files with one sentence, only lemmas, or only heads; raw text of one word."""
    pretrain = [
        toy.write(tmp_path / f"{seed}.conllu", toy.treebank(count, seed, without=without).sentences)
        for seed, (count, without) in enumerate(
            [
                (1, []),
                (5, ["upos", "xpos", "feats", "head"]),
                (5, ["upos", "xpos", "feats", "deprel"]),
            ],
            1,
        )
    ]
    (tmp_path / "raw.txt").write_text("Wort.")
    train = toy.write(tmp_path / "t.conllu", toy.sentences(10))
    options = {
        "pretrain": pretrain,
        "raw": tmp_path / "raw.txt",
        "folds": 2,
        "jobs": 1,
        "quiet": True,
    }
    model = rerank.train("x", train, out=tmp_path / "m", **options)
    [sentence] = model.parse("Des bakes rimot.")
    assert [word.upos for word in sentence] == ["DET", "NOUN", "VERB", "PUNCT"]
    assert "_" not in model.labels

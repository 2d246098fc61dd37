import io
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import pytest
import toy

import rerank
from rerank import cli
from rerank.cli import first_run

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def user_folders(tmp_path_factory):
    """Keep the tests' models and stages out of the user's own folders."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RERANK_HOME", str(home))
        yield home


@pytest.fixture(scope="session")
def corpora():
    folder = Path(__file__).parents[2] / "shared" / "data" / "ud"
    if not folder.is_dir():
        pytest.skip("no real corpora beside the checkout")
    return folder


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    for name, count, seed in (("train", 100, 0), ("dev", 20, 1), ("test", 20, 2)):
        text = toy.bracketed(toy.sentences(count, seed))
        (folder / f"{name}.ptb").write_text(text, encoding="utf-8")
    return SimpleNamespace(
        trees=folder / "train.ptb",
        dev_trees=folder / "dev.ptb",
        test_trees=folder / "test.ptb",
        train=toy.write(folder / "toy-ud-train.conllu", toy.sentences(100)),
        dev=toy.write(folder / "toy-ud-dev.conllu", toy.sentences(20, 1)),
        test=toy.write(folder / "toy-ud-test.conllu", toy.sentences(20, 2)),
        folder=folder,
    )


@pytest.fixture(scope="session")
def model(files, user_folders):
    return rerank.train("toy", files.folder, folds=2, jobs=1, quiet=True)


@pytest.fixture(scope="session")
def phrases(files, tmp_path_factory):
    """Trained on trees alone."""
    options = {"grammars": 2, "folds": 2, "jobs": 1, "quiet": True}
    out = tmp_path_factory.mktemp("phrases")
    return rerank.train("toy", trees=files.trees, dev_trees=files.dev_trees, out=out, **options)


@pytest.fixture(scope="session")
def both(model, phrases, files, tmp_path_factory):
    """Trained at `best` on both treebanks. It reuses the jobs of the other two."""
    options = {"grammars": 2, "folds": 2, "jobs": 1, "quiet": True, "preset": "best"}
    trees = {"trees": files.trees, "dev_trees": files.dev_trees}
    return rerank.train(
        "toy", files.folder, out=tmp_path_factory.mktemp("both"), **trees, **options
    )


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return toy.write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def german():
    return rerank.load("de")


@pytest.fixture
def run(monkeypatch):
    """Run the command in this process, which saves importing torch each time."""

    def run(*arguments):
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
            patch.setattr(first_run, "watch", lambda: None)
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            cli.run(list(map(str, arguments)))
        code = stop.value.code or 0
        message = err.getvalue() + (code if isinstance(code, str) else "")
        return SimpleNamespace(failed=bool(code), out=out.buffer.getvalue().decode(), err=message)

    return run


@pytest.fixture
def validate(tmp_path):
    """The official validator, at level 2."""

    def validate(text):
        path = tmp_path / "validated.conllu"
        path.write_text(text, encoding="utf-8")
        command = [
            Path(sys.executable).with_name("udvalidate"),
            "--lang",
            "ud",
            "--level",
            "2",
            path,
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    return validate


@pytest.fixture(scope="session")
def listener(files, tmp_path_factory):
    """Trained on morphemes, a treebank, plain text and a recogniser's lists."""
    folder = tmp_path_factory.mktemp("listener")
    lines = (" ".join(word.form for word in s) + "\n" for s in toy.sentences(400, 7))
    texts = {
        "morphemes": toy.segmented(),
        "raw": "".join(lines),
        "hypotheses": toy.recognised(40, 8),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
    options = {name: folder / name for name in texts} | {"preset": "fast", "folds": 2, "jobs": 1}
    return rerank.train("toy", files.folder, out=folder / "model", quiet=True, **options)

import re
import shlex
from pathlib import Path

import pytest

from rerank.cli import TASKS


def test_the_tutorial_runs(model, files, run, tmp_path, monkeypatch):
    """On the toy language under the names of the Hungarian files, with two folds to save time."""
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "UD_Hungarian-Szeged"
    folder.mkdir()
    for split in ("train", "dev", "test"):
        (folder / f"hu_szeged-ud-{split}.conllu").write_bytes(getattr(files, split).read_bytes())
    page = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text("utf-8")
    commands = re.findall(r"^rerank (.*)", page.replace("\\\n", ""), re.MULTILINE)
    for command in commands:
        quick = ["--folds", 2, "--jobs", 1] * (
            command.startswith("train") or "--jackknife" in command
        )
        result = run(*shlex.split(command), *quick)
        assert not result.failed, result.err
    assert {command.split()[0] for command in commands} >= {"train", "oracle", "review"}
    assert {path.name for path in tmp_path.glob("*.html")} == {"oracle.html", "review.html"}


@pytest.mark.parametrize(("task", "name"), [(task, name) for task in TASKS for name in TASKS[task]])
def test_help_has_the_command_under_its_task_and_a_true_example(run, task, name):
    assert re.search(rf"{task}:\n(  .*\n)*  {name} ", run("--help").out)
    text, _, example = run(name, "--help").out.partition("Example:")
    assert example.split()[:2] == ["rerank", name]
    assert all(word in text.replace(",", " ").split() for word in example.split() if word[0] == "-")

"""Whatever goes wrong while writing, nothing that existed is lost."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rerank
from rerank import destination


@pytest.fixture
def folder(model, tmp_path):
    return shutil.copytree(model.folder, tmp_path / "copy")


def train(files, folder):
    """All its jobs are kept from the `model` fixture."""
    return rerank.train("toy", files.folder, out=folder, folds=2, jobs=1, quiet=True)


def test_a_failed_save_leaves_the_old_model(model, folder):
    with (
        pytest.raises(KeyboardInterrupt),
        destination.new_folder(folder, replace_model=True) as new,
    ):
        (new / "half").touch()
        raise KeyboardInterrupt
    assert list(folder.parent.iterdir()) == [folder]
    assert rerank.load(folder).manifest == model.manifest


def test_a_model_is_not_replaced_with_other_files_in_its_folder(folder):
    refusal = pytest.raises(rerank.RerankError, match=r"notes\.txt")
    with refusal, destination.new_folder(folder, replace_model=True):
        (folder / "notes.txt").touch()
    assert (folder / "notes.txt").exists()


def test_a_second_run_on_a_folder_is_refused(files, folder):
    with destination.new_folder(folder, replace_model=True) as new:
        (new / "first").touch()
        with pytest.raises(rerank.RerankError, match="another run is writing it"):
            train(files, folder)
    assert [path.name for path in folder.iterdir()] == ["first"]


def test_a_kill_between_the_two_renames_is_undone(model, folder):
    dying = f"""
import os, pathlib
from rerank.destination import new_folder
pathlib.Path.rename = lambda *paths: (os.rename(*paths), os._exit(9))
with new_folder(pathlib.Path({str(folder)!r}), replace_model=True):
    pass"""
    assert subprocess.run([sys.executable, "-c", dying]).returncode == 9
    assert rerank.load(folder).manifest == model.manifest
    with pytest.raises(KeyboardInterrupt), destination.new_folder(folder, replace_model=True):
        raise KeyboardInterrupt
    assert list(folder.parent.iterdir()) == [folder]
    assert rerank.load(folder).manifest == model.manifest


@pytest.mark.parametrize("name", ["shares", "neural"])
def test_a_full_disk_in_training_names_the_file(model, files, folder, monkeypatch, name):
    def write_bytes(path, data, write=Path.write_bytes):
        write(path, data[:9] if name in path.name else data)
        if name in path.name:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    with pytest.raises(rerank.RerankError, match=f"{name}.*: No space left"):
        train(files, folder)
    assert list(folder.parent.iterdir()) == [folder]
    assert rerank.load(folder).parse("Des bakes rimot.") == model.parse("Des bakes rimot.")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no device that is always full")
def test_a_full_disk_for_the_output(model, files, run):
    result = run("tag", "--lang", "toy", files.test, "-o", "/dev/full")
    assert result.err == "rerank: /dev/full: No space left on device"


def test_kernels_run_where_no_cache_can_be_written(monkeypatch):
    from numba.core import caching

    from rerank.kernels import kernel

    def double(x):
        return 2 * x

    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    assert kernel(double)(21) == 42

"""Streams, processes and clusters give what one process gives."""

import os
import resource
import signal
import subprocess
import sys
from itertools import count, islice

import distributed
import pytest
import toy

import rerank
from rerank import stages, storage, streaming
from rerank.parsers.dependency.neural import NeuralParser

TEXT = " ".join(sentence.text for sentence in toy.sentences(600, 8))
COMMAND = [sys.executable, "-m", "rerank", "parse", "--lang", "toy"]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(streaming, "_FIRST_BATCH", 200)
    monkeypatch.setattr(streaming, "_BATCH", 200)


def test_output_starts_before_the_input_ends_and_head_ends_quietly(model):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))

    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(COMMAND, preexec_fn=cap, **pipes) as process:
        process.stdin.write(f"{TEXT}\n".encode())
        process.stdin.flush()
        assert process.stdout.readline() == b"# sent_id = 1\n"
        process.stdout.close()
        process.stdin.close()
        assert process.wait(60) == 0
        assert process.stderr.read() == b""


def test_two_jobs_write_the_same_bytes(model, run, tmp_path, small_batches):
    (path := tmp_path / "in.txt").write_text(TEXT, "utf-8")
    arguments = ["parse", "--lang", "toy", path, "--to", "jsonl", "--nbest", 3, "--confidence"]
    assert run(*arguments, "--jobs", 2).out == run(*arguments).out != ""
    assert model.parse(TEXT, jobs=2) == model.parse(TEXT)
    path.write_bytes(TEXT.encode() + b"\n\xff")
    assert "in.txt:2: not UTF-8" in run(*arguments, "--jobs", 2).err


@pytest.mark.parametrize("jobs", [1, 2])
def test_little_is_read_ahead_of_a_slow_reader(model, small_batches, jobs):
    numbers = count()
    endless = (toy.sentences(1)[0] for _ in numbers)
    assert len(list(islice(model.annotate(endless, jobs=jobs), 3))) == 3
    assert next(numbers) < 400


@pytest.fixture(scope="module")
def cluster():
    """Its workers cannot read our files. Each has two threads, which share torch's generator."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    options["preload"] = "from rerank import stages, storage\nstorage._read = stages._read = None"
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=2, **options) as own,
        distributed.Client(own, set_as_default=False) as client,
    ):
        yield client


def kill_a_worker(client):
    client.wait_for_workers(2)
    os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)


def test_parsing_on_a_cluster_survives_a_worker(model, cluster, small_batches):
    stream = model.annotate(model.read_text(TEXT), scheduler=cluster.scheduler.address)
    first = next(stream)
    kill_a_worker(cluster)
    assert [first, *stream] == model.parse(TEXT)
    assert not any(cluster.run(lambda: len(storage.SHIPMENTS)).values())


def test_training_on_a_cluster_survives_a_worker(cluster, tmp_path, monkeypatch):
    monkeypatch.setitem(NeuralParser.SETTINGS, "epochs", 2)
    treebank, write, writes = (
        toy.write(tmp_path / "t.conllu", toy.sentences(10)),
        stages._write,
        count(),
    )

    def train(name, **where):
        monkeypatch.setenv("RERANK_HOME", str(tmp_path / f"home of {name}"))
        options = {"out": tmp_path / name, "preset": "fast", "folds": 2, "quiet": True}
        return rerank.train("x", treebank, **options, **where).manifest

    def killing(*arguments):
        if next(writes) == 4:
            kill_a_worker(cluster)
        write(*arguments)

    alone = train("alone", jobs=1)
    monkeypatch.setattr(stages, "_write", killing)
    assert train("together", scheduler=cluster.scheduler.address) == alone


def test_a_bad_scheduler_gets_one_line(model):
    with pytest.raises(rerank.RerankError, match=r"^--scheduler nonsense://x: cannot connect: .*$"):
        model.parse("a", scheduler="nonsense://x")

"""Running training jobs in parallel, and keeping each result under a hash of its inputs."""

import hashlib
import json
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rerank import storage
from rerank.devices import CPU
from rerank.errors import naming
from rerank.features.parameters import Parameters
from rerank.progress import Meter
from rerank.treebanks.files import replacing
from rerank.treebanks.folds import Progress, no_progress
from rerank.treebanks.sentence import Treebank
from rerank.workers import Files, Workers

_CACHE_BYTES = 2 * 2**30
_RERANKING = (
    "maxent.py",
    "reranker.py",
    "columns.py",
    "candidates",
    "phrases",
    "correction.py",
    "confidence.py",
    "tags.py",
)


class Job(NamedTuple):
    """A call that returns `Parameters`. An argument may be the path of another job's result."""

    function: Callable[..., Parameters]
    arguments: tuple[Any, ...]
    cost: float = 1.0
    reports: bool = False  # whether the function takes a `progress` argument
    reranks: bool = False  # whether the result depends on the reranker's code
    foreign: bool = False  # whether it depends on a user's code, which may change between runs


class _Stored(NamedTuple):
    """A result as it travels, since a worker may not see our files."""

    path: Path
    data: bytes


def _read(path: Path) -> _Stored:
    with naming(path):
        return _Stored(path, path.read_bytes())


def load(path: Path) -> Parameters:
    return _decoded(_read(path))


def _code_digest(reranks: bool) -> str:
    return storage.code_digest(() if reranks else _RERANKING)


def _key(job: Job, device: str) -> str:
    def stand_in(value: Treebank | Path) -> str:
        return value.digest if isinstance(value, Treebank) else value.name

    inputs = [_code_digest(job.reranks), job.function.__qualname__, job.arguments]
    inputs += [uuid.uuid4().hex] * job.foreign + [device] * (device != CPU)
    return hashlib.sha256(json.dumps(inputs, default=stand_in).encode()).hexdigest()[:32]


def _packed(argument: Any) -> Any:
    if isinstance(argument, dict):
        return {key: _packed(value) for key, value in argument.items()}
    return _read(argument) if isinstance(argument, Path) else argument


def _decoded(argument: Any) -> Any:
    if isinstance(argument, dict):
        return {key: _decoded(value) for key, value in argument.items()}
    if isinstance(argument, _Stored):
        return storage.decode(argument.data, f"{argument.path} (delete it)")
    return argument


def _write(path: Path, data: bytes) -> None:
    with replacing(path) as partial_path:
        partial_path.write_bytes(data)


def _work(job: Job, index: int, board: Path | None) -> tuple[int, bytes]:
    """A job on this machine notes its progress on the `board`."""
    progress: Progress = no_progress
    if board:
        progress = partial(np.memmap(board, float).__setitem__, index)
    reporting = {"progress": progress} if job.reports else {}
    return index, storage.encode(job.function(*map(_decoded, job.arguments), **reporting))


class Stages:
    def __init__(self, workers: Workers, meter: Meter) -> None:
        self._workers, self._meter = workers, meter
        self._folder = storage.user_stages()
        with naming(self._folder):
            # The results hold words of the training data, which may be private.
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._trim()

    def _trim(self) -> None:
        """Delete the oldest results beyond the cache's size, but none that a run may be using."""
        files = []
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):  # another run may be trimming too
                status = path.stat()
                files.append((status.st_mtime, status.st_size, path))
        files.sort(reverse=True)
        for total, (used, _, path) in zip(np.cumsum([size for _, size, _ in files]), files):
            if total > _CACHE_BYTES and time.time() - used > 24 * 3600:
                path.unlink(missing_ok=True)

    def keep(self, parameters: Parameters) -> Path:
        """Make something an argument that jobs can take, as if it were a result."""
        data = storage.encode(parameters)
        path = self._folder / f"{hashlib.sha256(data).hexdigest()[:32]}.stage"
        _write(path, data)
        return path

    def run_each(self, name: str, groups: Sequence[dict[str, Job]]) -> list[dict[str, Path]]:
        paths = iter(self.run(name, [job for named in groups for job in named.values()]))
        return [dict(zip(named, paths)) for named in groups]

    def run_named(self, name: str, jobs: dict[str, Job]) -> dict[str, Path]:
        return self.run_each(name, [jobs])[0]

    def run(self, name: str, jobs: Sequence[Job], files: Files = dict) -> list[Path]:
        """The path of each job's result."""
        paths = [self._folder / f"{_key(job, self._workers.device)}.stage" for job in jobs]
        due = {path: job for path, job in zip(paths, jobs) if not path.exists()}
        for path in set(paths) - set(due):
            path.touch()
        # Longest first, so that no worker idles at the end.
        order = sorted(due, key=lambda path: -due[path].cost)
        costs = np.array([due[path].cost for path in order])
        remaining = costs.sum() / sum(job.cost for job in jobs)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            board = Path(scratch, "shares")
            _write(board, np.zeros(len(jobs)).tobytes())
            shares, seen = np.memmap(board, float), None if self._workers.scheduler else board
            calls = (
                partial(_work, job._replace(arguments=tuple(map(_packed, job.arguments))), i, seen)
                for i, job in enumerate(map(due.__getitem__, order))
            )
            with (
                self._meter.stage(
                    name, remaining, lambda: shares[: len(due)] @ costs / (costs.sum() or 1)
                ),
                closing(self._workers.unordered(calls, files)) as results,
            ):
                for index, data in results if due else ():
                    _write(order[index], data)
                    shares[index] = 1
        return paths

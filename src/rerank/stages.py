"""Running training jobs in parallel, and keeping each result under a hash of its inputs."""

import hashlib
import json
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from rerank import plugins, storage
from rerank.features.parameters import Parameters
from rerank.progress import Meter
from rerank.treebanks.sentence import Treebank

_CACHE_BYTES = 2 * 2**30
_PACKAGE = Path(__file__).parent
_RERANKING = {
    "maxent.py",
    "reranker.py",
    "columns.py",
    "candidates",
    "phrases",
    "correction.py",
    "confidence.py",
    "tags.py",
}


class Job(NamedTuple):
    """A call that returns `Parameters`. An argument may be the path of another job's result."""

    function: Callable[..., Parameters]
    arguments: tuple[Any, ...]
    cost: float = 1.0
    reports: bool = False  # whether the function takes a `progress` argument
    reranks: bool = False  # whether the result depends on the reranker's code
    foreign: bool = False  # whether it depends on a user's code, which may change between runs


def load(path: Path) -> Parameters:
    return storage.decode(path.read_bytes())


@cache
def _code_digest(reranks: bool) -> str:
    paths = [
        path
        for path in sorted(_PACKAGE.rglob("*.py"))
        if reranks or not {path.name, path.parent.name} & _RERANKING
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _key(job: Job) -> str:
    def stand_in(value: Treebank | Path) -> str:
        return value.digest if isinstance(value, Treebank) else value.name

    inputs = [_code_digest(job.reranks), job.function.__qualname__, job.arguments]
    inputs += [uuid.uuid4().hex] * job.foreign
    return hashlib.sha256(json.dumps(inputs, default=stand_in).encode()).hexdigest()[:32]


def _loaded(argument: Any) -> Any:
    if isinstance(argument, dict):
        return {key: _loaded(value) for key, value in argument.items()}
    return load(argument) if isinstance(argument, Path) else argument


def _write(path: Path, data: bytes) -> None:
    partial = path.with_suffix(f".{os.getpid()}.partial")
    partial.write_bytes(data)
    partial.replace(path)


def _work(job: Job, path: Path, shares: np.memmap, index: int, registry: dict) -> None:
    plugins.REGISTRY.update(registry)

    def progress(share: float) -> None:
        shares[index] = share

    # One thread a job: the result then does not depend on the number of jobs.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            reporting = {"progress": progress} if job.reports else {}
            result = job.function(*map(_loaded, job.arguments), **reporting)
    finally:
        torch.set_num_threads(threads)
    _write(path, storage.encode(result))
    progress(1.0)


class Stages:
    def __init__(self, workers: int, meter: Meter) -> None:
        self._workers, self._meter = workers, meter
        self.registry: dict[tuple[str, str], Any] = {}
        """The users' features and parsers that the jobs need."""
        self._folder = storage.user_stages()
        # The results hold words of the training data, which may be private.
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._trim()

    def _trim(self) -> None:
        """Delete the oldest results beyond the cache's size, but none that a run may be using."""
        files = sorted(
            ((p.stat().st_mtime, p.stat().st_size, p) for p in self._folder.iterdir()),
            reverse=True,
        )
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

    def run(self, name: str, jobs: Sequence[Job]) -> list[Path]:
        """The path of each job's result."""
        paths = [self._folder / f"{_key(job)}.stage" for job in jobs]
        due = {path: job for path, job in zip(paths, jobs) if not path.exists()}
        for path in set(paths) - set(due):
            path.touch()
        # Longest first, so that no worker idles at the end.
        order = sorted(due, key=lambda path: -due[path].cost)
        costs = np.array([due[path].cost for path in order])
        remaining = costs.sum() / sum(job.cost for job in jobs)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            shares = np.memmap(Path(scratch, "shares"), float, "w+", shape=len(jobs))
            with self._meter.stage(
                name, remaining, lambda: shares[: len(due)] @ costs / (costs.sum() or 1)
            ):
                joblib.Parallel(self._workers if due else 1, batch_size=1, pre_dispatch="n_jobs")(
                    joblib.delayed(_work)(due[path], path, shares, i, self.registry)
                    for i, path in enumerate(order)
                )
        return paths

"""Running calls in this process, in several, or on a cluster, always with the same results."""

import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from rerank import devices, plugins
from rerank.errors import RerankError, needs_extra

Result = TypeVar("Result")
Files = Callable[[], dict[str, bytes]]
"""Reads the files of a model that the calls need, by checksum. Only a cluster asks for them."""

MAX_JOBS = 256
# A Dask worker may have several threads, but torch has one random generator a process.
_ONE_AT_A_TIME = threading.RLock()


class _Task:
    """A call, with all that it takes from the process that made it."""

    def __init__(self, call: Callable[[], Any], device: str, registry: dict) -> None:
        self._call, self._device, self._registry = call, device, registry

    def __call__(self) -> Any:
        from threadpoolctl import threadpool_limits

        with _ONE_AT_A_TIME, devices.one_thread(), threadpool_limits(1):
            plugins.REGISTRY.update(self._registry)
            before = devices.JOB_DEVICE.set(devices.check_device(self._device))
            try:
                return self._call()
            finally:
                devices.JOB_DEVICE.reset(before)


class Workers(NamedTuple):
    jobs: int = 1
    scheduler: str | None = None
    device: str = devices.CPU
    registry: dict[tuple[str, str], Any] = {}  # noqa: RUF012
    """The users' features and parsers that the calls need."""

    def checked(self) -> "Workers":
        if not 1 <= self.jobs <= MAX_JOBS:
            raise RerankError(f"jobs must be from 1 to {MAX_JOBS}, not {self.jobs}")
        (devices.check_name if self.scheduler else devices.check_device)(self.device)
        return self

    @contextmanager
    def _joblib(self, files: Files) -> Iterator[tuple[int, Callable[..., Iterator[Any]]]]:
        """How many calls run at once, and a function that starts some."""
        import joblib

        def start(calls: Iterable[Callable[[], Any]]) -> Iterator[Any]:
            options = {"batch_size": 1, "pre_dispatch": "n_jobs", "max_nbytes": None}
            parallel = joblib.Parallel(count, backend, "generator_unordered", **options)
            return parallel((_Task(call, self.device, self.registry), (), {}) for call in calls)

        try:
            if self.scheduler is None:
                count, backend = self.jobs, "loky"
                yield count, start
                return
            with needs_extra("cluster", "--scheduler"):
                from rerank.cluster import connect
            with connect(self.scheduler, files()) as cluster:
                count, backend = cluster.effective_n_jobs(-1), cluster
                yield count, start
        except BrokenExecutor:
            raise RerankError("a worker was killed; if memory ran out, lower --jobs") from None

    def unordered(
        self, calls: Iterable[Callable[[], Result]], files: Files = dict
    ) -> Generator[Result, None, None]:
        """Each result as soon as it is there."""
        with self._joblib(files) as (_, start), _abandoning([start(calls)]) as [results]:
            for result in results:  # noqa: UP028, which would close them with a warning
                yield result

    def ordered(self, calls: Iterable[Callable[[], Result]], files: Files) -> Iterator[Result]:
        """Few calls start before their results are asked for, so a slow reader costs no memory."""
        with self._joblib(files) as (count, start), _abandoning(deque[Any]()) as started:
            for call in calls:
                started.append(start([call]))
                if len(started) > 2 * count:
                    yield from list(started.popleft())
            while started:
                yield from list(started.popleft())


@contextmanager
def _abandoning(started: Any) -> Iterator[Any]:
    """Stops what joblib's generators have left to do, which it would warn of."""
    try:
        yield started
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for results in started:
                results.close()

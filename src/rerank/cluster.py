"""A Dask cluster as a backend of joblib. Its workers need rerank, but none of our files.

joblib's own backend for Dask loses scattered arguments with a worker, waits for ever on a task that
the scheduler gives up, and runs here what a cluster of one worker should.
"""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import distributed
from distributed.client import FutureCancelledError
from joblib import ParallelBackendBase

from rerank import storage
from rerank.errors import RerankError

_PATIENCE = 15
_FAILURES = (OSError, distributed.KilledWorker, FutureCancelledError)


class _Shipment(distributed.WorkerPlugin):
    """Gives a model's files to each worker, also to one that joins later."""

    def __init__(self, files: dict[str, bytes]) -> None:
        self._files, self._code = files, storage.code_digest()

    def setup(self, worker: Any) -> None:
        if storage.code_digest() != self._code:
            raise RerankError("it has another version")
        storage.SHIPMENTS.append(self._files)

    def teardown(self, worker: Any) -> None:
        with suppress(ValueError):
            storage.SHIPMENTS.remove(self._files)


class Cluster(ParallelBackendBase):
    supports_retrieve_callback = True

    def __init__(self, client: distributed.Client, address: str) -> None:
        super().__init__(nesting_level=0)
        self._client, self._address = client, address
        self._size = max(len(client.nthreads()), 2)  # with one, joblib would keep the work here

    def effective_n_jobs(self, n_jobs: int) -> int:
        return self._size

    def submit(self, func: Callable[[], Any], callback: Any = None) -> distributed.Future:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._client.submit(func, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: distributed.Future) -> Any:
        with _named(self._address, "the cluster failed", _FAILURES):
            return future.result()


@contextmanager
def _named(address: str, what: str, kinds: Any) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        text = error.reason if isinstance(error, FutureCancelledError) else str(error)
        cause = text.strip().partition("\n")[0] or type(error).__name__
        raise RerankError(f"--scheduler {address}: {what}: {cause}") from None


@contextmanager
def connect(address: str, files: dict[str, bytes]) -> Iterator[Cluster]:
    """`files` are those of a model that the work needs, by checksum."""
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we report what it logs
    with _named(address, "cannot connect", (OSError, ValueError)):
        client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    name = f"rerank-{client.id}"
    try:
        with _named(address, "no worker", (OSError, distributed.TimeoutError)):
            client.wait_for_workers(1, _PATIENCE)
        with _named(address, "each worker needs this very rerank", Exception):
            client.register_plugin(_Shipment(files), name)
        with _named(address, "the cluster failed", FutureCancelledError):
            yield Cluster(client, address)
    finally:
        if client.status == "running":
            with suppress(Exception):  # it may never have arrived
                client.unregister_worker_plugin(name)
        client.close(timeout=_PATIENCE)

"""Where the networks' encoders run: on the CPU, or on a GPU. All else stays on the CPU."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from rerank.errors import RerankError

CPU = "cpu"
JOB_DEVICE = ContextVar("device", default=CPU)
"""That of the training job at hand. It is no setting, since the saved model must not keep it."""


def check_name(device: str) -> str:
    if not re.fullmatch(r"cpu|cuda(:\d{1,3})?", device, re.ASCII):
        raise RerankError(f"device must be cpu, cuda or cuda:N, not {device!r}")
    return device


def check_device(device: str) -> str:
    """Refuse one that this machine lacks."""
    if check_name(device) != CPU:
        import torch

        if int(device.partition(":")[2] or 0) >= (count := torch.cuda.device_count()):
            cause = f"torch finds {count} GPUs" if torch.version.cuda else "this torch has no CUDA"
            raise RerankError(f"--device {device}: no such GPU; {cause}")
    return device


def device_of(settings: dict[str, Any]) -> str:
    """A loaded model notes its device in each component's settings."""
    return settings.get("device", JOB_DEVICE.get())


@contextmanager
def one_thread() -> Iterator[None]:
    """Our networks are too small to gain from more, and results then cannot depend on the cores."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)

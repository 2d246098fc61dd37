"""The one exception that reports a user's mistake."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager


class RerankError(Exception):
    """Bad input, settings or model files. The message is one line that names the place."""


def check_choice(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise RerankError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


@contextmanager
def needs_extra(extra: str, user: str) -> Iterator[None]:
    """Round the import of an optional library."""
    try:
        yield
    except ImportError as error:
        raise RerankError(
            f"{user} needs {error.name}; in a clone of rerank, run: pip install '.[{extra}]'"
        ) from None


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Round the use of a file: not every error of the system says which one it was."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RerankError(f"{path}: {error.strerror or error}") from None

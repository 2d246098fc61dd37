"""The one exception that reports a user's mistake."""

from collections.abc import Collection


class RerankError(Exception):
    """Bad input, settings or model files. The message is one line that names the place."""


def check_choice(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise RerankError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value

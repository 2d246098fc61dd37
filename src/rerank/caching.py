"""Remembering what was computed for a word."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

CACHED = 50_000
"""How many words a cache holds."""


class _Cache(dict):
    def __init__(self, function: Callable) -> None:
        self._function = function

    def __missing__(self, key: object) -> object:
        if len(self) >= CACHED:
            self.clear()
        value = self[key] = self._function(key)
        return value


def cached(function: Callable[[Key], Value]) -> Callable[[Key], Value]:
    """Unlike `lru_cache`, it spends no time on keeping its keys in order."""
    return _Cache(function).__getitem__

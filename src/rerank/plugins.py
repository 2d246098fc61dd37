"""Users' own reranker features and parsers. A model names them; it never says what code to run."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from rerank.errors import RerankError
from rerank.treebanks.sentence import Sentence

Feature = Callable[[Sentence, list[int], list[str]], float | Mapping[str, float]]
"""From a tagged sentence and a tree's heads and relations, one value or several by name."""

PREFIX = "user_"
"""Marks their names among our own."""

REGISTRY: dict[tuple[str, str], Any] = {}


class UserParser(Protocol):
    def __init__(self, state: Any) -> None: ...

    @staticmethod
    def train(sentences: Sequence[Sentence]) -> Any:
        """From trees with predicted tags, a state that JSON can hold."""

    def nbest(self, sentence: Sentence, count: int) -> Sequence[tuple[list[int], list[str]]]:
        """The heads and relations of from one to `count` trees, best first."""

    def score(self, sentence: Sentence, heads: list[int], deprels: list[str]) -> float:
        """Of any tree. Higher is better, on about the scale of a log probability."""


def _register(kind: str, name: str, plugin: Any) -> None:
    if not re.fullmatch(r"\w{1,40}", name, re.ASCII):
        raise RerankError(f"{name!r} is no name for a {kind}: use letters, digits and _")
    REGISTRY[kind, PREFIX + name] = plugin


def register_feature(name: str, feature: Feature) -> None:
    """Offer a feature of dependency trees to `train(features=[name])` and to its models."""
    _register("feature", name, feature)


def register_parser(name: str, parser: type[UserParser]) -> None:
    """Offer a dependency parser to `train(parsers=[name])` and to its models."""
    _register("parser", name, parser)


def registered(kind: str, name: str) -> Any:
    """By its name with `PREFIX`. An installed package may register it through an entry point."""
    from importlib.metadata import entry_points  # slow to import, and seldom needed

    own = name.removeprefix(PREFIX)
    if (kind, name) not in REGISTRY:
        for point in entry_points(group=f"rerank.{kind}s", name=own):
            _register(kind, own, point.load())
    if (kind, name) not in REGISTRY:
        raise RerankError(f"the {kind} {own!r} is not registered; see rerank.register_{kind}")
    return REGISTRY[kind, name]

"""The dependency parsers, and which of them each preset runs."""

from rerank import plugins
from rerank.parsers.dependency.derived import GrammarParser, SpanParser
from rerank.parsers.dependency.easy_first import EasyFirstParser
from rerank.parsers.dependency.guests import PluginParser
from rerank.parsers.dependency.interface import Parser
from rerank.parsers.dependency.neural import NeuralParser
from rerank.parsers.dependency.sparse import SparseParser

PARSERS: dict[str, type[Parser]] = {
    "neural": NeuralParser,  # type: ignore[dict-item]  # mypy misreads an assigned staticmethod
    "sparse": SparseParser,
    "easy_first": EasyFirstParser,
    "grammars": GrammarParser,
    "spans": SpanParser,
}
PRESETS = {
    "fast": ["neural"],
    "balanced": ["neural", "sparse", "easy_first"],
    "best": list(PARSERS),
}
"""From the cheapest up. Each list starts with the one before it."""


def parser_class(name: str) -> type[Parser]:
    return PluginParser if name.startswith(plugins.PREFIX) else PARSERS[name]


def served_presets(trained: str) -> list[str]:
    return list(PRESETS)[: list(PRESETS).index(trained) + 1]

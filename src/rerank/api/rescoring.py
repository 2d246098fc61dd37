"""Rescoring a recogniser's lists."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from rerank.api.models import Files, paths

if TYPE_CHECKING:
    from rerank.model import Model
    from rerank.treebanks.hypotheses import Utterance


class Rescored(NamedTuple):
    lists: list[dict[str, Any]]
    """As they were given, with the hypotheses best first."""
    report: dict[str, Any]
    """Word error rates and perplexities; empty without references."""


def read_utterances(files: Files) -> Iterator["Utterance"]:
    from rerank.treebanks.files import display_name, read_lines
    from rerank.treebanks.hypotheses import parse_utterances

    for path in paths(files):
        yield from parse_utterances(read_lines(path), display_name(path))


def rescore(model: "Model", files: Files) -> Rescored:
    """Reorder the n-best lists in JSON Lines files."""
    from rerank.rescoring.rescorer import Rescorer

    rescorer = Rescorer(model)
    return Rescored(list(rescorer.rescore(read_utterances(files))), rescorer.report())

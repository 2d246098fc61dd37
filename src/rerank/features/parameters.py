"""What a trained component consists of."""

from typing import Any, NamedTuple

from rerank.kernels import Array

Settings = dict[str, Any]


class Parameters(NamedTuple):
    """Arrays, and as JSON data all that gives them meaning: templates, sizes, vocabularies."""

    settings: Settings
    arrays: dict[str, Array]

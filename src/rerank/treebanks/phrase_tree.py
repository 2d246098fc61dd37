"""Phrase-structure trees, and the parts of their labels."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from rerank.treebanks import drawing, interop

TOP = "ROOT"

_BRACKET = r"-[LR][RSC]B-"
_LABEL = re.compile(rf"((?:{_BRACKET}|.)(?:{_BRACKET}|[^-=#])*)(.*?)(?:##(.*)##)?")
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_SPACE = re.compile(r"\s")


class Phrase(NamedTuple):
    """A label over `words[start:end]`."""

    label: str
    start: int
    end: int


class Label(NamedTuple):
    category: str
    function: str  # with its dash
    features: str


@lru_cache(maxsize=100_000)
def split_label(label: str) -> Label:
    """
    >>> tuple(split_label("NN-HD##case=nom##")), split_label("-LRB-").category
    (('NN', '-HD', 'case=nom'), '-LRB-')
    """
    match = _LABEL.fullmatch(label)
    assert match
    return Label(*match.groups(""))


def join_tag(category: str, function: str, features: str) -> str:
    """
    >>> join_tag("NN", "-HD", "case=nom"), join_tag("NN", "", "_")
    ('NN-HD##case=nom##', 'NN')
    """
    return category + function + (f"##{features}##" if features != "_" else "")


def escape(text: str) -> str:
    """A word or label as it can stand between brackets.

    >>> escape(":-)"), escape("New York")
    (':--RRB-', 'New_York')
    """
    if text.isalnum():
        return text
    return _SPACE.sub("_", text).replace("(", "-LRB-").replace(")", "-RRB-")


def unescape(word: str) -> str:
    """The text that a leaf stands for.

    >>> unescape("-LRB-à_peu_près"), unescape("_")
    ('(à peu près', '_')
    """
    if word.isalnum():
        return word
    word = re.sub(_BRACKET, lambda match: _BRACKETS[match[0]], word)
    return re.sub(r"(?<=[^_])_(?=[^_])", " ", word)


@dataclass(slots=True)
class PhraseTree:
    """`str` gives it in brackets, on one line. It is flat, so that no depth needs recursion."""

    words: list[str]
    tags: list[str]
    """Each word's preterminal label."""
    phrases: list[Phrase]
    """In the order of their opening brackets, without ROOT."""
    rank: int = 1
    probability: float = 1.0
    scores: dict[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        opening, closing = [""] * len(self.words), [0] * len(self.words)
        for label, start, end in self.phrases:
            opening[start] += f"({escape(label)} "
            closing[end - 1] += 1
        leaves = (
            f"{before}({escape(tag)} {_leaf(word)})" + ")" * after
            for before, tag, word, after in zip(opening, self.tags, self.words, closing)
        )
        return f"({TOP} {' '.join(leaves)})"

    def to_nltk(self) -> Any:
        return interop.nltk_tree(str(self))

    def to_svg(self, marked: Collection[int] = ()) -> str:
        """The phrases with a `marked` index stand out."""
        tags = [split_label(tag).category + split_label(tag).function for tag in self.tags]
        return drawing.phrase_svg(list(map(unescape, self.words)), tags, self.phrases, marked)

    def _repr_svg_(self) -> str:
        return self.to_svg()


def _leaf(word: str) -> str:
    # Some readers take a backslash to escape the closing bracket.
    return escape(word) + " " * word.endswith("\\")

"""Reading trees in brackets, as the Penn and the SPMRL treebanks have them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from unicodedata import normalize

from rerank.errors import RerankError
from rerank.treebanks.phrase_tree import TOP, Phrase, PhraseTree, escape, split_label, unescape
from rerank.treebanks.sentence import BLANK, MAX_WORDS, Sentence, Word

MAX_DEPTH = 2000
WRAPPERS = frozenset(["", TOP, "TOP", "VROOT", "S1"])
"""The labels of an outer bracket that is no phrase."""

_TOKEN = re.compile(r"[()]|[^()\s]+", re.ASCII)
_INDEX = re.compile(r"(?<=.)(?:[-=]\d+)+$")
_OUTER_STARTS = (["("], [TOP], ["TOP"], ["VROOT"])
_TRACE = "-NONE-"
_LEMMA = re.compile(r"lem(ma)?=")


@dataclass(slots=True)
class _Node:
    start: int
    label: str = ""
    end: int = 0
    word: str | None = None
    has_children: bool = False


def tagged_word(number: int, form: str, tag: str) -> Word:
    """The tag's category stands for UPOS. A lemma among its features is no part of a tag."""
    category, _, features = split_label(tag)
    feats = "|".join(f for f in features.split("|") if not _LEMMA.match(f))
    return Word(number, form, upos=category, feats=feats or BLANK)


def with_leaves(sentence: Sentence) -> Sentence:
    """Respell the words in place as a tree has them, in one way for each."""
    for word in sentence.words:
        word.form = escape(unescape(word.form))
    return sentence


def _is_top(label: str) -> bool:
    return label.startswith(TOP) and split_label(label).category == TOP


class _Reader:
    """One tree, token by token."""

    def __init__(self, name: str, line: int) -> None:
        self.place = f"{name}:{line}"
        self.open: list[_Node] = []
        self._name, self._nodes = name, list[_Node]()
        self._words, self._tags = list[str](), list[str]()

    def take(self, token: str, line: int) -> None:
        node = self.open[-1] if self.open else None
        fault = None
        if token == "(":
            if node:
                node.has_children = True
                fault = node.word and f"the word {node.word!r} has no tag of its own"
            self.open.append(_Node(len(self._words)))
            self._nodes.append(self.open[-1])
            if len(self.open) > MAX_DEPTH:
                fault = f"the tree is deeper than the limit of {MAX_DEPTH} brackets"
        elif node is None:
            fault = "a closing bracket too many" if token == ")" else f"{token!r} is in no tree"
        elif token == ")":
            fault = self._close(self.open.pop())
        elif not (node.label or node.has_children):
            node.label = token
        elif node.word or node.has_children:
            fault = f"the word {token!r} has no tag of its own"
        else:
            node.word = token
        if fault:
            raise RerankError(f"{self._name}:{line}: {fault}")

    def _close(self, node: _Node) -> str | None:
        if node.word and node.label != _TRACE:
            self._words.append(escape(node.word))
            self._tags.append(node.label)
        node.end = len(self._words)
        if node.end > MAX_WORDS:
            return f"the sentence is longer than the limit of {MAX_WORDS} words"
        if self.open and node.label and not (node.word or node.has_children):
            return f"({node.label}) needs both a tag and a word"
        return None

    def sentence(self) -> Sentence:
        phrases = [
            Phrase(_INDEX.sub("", node.label), node.start, node.end)
            for node in self._nodes
            if node.has_children and node.end > node.start and not _is_top(node.label)
        ]
        whole = (0, len(self._words))
        while phrases and phrases[0][1:] == whole and phrases[0].label in WRAPPERS:
            del phrases[0]
        if not all(phrase.label for phrase in phrases):
            raise RerankError(f"{self.place}: a bracket inside the tree has no label")
        words = list(map(tagged_word, range(1, MAX_WORDS + 1), self._words, self._tags))
        tree = PhraseTree(self._words, self._tags, phrases)
        return Sentence(words, trees=[tree], place=self.place)


def parse_ptb(lines: Iterable[str], name: str, *, gaps: bool = False) -> Iterator[Sentence]:
    """A sentence for each tree, without traces and co-indices.

    With `gaps`, an empty tree gives a sentence of no words, and a blank line one of no tree.
    An empty string stands for a line that was taken out.
    """
    reader, one_a_line = None, False
    for number, line in enumerate(lines, 1):
        tokens = _TOKEN.findall(normalize("NFC", line.lstrip("\ufeff")))
        if gaps and line and not tokens and not reader:
            yield Sentence([], place=f"{name}:{number}")
        # Where the trees are a line each, or indented, one that is open here was never closed.
        is_new = line.startswith("(") and (one_a_line or tokens[1:2] in _OUTER_STARTS)
        if reader and is_new and reader.open[-1].has_children:
            break
        for token in tokens:
            reader = reader or _Reader(name, number)
            reader.take(token, number)
            if not reader.open:
                one_a_line = reader.place == f"{name}:{number}"
                sentence, reader = reader.sentence(), None
                if gaps or sentence.words:
                    yield sentence
    if reader:
        raise RerankError(f"{reader.place}: the tree that starts here lacks a closing bracket")


def holds_trees(lines: Iterable[str]) -> bool:
    """Whether the lines are in brackets and not CoNLL-U, in which none starts with a bracket."""
    return next(filter(None, map(str.strip, lines)), "").startswith("(")

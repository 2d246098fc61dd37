"""Other parsers' 1-best or n-best output, as a list of trees for each sentence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from rerank.errors import RerankError
from rerank.treebanks.conllu import parse_conllu
from rerank.treebanks.files import display_name, read_lines
from rerank.treebanks.phrase_tree import unescape
from rerank.treebanks.ptb import holds_trees, parse_ptb
from rerank.treebanks.sentence import Sentence

MAX_TREES = 50
"""Further trees of a list are not used."""

_NUMBER = r"[-+]?(?:\d+\.?\d*(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?|nan))"
_SCORE = re.compile(rf"\ufeff?\s*{_NUMBER}\s+(?=\()")
_SCORE_LINE = re.compile(rf"\ufeff?\s*{_NUMBER}(?:\s+[^\s()]+)?\s*")

Listed = list[Sentence]
"""The trees of one sentence, best first. It has one without words if the parser gave up."""


def _forms(sentence: Sentence) -> list[str]:
    return [unescape(word.form) if sentence.trees else word.form for word in sentence.words]


def _continues(listed: Listed, sentence: Sentence) -> bool:
    """A sentence that is only repeated gets the same tree again, which a list never has."""
    first = listed[0]
    if _forms(first) != _forms(sentence):
        return False
    if sentence.trees:
        return str(first.trees[0]) != str(sentence.trees[0])
    if (rank := sentence.comment("rank")) is not None:
        return rank != first.comment("rank")
    same_id = sentence.comment("sent_id") in (None, first.comment("sent_id"))
    return same_id and any(
        (a.head, a.deprel) != (b.head, b.deprel) for a, b in zip(first, sentence)
    )


def _runs(sentences: Iterable[Sentence]) -> Iterator[Listed]:
    listed: Listed = []
    for sentence in sentences:
        if listed and not (sentence.words and _continues(listed, sentence)):
            yield listed
            listed = []
        listed.append(sentence)
    yield from filter(None, [listed])


def _bracketed(lines: list[str], name: str) -> Iterator[Listed]:
    """Blank lines part the lists, unless a block shows that the file has a tree a sentence."""
    blocks: list[Listed] = [[]]
    for sentence in parse_ptb(lines, name, gaps=True):
        if sentence.trees:
            blocks[-1].append(sentence)
        else:
            blocks.append([])
    blocks = list(filter(None, blocks))
    parsed = [[sentence for sentence in block if sentence.words] for block in blocks]
    if all(_continues(own, sentence) for own in parsed for sentence in own[1:]):
        return (own or block[:1] for own, block in zip(parsed, blocks))
    return _runs(sentence for block in blocks for sentence in block)


def read_lists(path: Path) -> list[Listed]:
    """CoNLL-U, or trees in brackets with or without the Berkeley or BLLIP parser's scores."""
    lines, name = list(read_lines(path)), display_name(path)
    bare = ["" if _SCORE_LINE.fullmatch(line) else _SCORE.sub("", line, 1) for line in lines]
    if holds_trees(bare):
        found = list(_bracketed(bare, name))
    else:
        found = list(_runs(parse_conllu(lines, name)))
    for listed in found:
        for sentence in listed:
            if not sentence.trees and sentence.words[0].head is None:
                raise RerankError(f"{sentence.place}: the sentence has no tree")
    if not found:
        raise RerankError(f"{name}: has no sentences")
    return [listed[:MAX_TREES] for listed in found]


def _place(sentence: Sentence, index: int) -> str:
    forms = _forms(sentence)
    if index == len(forms):
        return f"{sentence.line_of(sentence.words[-1])} ends the sentence"
    return f"{sentence.line_of(sentence.words[index])} has {forms[index]!r}"


def aligned(files: Sequence[list[Listed]]) -> list[tuple[Listed, ...]]:
    """For each sentence, each file's list. The files must have the same words."""
    for lists in zip_longest(*files):
        present = [listed[0] for listed in lists if listed]
        if len(present) < len(files):
            short = files[lists.index(None)][-1][-1].place
            raise RerankError(f"{present[0].place}: the sentence is missing after {short}")
        if not any(sentence.words for sentence in present):
            raise RerankError(f"{present[0].place}: no file has a tree, so the words are unknown")
        first, *others = (sentence for sentence in present if sentence.words)
        for other in others:
            if bool(other.trees) != bool(first.trees):
                raise RerankError(f"{other.place}: the files mix CoNLL-U and trees in brackets")
            for index, (ours, theirs) in enumerate(zip_longest(_forms(first), _forms(other))):
                if ours != theirs:
                    places = _place(first, index), _place(other, index)
                    raise RerankError(f"the words differ: {places[0]}, but {places[1]}")
    return list(zip(*files))

"""Reading and writing CoNLL-U. CoNLL-X has the same ten columns and is read alike."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from unicodedata import normalize

from rerank.errors import RerankError
from rerank.treebanks.files import display_name, read_lines
from rerank.treebanks.sentence import BLANK, MAX_WORDS, Sentence, Token, Word

_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_RANGE = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
_EMPTY_NODE = re.compile(r"[0-9]+\.[0-9]+")
_HEAD = re.compile(r"[0-9]{1,9}")


def read_conllu(path: str | Path, *, trees: bool = True) -> list[Sentence]:
    return list(parse_conllu(read_lines(path), display_name(path), trees=trees))


def parse_conllu(
    lines: Iterable[str], name: str, *, trees: bool = True, partial: bool = False
) -> Iterator[Sentence]:
    """Sentences in NFC, without the enhanced graph. HEAD is read, and checked, only if `trees`.

    If `partial`, some words may lack it.
    """
    sentence, has_words, last = Sentence([]), False, 0
    for number, line in enumerate(chain(lines, [""]), 1):
        # Files joined with `cat` have a BOM in the middle.
        line = normalize("NFC", line.lstrip("\ufeff").strip(" \r\n"))
        if line and not line.isspace():
            sentence.place = sentence.place or f"{name}:{number}"
            has_words, last = has_words or line[0] != "#", number
            try:
                _add_line(sentence, line, number, trees)
            except ValueError as error:
                raise RerankError(f"{name}:{number}: {error}") from None
        elif has_words:
            yield _checked(sentence, f"{name}:{last}", partial)
            sentence, has_words = Sentence([]), False


def _checked(sentence: Sentence, end: str, partial: bool) -> Sentence:
    if not sentence.words or any(token.last > len(sentence) for token in sentence.multiwords):
        raise RerankError(f"{end}: the sentence ends before all its words are given")
    if fault := tree_fault([word.head for word in sentence.words], partial):
        raise RerankError(f"{sentence.line_of(sentence.words[fault[0] - 1])}: {fault[1]}")
    return sentence


def _add_line(sentence: Sentence, line: str, number: int, trees: bool) -> None:
    if line[0] == "#":
        if sentence.words:
            raise ValueError("a comment inside a sentence; is a blank line missing?")
        sentence.comments.append(line.rstrip())
        return
    fields = list(map(str.strip, line.split("\t")))
    if len(fields) != len(_COLUMNS) and (len(fields) < len(_COLUMNS) or any(fields[10:])):
        raise ValueError(f"expected 10 columns separated by tabs, found {len(fields)}")
    if "" in fields[:10]:
        raise ValueError(f"the {_COLUMNS[fields.index('')]} column is empty; write _ for no value")
    key, form, lemma, upos, xpos, feats, head, deprel, _, misc = fields[:10]
    expected = len(sentence.words) + 1
    if key == str(expected):
        if expected > MAX_WORDS:
            raise ValueError(f"the sentence is longer than the limit of {MAX_WORDS} words")
        word = Word(expected, form, lemma, upos, xpos, feats, None, deprel, misc)
        if trees and head != BLANK:
            if not _HEAD.fullmatch(head):
                raise ValueError(f"HEAD is {head!r}, not a word number")
            word.head = int(head)
        sentence.words.append(word)
        sentence.lines.append(number)
    elif span := _RANGE.fullmatch(key):
        first, last = map(int, span.groups())
        overlaps = sentence.multiwords and sentence.multiwords[-1].last >= first
        if first != expected or last <= first or overlaps:
            raise ValueError(f"the range {key} does not cover the next two or more words")
        sentence.multiwords.append(Token(first, last, form, misc))
    elif not _EMPTY_NODE.fullmatch(key):
        hint = "; is a blank line missing?" if key == "1" else ""
        raise ValueError(f"ID is {key!r} where {expected} is due{hint}")


def tree_fault(heads: Sequence[int | None], partial: bool = False) -> tuple[int, str] | None:
    """The id of a word that keeps these heads from being a tree, and why. No heads is no fault."""
    if None in heads and not partial and any(head is not None for head in heads):
        return heads.index(None) + 1, "HEAD is missing, though other words of the sentence have one"
    known = [head or 0 for head in heads]
    for word, head in enumerate(known, 1):
        if head > len(known):
            return word, f"HEAD {head} is past the sentence's last word, {len(known)}"
    if heads.count(0) > 1:
        return heads.index(0, heads.index(0) + 1) + 1, "a second root in the sentence"
    reached_from = [-1] + [0] * len(known)
    for start in range(1, len(known) + 1):
        word = start
        while not reached_from[word]:
            reached_from[word] = start
            word = known[word - 1]
        if reached_from[word] == start:
            return word, "the heads form a cycle through this word"
    return None


def format_conllu(sentence: Sentence) -> str:
    lines = list(sentence.comments)
    multiwords = {token.first: token for token in sentence.multiwords}
    for w in sentence.words:
        if token := multiwords.get(w.id):
            lines.append(
                f"{token.first}-{token.last}\t{token.form}\t_\t_\t_\t_\t_\t_\t_\t{token.misc}"
            )
        head = BLANK if w.head is None else w.head
        lines.append(
            f"{w.id}\t{w.form}\t{w.lemma}\t{w.upos}\t{w.xpos}\t{w.feats}\t{head}\t{w.deprel}\t_\t{w.misc}"
        )
    return "\n".join(lines) + "\n\n"

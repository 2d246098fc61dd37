"""The input formats, each turned into sentences of words as it is read."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePath
from unicodedata import normalize

import regex

from rerank.errors import RerankError
from rerank.taggers.atoms import SPACE
from rerank.taggers.tokenizer import Tokenizer
from rerank.treebanks.conllu import parse_conllu
from rerank.treebanks.ptb import parse_ptb
from rerank.treebanks.sentence import MAX_WORDS, Sentence, Word

FORMATS = ("text", "lines", "tokens", "conllu", "ptb")

_TOKEN = regex.compile(f"[^{SPACE}]+")
_CONLLU_LINE = re.compile(r"1(-\d+)?(\t[^\t]+){9}")
_BUFFER = 100_000
_SUFFIXES = {".conllu": "conllu", ".conll": "conllu", ".ptb": "ptb", ".mrg": "ptb"}


def implied_format(name: str) -> str:
    """
    >>> implied_format("a.CoNLLU.gz"), implied_format("a.mrg"), implied_format("a.txt")
    ('conllu', 'ptb', 'text')
    """
    return _SUFFIXES.get(PurePath(name.lower().removesuffix(".gz")).suffix, "text")


def _located(lines: Iterable[str], name: str) -> Iterator[tuple[str, int, str]]:
    """Each line with its place and its offset."""
    offset = 0
    for number, line in enumerate(lines, 1):
        if _CONLLU_LINE.fullmatch(line):
            raise RerankError(f"{name}:{number}: this is CoNLL-U, not text; pass --from conllu")
        yield f"{name}:{number}", offset, line
        offset += len(line)


def _running_text(lines: Iterable[str], name: str, tokenizer: Tokenizer) -> Iterator[Sentence]:
    paragraph: list[str] = []
    start, starts, first = 0, list[int](), 1

    def placed(sentences: list[Sentence]) -> list[Sentence]:
        for sentence in sentences:
            sentence.place = (
                f"{name}:{first + bisect_right(starts, sentence.words[0].start or 0) - 1}"
            )
        return sentences

    for number, (_, offset, line) in enumerate(_located(lines, name), 1):
        if not paragraph:
            start, due, starts, first = offset, offset, [], number
        starts.append(offset)
        paragraph.append(line)
        if not _TOKEN.search(line):
            yield from placed(tokenizer.tokenize("".join(paragraph), start))
            paragraph = []
        elif offset - due > _BUFFER:
            # In a very long paragraph, only the last two sentences can still change.
            text = "".join(paragraph)
            sentences = tokenizer.tokenize(text, start)
            yield from placed(sentences[:-2])
            kept = sentences[-2:][0].words[0].start or 0
            paragraph, start, due = [text[kept - start :]], kept, offset
            done = bisect_right(starts, kept) - 1
            starts, first = starts[done:], first + done
    yield from placed(tokenizer.tokenize("".join(paragraph), start))


def _split_at_spaces(line: str, offset: int) -> list[Sentence]:
    words = [
        Word(i, normalize("NFC", match[0]), start=offset + match.start(), end=offset + match.end())
        for i, match in enumerate(_TOKEN.finditer(line), 1)
    ]
    return [Sentence(words)] if words else []


def read_sentences(
    lines: Iterable[str],
    name: str,
    source: str,
    tokenizer: Callable[[], Tokenizer],
    arcs: bool = False,
) -> Iterator[Sentence]:
    """`tokenizer` is called only for a format that needs one. `arcs` also reads HEAD."""
    if source == "conllu":
        yield from parse_conllu(lines, name, trees=arcs, partial=True)
    elif source == "ptb":
        yield from parse_ptb(lines, name)
    elif source == "text":
        yield from _running_text(lines, name, tokenizer())
    else:
        for place, offset, line in _located(lines, name):
            sentences = _split_at_spaces(line, offset)
            if source == "lines" and sentences and len(sentences[0]) <= MAX_WORDS:
                sentences = tokenizer().tokenize(line, offset, one_sentence=True)
            if sentences and len(sentences[0]) > MAX_WORDS:
                raise RerankError(
                    f"{place}: the sentence is longer than the limit of {MAX_WORDS} words"
                )
            for sentence in sentences:
                sentence.place = place
                yield sentence

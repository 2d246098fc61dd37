"""The input formats, each turned into sentences of words as it is read."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain, pairwise
from pathlib import PurePath
from unicodedata import normalize

import regex

from rerank.errors import RerankError
from rerank.taggers.atoms import SPACE
from rerank.taggers.tokenizer import Passage, Tokenizer
from rerank.treebanks.conllu import parse_conllu
from rerank.treebanks.ptb import parse_ptb
from rerank.treebanks.sentence import BLANK, MAX_WORDS, Sentence, given_word, runs, words_of

FORMATS = ("text", "lines", "tokens", "conllu", "ptb")
MAX_LINE = 1_000_000
"""Of a line that is a sentence."""

_TOKEN = regex.compile(f"[^{SPACE}]+")
_TOO_LONG = regex.compile(f"(?:[{SPACE}]*+[^{SPACE}]++){{{MAX_WORDS + 1}}}")
_CONLLU_LINE = re.compile(r"1(?<![^\r\n\ufeff]1)(-\d+)?(\t[^\t\r\n]+){9}")
_LINE_END = re.compile(r"\r\n?|\n")
_BLANK_LINE = regex.compile(rf"(?>\r\n?|\n)[[{SPACE}]--[\r\n]]*+(?=[\r\n])", regex.V1)
_FIRST_BLOCK, _BLOCK = 2000, 100_000
_CONTEXT = 20  # words, which is more than any of the tokenizer's decisions looks at
_SUFFIXES = {".conllu": "conllu", ".conll": "conllu", ".ptb": "ptb", ".mrg": "ptb"}


def implied_format(name: str) -> str:
    """
    >>> implied_format("a.CoNLLU.gz"), implied_format("a.mrg"), implied_format("a.txt")
    ('conllu', 'ptb', 'text')
    """
    return _SUFFIXES.get(PurePath(name.lower().removesuffix(".gz")).suffix, "text")


def _refuse_conllu(text: str, name: str, first_line: int) -> None:
    if found := _CONLLU_LINE.search(text):
        number = first_line + len(_LINE_END.findall(text, 0, found.start()))
        raise RerankError(f"{name}:{number}: this is CoNLL-U, not text; pass --from conllu")


def _hold_back(passage: Passage, sentences: list[Sentence]) -> Passage:
    """Takes off an unfinished passage's `sentences` those that further text may change."""
    held: list[Sentence] = []
    while sentences and (len(held) < 2 or sum(map(len, held)) < _CONTEXT):
        held.append(sentences.pop())
    if len(before := words_of(sentences[-_CONTEXT:])) < _CONTEXT:
        sentences.clear()
        return passage
    start, first = before[-_CONTEXT].start or 0, held[-1].words[0].start or 0
    return Passage(passage.text[start - passage.offset :], start, first - start)


def _running_text(pieces: Iterable[str], name: str, tokenizer: Tokenizer) -> Iterator[Sentence]:
    """The sentences do not depend on where the text is cut into `pieces`."""
    rest, first_line, tried = Passage(""), 1, 0
    for block in chain(runs(pieces, len, _BLOCK, _FIRST_BLOCK), [[]]):
        text, start, lead = rest = rest._replace(text="".join([rest.text, *block]))
        # A short text is read once; a token without end must not be read at each block.
        if block and len(text) < max(2 * tried, _FIRST_BLOCK):
            continue
        _refuse_conllu(text, name, first_line)
        cuts = pairwise([0, *(blank.start() for blank in _BLANK_LINE.finditer(text)), len(text)])
        passages = [Passage(text[a:b], start + a, lead * (a == 0)) for a, b in cuts]
        found = tokenizer.tokenize(passages)
        if block:
            rest = _hold_back(passages[-1], found[-1])
        line_starts = [start + end.end() for end in _LINE_END.finditer(text)]
        for sentence in chain.from_iterable(found):
            line = first_line + bisect_right(line_starts, sentence.words[0].start or 0)
            sentence.place = f"{name}:{line}"
            yield sentence
        first_line, tried = first_line + bisect_right(line_starts, rest.offset), len(rest.text)


def _split_at_spaces(line: Passage) -> list[Sentence]:
    matches = enumerate(_TOKEN.finditer(line.text), 1)
    words = [
        given_word(i, normalize("NFC", m[0]), BLANK, line.offset + m.start(), line.offset + m.end())
        for i, m in matches
    ]
    return [Sentence(words)] if words else []


def _lines(lines: Iterable[str], name: str, tokenizer: Tokenizer | None) -> Iterator[Sentence]:
    """A sentence a line."""
    first, offset = 1, 0
    too_long = f"the sentence is longer than the limit of {MAX_WORDS} words"
    for block in runs(lines, len, _BLOCK, _FIRST_BLOCK):
        _refuse_conllu("".join(block), name, first)
        offsets = list(accumulate(map(len, block), initial=offset))
        passages = list(map(Passage, block, offsets))
        for number, line in enumerate(block, first):
            # Before tokenizing, which a line of any length would keep busy.
            if len(line) > 2 * MAX_WORDS and _TOO_LONG.match(line):
                raise RerankError(f"{name}:{number}: {too_long}")
            if len(line) > MAX_LINE:
                raise RerankError(f"{name}:{number}: over the limit of {MAX_LINE:,} characters")
        if tokenizer:
            found = tokenizer.tokenize(passages, one_sentence=True)
        else:
            found = list(map(_split_at_spaces, passages))
        for number, sentences in enumerate(found, first):
            for sentence in sentences:
                sentence.place = f"{name}:{number}"
                if len(sentence) > MAX_WORDS:
                    raise RerankError(f"{sentence.place}: {too_long}")
                yield sentence
        first, offset = first + len(block), offsets[-1]


def read_sentences(
    lines: Iterable[str],
    name: str,
    source: str,
    tokenizer: Callable[[], Tokenizer],
    arcs: bool = False,
) -> Iterator[Sentence]:
    """`tokenizer` is called only for a format that needs one. `arcs` also reads HEAD.

    The `lines` of running text may be cut anywhere.
    """
    if source == "conllu":
        yield from parse_conllu(lines, name, trees=arcs, partial=True)
    elif source == "ptb":
        yield from parse_ptb(lines, name)
    elif source == "text":
        yield from _running_text(lines, name, tokenizer())
    else:
        yield from _lines(lines, name, tokenizer() if source == "lines" else None)

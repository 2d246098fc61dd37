"""The tokenizer: from a stretch of text to sentences of words, with their offsets."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from rerank.kernels import Array
from rerank.taggers.atoms import Atoms, split_atoms
from rerank.taggers.segmenter import Segmenter
from rerank.taggers.splitter import Split, Splitter
from rerank.treebanks.sentence import BLANK, Sentence, Token, Word, given_word

LONGEST_RUN = 250
"""Running text is cut after this many atoms at the latest, where an end is likeliest."""

_NO_SPACE = "SpaceAfter=No"


class Passage(NamedTuple):
    """A paragraph or a line, in which line breaks count as spaces."""

    text: str
    offset: int = 0
    lead: int = 0
    """How many characters at its start only show what came before."""


def _sentence_ends(odds: Array, known: Array) -> Array:
    ends, start = known | (odds > 0), 0
    for end in np.flatnonzero(ends).tolist():
        while end - start >= LONGEST_RUN:
            start += LONGEST_RUN // 5
            start += int(odds[start : start + LONGEST_RUN * 3 // 5].argmax()) + 1
            ends[start - 1] = True
        start = end + 1
    return ends


def _add_split(sentence: Sentence, token: Word, split: Split, text: str) -> None:
    """`text` is the token as the input has it, which may be decomposed."""
    words = sentence.words
    if split.multiword:
        sentence.multiwords.append(
            Token(token.id, len(words) + len(split.words), token.form, token.misc)
        )
        for form in split.words:
            words.append(Word(len(words) + 1, form, start=token.start, end=token.end))
    else:
        assert token.start is not None
        start = 0
        for form in split.words:
            end = start + len(form)
            while end < len(text) and normalize("NFC", text[start:end]) != form:
                end += 1
            offsets = token.start + start, token.start + end
            words.append(given_word(len(words) + 1, form, _NO_SPACE, *offsets))
            start = end
        words[-1].misc = token.misc


def _token_forms(atoms: Atoms, spaces: Array, firsts: Array, lasts: Array) -> list[str]:
    forms = list(map(atoms.forms.__getitem__, lasts.tolist()))
    for token in np.flatnonzero(firsts < lasts).tolist():
        pieces = [atoms.forms[i] + " " * int(spaces[i]) for i in range(firsts[token], lasts[token])]
        forms[token] = normalize("NFC", "".join(pieces) + forms[token])
    return forms


class Tokenizer:
    def __init__(self, segmenter: Segmenter, splitter: Splitter) -> None:
        self._segmenter, self._splitter = segmenter, splitter

    def tokenize(
        self, passages: Sequence[Passage], *, one_sentence: bool = False
    ) -> list[list[Sentence]]:
        """The sentences of each passage."""
        text = "\n".join(passage.text for passage in passages)
        atoms, found = split_atoms(text), [list[Sentence]() for _ in passages]
        if not atoms.forms:
            return found
        origins = np.cumsum([0, *(len(passage.text) + 1 for passage in passages[:-1])])
        owners = np.searchsorted(origins, atoms.starts, "right") - 1
        is_lead = atoms.starts < (origins + [passage.lead for passage in passages])[owners]
        spaces, breaks = atoms.spaces(), np.flatnonzero(np.diff(owners)) + 1
        table = self._segmenter.table(atoms.forms, spaces)
        ends_sentence = np.append((np.diff(owners) > 0) | (is_lead[:-1] > is_lead[1:]), True)
        if not one_sentence:
            odds = self._segmenter.sentence_odds(table, breaks)
            ends_sentence = _sentence_ends(odds, ends_sentence)
        lasts = np.flatnonzero(self._segmenter.token_ends(table, breaks, ends_sentence))
        firsts = np.append(0, lasts[:-1] + 1)
        forms = _token_forms(atoms, spaces, firsts, lasts)
        splits = self._splitter.split(forms, np.searchsorted(firsts, breaks))
        miscs = np.array([_NO_SPACE, BLANK], object)[1 * spaces[lasts]].tolist()
        shifts = ([passage.offset for passage in passages] - origins)[owners[lasts]]
        starts, ends = atoms.starts[firsts], atoms.ends[lasts]
        rows = zip(forms, miscs, (starts + shifts).tolist(), (ends + shifts).tolist())
        tokens = [given_word(0, *row) for row in rows]
        for first, last in pairwise([0, *(np.flatnonzero(ends_sentence[lasts]) + 1).tolist()]):
            sentence = Sentence([])
            for i in range(first, last):
                tokens[i].id = len(sentence.words) + 1
                if i in splits:
                    _add_split(sentence, tokens[i], splits[i], text[starts[i] : ends[i]])
                else:
                    sentence.words.append(tokens[i])
            if not is_lead[firsts[first]]:
                found[owners[firsts[first]]].append(sentence)
        return found

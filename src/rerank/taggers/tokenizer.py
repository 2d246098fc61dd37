"""The tokenizer: from a stretch of text to sentences of words, with their offsets."""

from itertools import pairwise
from unicodedata import normalize

import numpy as np

from rerank.kernels import Array
from rerank.taggers.atoms import split_atoms
from rerank.taggers.segmenter import Segmenter
from rerank.taggers.splitter import Split, Splitter
from rerank.treebanks.sentence import BLANK, Sentence, Token, Word

LONGEST_RUN = 250
"""Running text is cut after this many atoms at the latest, where an end is likeliest."""

_NO_SPACE = "SpaceAfter=No"


def _sentence_ends(odds: Array) -> Array:
    ends = odds > 0
    ends[-1] = True
    start = 0
    for end in np.flatnonzero(ends).tolist():
        while end - start >= LONGEST_RUN:
            start += LONGEST_RUN // 5
            start += int(odds[start : start + LONGEST_RUN * 3 // 5].argmax()) + 1
            ends[start - 1] = True
        start = end + 1
    return ends


def _add_token(sentence: Sentence, token: Word, split: Split | None, text: str) -> None:
    """`text` is the token as the input has it, which may be decomposed."""
    words = sentence.words
    token.id = len(words) + 1
    if split is None:
        words.append(token)
    elif split.multiword:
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
            offsets = {"start": token.start + start, "end": token.start + end}
            words.append(Word(len(words) + 1, form, misc=_NO_SPACE, **offsets))  # type: ignore[arg-type]
            start = end
        words[-1].misc = token.misc


class Tokenizer:
    def __init__(self, segmenter: Segmenter, splitter: Splitter) -> None:
        self._segmenter, self._splitter = segmenter, splitter

    def tokenize(self, text: str, offset: int = 0, *, one_sentence: bool = False) -> list[Sentence]:
        """The sentences of a paragraph that starts at `offset`. Line breaks count as spaces."""
        atoms = split_atoms(text)
        if not atoms.forms:
            return []
        spaces = atoms.spaces()
        table = self._segmenter.table(atoms.forms, spaces)
        if one_sentence:
            ends_sentence = np.arange(len(table)) == len(table) - 1
        else:
            ends_sentence = _sentence_ends(self._segmenter.sentence_odds(table))
        lasts = np.flatnonzero(self._segmenter.token_ends(table, ends_sentence)).tolist()
        starts, ends, spaced = atoms.starts.tolist(), atoms.ends.tolist(), spaces.tolist()
        tokens = []
        for before, last in pairwise([-1, *lasts]):
            form = atoms.forms[last]
            if last > before + 1:
                pieces = [atoms.forms[i] + " " * spaced[i] for i in range(before + 1, last)]
                form = normalize("NFC", "".join(pieces) + form)
            misc = BLANK if spaced[last] else _NO_SPACE
            tokens.append(
                Word(0, form, misc=misc, start=offset + starts[before + 1], end=offset + ends[last])
            )
        splits = self._splitter.split([token.form for token in tokens])
        sentences = [Sentence([])]
        for i, (token, last) in enumerate(zip(tokens, lasts)):
            split = None if " " in token.form else splits.get(i)
            _add_token(
                sentences[-1], token, split, text[starts[lasts[i - 1] + 1 if i else 0] : ends[last]]
            )
            if ends_sentence[last]:
                sentences.append(Sentence([]))
        return sentences[:-1]

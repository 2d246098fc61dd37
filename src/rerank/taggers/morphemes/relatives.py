"""How the training words that share a stretch of letters with a word label those letters.

Words lie in one text, each between the codes `START` and `END`. A suffix array finds, from each
letter of a word, the training words that go on most like it; those vote on its letters.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rerank.features.templates import find
from rerank.kernels import Array, inner, int64, kernel
from rerank.taggers.chain import BEGINS, ENDS, SINGLE, Runs

START, END, UNKNOWN, FIRST_LETTER = range(4)

_VIEWS = _FROM_START, _TO_END, _INSIDE, _WHOLE_MORPHS = 0, 1, 2, 3
_NEIGHBOURS, _REACH = 6, 7
_GROWTH = 2.5


class Memory(NamedTuple):
    codes: Array  # [position]
    labels: Array  # [position]
    owners: Array  # [position]: the word's number
    order: Array  # the positions, sorted by what follows them


class _Ballot(NamedTuple):
    votes: Array  # [letter, view, label]
    strongest: Array  # [letter, view, 3]: a match's weight, and its reach to the left and right


def feature_count(labels: int) -> int:
    return len(_VIEWS) * (labels + 2 * _REACH + 1)


def lay_out(words: Sequence[str], alphabet: Array) -> tuple[Array, Array, Runs]:
    """The codes and the code points of words, and where their letters are. `alphabet` is sorted."""
    points = np.frombuffer(f" {'  '.join(words)} ".encode("utf-32-le"), np.uint32)
    lengths = np.array([len(word) for word in words])
    ends = np.cumsum(lengths + 2) - 1
    codes = (UNKNOWN + find(alphabet, points)).astype(np.int32)  # the letters follow `UNKNOWN`
    codes[ends - lengths - 1], codes[ends] = START, END
    return codes, points, Runs(ends - lengths, ends)


def suffix_order(codes: Array, runs: Runs) -> Array:
    text = codes.astype(">u4").tobytes()
    spans = zip((runs.starts - 1).tolist(), runs.ends.tolist())
    keys = [(text[4 * i : 4 * end + 4], i) for start, end in spans for i in range(start, end)]
    return np.array([position for _, position in sorted(keys)], np.int32)


@inner
def _shared(codes: Array, at: int, known: Array, there: int) -> int:
    """How many codes agree, up to and with the end of the word."""
    size = 0
    while codes[at + size] == known[there + size]:
        size += 1
        if codes[at + size - 1] == END:
            break
    return size


@inner
def _rank(codes: Array, at: int, memory: Memory) -> int:
    low, high = 0, len(memory.order)
    while low < high:
        middle = (low + high) // 2
        there = int64(memory.order[middle])
        size = _shared(codes, at, memory.codes, there)
        if (size and codes[at + size - 1] == END) or codes[at + size] < memory.codes[there + size]:
            high = middle
        else:
            low = middle + 1
    return low


@inner
def _vote(
    ballot: _Ballot, row: int, view: int, label: int, weight: float, reach: tuple[int, int]
) -> None:
    ballot.votes[row, view, label] += weight
    if weight > ballot.strongest[row, view, 0]:
        ballot.strongest[row, view, 0] = weight
        ballot.strongest[row, view, 1], ballot.strongest[row, view, 2] = reach


@inner
def _count_match(ballot: _Ballot, row: int, memory: Memory, there: int, size: int) -> None:
    opens, closes = memory.codes[there] == START, memory.codes[there + size - 1] == END
    weight, begun = _GROWTH ** min(size, 30), -1
    for k in range(opens, size - closes):
        label = int64(memory.labels[there + k])
        view = _FROM_START if opens else _TO_END if closes else _INSIDE
        _vote(ballot, row + k, view, label, weight, (k, size - 1 - k))
        if label % 4 == BEGINS or label % 4 == SINGLE:
            begun = k
        if label % 4 >= ENDS and begun == opens:  # later morphs are met from their own first letter
            for j in range(begun, k + 1):
                own, size_weight = int64(memory.labels[there + j]), _GROWTH ** min(k - begun, 30)
                _vote(ballot, row + j, _WHOLE_MORPHS, own, size_weight, (j - begun, k - j))


@inner
def _poll(ballot: _Ballot, row: int, codes: Array, at: int, memory: Memory, hidden: Array) -> None:
    rank = _rank(codes, at, memory)
    for direction in (-1, 1):
        place, met = rank - (direction < 0), 0
        while 0 <= place < len(memory.order) and met < _NEIGHBOURS:
            there = int64(memory.order[place])
            size = _shared(codes, at, memory.codes, there)
            if size < 2:
                break
            if not hidden[memory.owners[there]]:
                _count_match(ballot, row, memory, there, size)
                met += 1
            place += direction


@kernel
def letter_features(
    codes: Array, runs: Runs, memory: Memory, labels: int, own: Array, hidden: Array
) -> Array:
    """[position, feature]. The `hidden` training words do not vote, nor a word's `own`."""
    features = np.zeros((len(codes), len(_VIEWS), labels + 2 * _REACH + 1), np.float32)
    for word in range(len(runs.starts)):
        first, size = runs.starts[word] - 1, runs.ends[word] - runs.starts[word] + 2
        ballot = _Ballot(np.zeros((size, len(_VIEWS), labels)), np.zeros((size, len(_VIEWS), 3)))
        was_hidden, hidden[own[word]] = hidden[own[word]], True
        for row in range(size - 1):
            _poll(ballot, row, codes, first + row, memory, hidden)
        hidden[own[word]] = was_hidden
        for row in range(1, size - 1):
            for view in range(len(_VIEWS)):
                weight, left, right = ballot.strongest[row, view]
                if weight > 0:
                    found, total = features[first + row, view], ballot.votes[row, view].sum()
                    for label in range(labels):
                        found[label] = ballot.votes[row, view, label] / total
                    found[labels + min(int(left), _REACH - 1)] = 1
                    found[labels + _REACH + min(int(right), _REACH - 1)] = 1
                    found[labels + 2 * _REACH] = np.log(total / weight) / 2
    return features.reshape(len(codes), -1)

"""A recogniser's n-best lists as JSON Lines, and their word errors."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from unicodedata import normalize

import regex
from rapidfuzz.distance import Levenshtein

from rerank.errors import RerankError
from rerank.treebanks.morphemes import folded
from rerank.treebanks.sentence import MAX_WORDS

MAX_HYPOTHESES = 1000

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+(?:[-'][\p{L}\p{M}\p{N}]+)*")

Record = dict[str, Any]


def spoken(text: str) -> list[str]:
    """The words that count: in lower case, without punctuation.

    >>> spoken("Geht’s? – Ja, US-weit.")
    ["geht's", 'ja', 'us-weit']
    """
    return _WORD.findall(folded(normalize("NFC", text)).replace("’", "'"))


class Utterance(NamedTuple):
    record: Record
    """As it was read. A hypothesis has a `score`, and a `text` or `morphemes`."""
    place: str

    @property
    def hypotheses(self) -> list[Record]:
        return self.record["hypotheses"]

    @property
    def reference(self) -> list[str] | None:
        text = self.record.get("reference")
        return None if text is None else spoken(text)

    def errors(self) -> list[int]:
        """Of each hypothesis, in words."""
        reference = self.reference or []
        return [Levenshtein.distance(reference, spoken(own["text"])) for own in self.hypotheses]


def morphemes_of(hypothesis: Record) -> list[str]:
    given = hypothesis["morphemes"]
    return normalize("NFC", given if isinstance(given, str) else " ".join(given)).split()


def _check_hypothesis(hypothesis: Any) -> None:
    if not isinstance(hypothesis, dict):
        raise ValueError("is no object")
    score, morphemes = hypothesis.get("score"), hypothesis.get("morphemes")
    if type(score) not in (int, float) or not abs(score) < 1e30:  # type: ignore[arg-type]
        raise ValueError("needs a finite number as its score")
    if "text" in hypothesis or morphemes is None:
        if not isinstance(hypothesis.get("text"), str):
            raise ValueError("needs a string as its text")
        size = len(spoken(hypothesis["text"]))
    elif isinstance(morphemes, str | list) and all(isinstance(own, str) for own in morphemes):
        size = len(morphemes_of(hypothesis))
    else:
        raise ValueError("needs a string or a list of strings as its morphemes")
    if size > MAX_WORDS:
        raise ValueError(f"is longer than the limit of {MAX_WORDS} words")


def _record(line: str) -> Record:
    record = json.loads(line)
    if not isinstance(record, dict) or not isinstance(record.get("hypotheses"), list):
        raise ValueError("expected an object with a list of hypotheses")
    if not 1 <= len(record["hypotheses"]) <= MAX_HYPOTHESES:
        raise ValueError(f"a list has from 1 to {MAX_HYPOTHESES} hypotheses")
    if not isinstance(record.get("reference"), str | None):
        raise ValueError("the reference is no string")
    for number, hypothesis in enumerate(record["hypotheses"], 1):
        try:
            _check_hypothesis(hypothesis)
        except ValueError as error:
            raise ValueError(f"hypothesis {number} {error}") from None
    format_record(record).encode()  # an escape may stand for half a character
    return record


def parse_utterances(lines: Iterable[str], name: str) -> Iterator[Utterance]:
    for number, line in enumerate(lines, 1):
        if line := line.lstrip("\ufeff").strip():
            try:
                yield Utterance(_record(normalize("NFC", line)), f"{name}:{number}")
            except json.JSONDecodeError as error:
                raise RerankError(f"{name}:{number}: not a line of JSON: {error.msg}") from None
            except (ValueError, RecursionError) as error:
                raise RerankError(f"{name}:{number}: {error}") from None


def format_record(record: Record) -> str:
    return json.dumps(record, ensure_ascii=False) + "\n"

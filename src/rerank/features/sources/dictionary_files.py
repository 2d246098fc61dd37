"""Reading full-form dictionaries."""

import math
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from rerank.errors import RerankError, needs_extra
from rerank.treebanks.files import read_lines

PYMORPHY = "pymorphy3"
_UNIMORPH_TAG = re.compile(r"[A-Z][^\s;]*(;[^\s;]+)+")
_SAMPLE = 5000


class Entry(NamedTuple):
    form: str
    lemma: str
    tags: str  # alternatives, with spaces between them
    frequency: float | None


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(read_lines(path), 1):
        fields = [field.strip() for field in normalize("NFC", line).rstrip().split("\t")]
        if fields == [""] or (len(fields) == 1 and line.startswith("#")):
            continue
        if len(fields) not in (3, 4) or not all(fields):
            raise RerankError(
                f"{path}:{number}: expected form, lemma, tags and perhaps a frequency, "
                "with tabs between them"
            )
        yield number, fields


def _is_unimorph(rows: list[list[str]]) -> bool:
    """Such a file has the lemma first, so its first column repeats more than its second."""
    lemmas, forms, tags = ([row[column] for row in rows] for column in range(3))
    typical = sum(bool(_UNIMORPH_TAG.fullmatch(tag)) for tag in tags)
    return 2 * typical > len(rows) and len(set(lemmas)) <= len(set(forms))


def _frequency(text: str, place: str) -> float:
    try:
        if 0 <= (frequency := float(text)) < math.inf:
            return frequency
    except ValueError:
        pass
    raise RerankError(f"{place}: the frequency {text!r} is no number from 0 up")


def read_entries(path: Path) -> Iterator[Entry]:
    rows = _rows(path)
    sample = list(islice(rows, _SAMPLE))
    if not sample:
        raise RerankError(f"{path}: has no entries")
    unimorph = _is_unimorph([fields for _, fields in sample])
    for number, (first, second, tags, *rest) in chain(sample, rows):
        if unimorph:  # a fourth column is a segmentation
            yield Entry(second, first, tags.replace(" ", ""), None)
        else:
            frequency = _frequency(rest[0], f"{path}:{number}") if rest else None
            yield Entry(first, second, tags, frequency)


def pymorphy_entries() -> Iterator[Entry]:
    """Russian, also as it is written without the dots of ё."""
    with needs_extra("ru", f"--dictionary {PYMORPHY}"):
        import pymorphy3

        analyser = pymorphy3.MorphAnalyzer(lang="ru")
    known = dict(analyser.prob_estimator.p_t_given_w.iteritems())
    dictionary, tags = analyser.dictionary, {}
    for form, cell in dictionary.words.iteritems():
        if cell not in tags:
            tag = str(dictionary.build_tag_info(*cell))
            tags[cell] = tag, tag.replace(" ", ",")
        lemma = dictionary.build_normal_form(*cell, form)
        for spelling in {form: None, form.replace("ё", "е"): None}:
            frequency = known.get(f"{spelling}:{tags[cell][0]}", 0)
            own = lemma if spelling == form else lemma.replace("ё", "е")
            yield Entry(spelling, own, tags[cell][1], frequency)

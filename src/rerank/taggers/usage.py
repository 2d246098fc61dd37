"""What plain text tells the tokenizer about a word, in the spirit of Punkt (Kiss and Strunk, 2006).

`dotted` grades how surely a word is an abbreviation, and `casing` how surely a capital on it
starts a sentence. Both are 0 for a word that is too rare to tell.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import regex

from rerank.features.templates import find, stable_hash
from rerank.kernels import Array
from rerank.taggers.atoms import word_keys

# A word, a period after it, and whether that period is followed by no new sentence.
_WORD = regex.compile(r"(\p{L}[\p{L}\p{M}]*)(?:(\.)(?=( ?[\p{Ll},;:\d]))?)?")
_INSIDE = regex.compile(r"(?<=[\p{L},] )\p{L}[\p{L}\p{M}]*")
RARELY_DOTTED = (1, 5)
"""The grades of a word that is common, and mostly seen without a period."""
USUALLY_LOWER = 5
"""The `casing` of a word that nearly never has a capital in mid-sentence."""
_LEAST_COUNT = 3
_MOST_WORDS = 60_000


def count_usage(lines: Iterable[str]) -> dict[str, Array]:
    """Sorted hashes of the common words, and their grades [word, 2]."""
    occurrences: Counter[tuple[str, str, str]] = Counter()
    inside: Counter[str] = Counter()
    for line in lines:
        occurrences.update(_WORD.findall(line))
        inside.update(_INSIDE.findall(line))
    total, dotted, continued, lower, upper = (Counter[str]() for _ in range(5))
    for (word, period, continuation), count in occurrences.items():
        total[word.lower()] += count
        dotted[word.lower()] += count * bool(period)
        continued[word.lower()] += count * bool(continuation)
    for word, count in inside.items():
        (upper if word[0].isupper() else lower)[word.lower()] += count
    grades = {}
    for word, count in total.most_common(_MOST_WORDS):
        if count >= _LEAST_COUNT:
            often = np.searchsorted([0.3, 0.6, 0.85], dotted[word] / (count + 0.5))
            goes_on = continued[word] > 0.05 * dotted[word] and continued[word] > 1
            small = (lower[word] + 0.5) / (lower[word] + upper[word] + 1)
            casing = np.searchsorted([0.1, 0.4, 0.6, 0.9], small)
            grades[stable_hash(word)] = (1 + often + 4 * goes_on, 1 + casing)
    words = sorted(grades)
    return {
        "usage_words": np.array(words, np.uint32),
        "usage_grades": np.array([(0, 0), *(grades[word] for word in words)], np.uint8),
    }


def add_usage(table: Array, arrays: dict[str, Array]) -> Array:
    """Fill in the last two columns of an atom table."""
    table[:, -2:] = arrays["usage_grades"][find(arrays["usage_words"], word_keys(table))]
    return table

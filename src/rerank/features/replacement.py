"""Rare-word replacement: a parser sees a rare word as its predicted morphological tag."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rerank.features.parameters import Parameters
from rerank.features.spelling import MORPHOLOGY, SPELLING, spelling_table
from rerank.features.templates import find, stable_hashes
from rerank.kernels import Array
from rerank.treebanks.sentence import Treebank, Word, words_of

_LOWER = SPELLING.index("lower")
_TAG, _UPOS = MORPHOLOGY.index("tag"), MORPHOLOGY.index("upos")


def _lexical_hashes(words: Sequence[Word], spelling: Array) -> tuple[Array, Array]:
    return spelling[:, _LOWER], stable_hashes([word.lemma.lower() for word in words])


def frequent_words(
    treebanks: Sequence[Treebank], threshold: int, start: Parameters | None
) -> dict[str, Array]:
    """Sorted hashes of the forms and lemmas seen `threshold` times, or frequent for `start`."""
    words = [word for treebank in treebanks for word in words_of(treebank.sentences)]
    arrays, found = {}, _lexical_hashes(words, spelling_table(word.form for word in words))
    for name, hashes in zip(("frequent_forms", "frequent_lemmas"), found):
        frequent = [value for value, n in Counter(hashes.tolist()).items() if n >= threshold]
        earlier = start.arrays[name].tolist() if start else []
        arrays[name] = np.unique(np.array(frequent + earlier, np.uint32))
    return arrays


def replace_rare(
    words: Sequence[Word], spelling: Array, tags: Array, arrays: dict[str, Array]
) -> tuple[Array, Array]:
    """Hashes of each word's form, or its tag if rare, and of its lemma, or its UPOS if rare.

    `spelling` and `tags` are the words' tables.
    """
    forms, lemmas = _lexical_hashes(words, spelling)
    return (
        np.where(find(arrays["frequent_forms"], forms), forms, tags[:, _TAG]),
        np.where(find(arrays["frequent_lemmas"], lemmas), lemmas, tags[:, _UPOS]),
    )

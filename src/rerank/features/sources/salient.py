"""Vectors as features of a hashed linear model: their largest values (Guo et al., 2014)."""

import numpy as np

from rerank.features.parameters import Settings
from rerank.features.templates import stable_hash
from rerank.kernels import Array, inner
from rerank.treebanks.sentence import Sentence

SALIENT: Settings = {
    "dictionary": {"least": 20, "step": 45, "most": 60, "classes": True},
    "embeddings": {"least": 40, "step": 128, "most": 24, "classes": False},
    "neighbours": {"least": 30, "step": 40, "most": 16, "classes": False},
    "morphemes": {"least": 35, "step": 64, "most": 16, "classes": False},
    "encoder": {"least": 50, "step": 128, "most": 128, "classes": False},
}
"""A value from `least` up is a feature, and each `step` makes it another. With `classes`, so is the
whole set of them, as the word's and as its neighbours'."""

_OFFSETS = (-1, 0, 1)


@inner
def _slot(seed: int, value: int) -> int:
    key = np.uint32(np.uint32(seed + value * 0x9E3779B1) * np.uint32(0x85EBCA6B))
    key = np.uint32((key ^ (key >> np.uint32(15))) * np.uint32(0x2C1B3C6D))
    return max((key ^ (key >> np.uint32(13))) >> np.uint32(1), 1)  # type: ignore[return-value]


@inner
def _fill(
    table: Array, rows: Array, seed: int, least: int, step: int, classes: bool, slots: Array
) -> None:
    for word in range(len(rows)):
        vector, count, whole = table[rows[word]], len(_OFFSETS), 0
        for d in range(len(vector)):
            if abs(vector[d]) >= least:
                whole += _slot(seed, d)
                if count < slots.shape[1]:
                    grade = 2 * (abs(vector[d]) // step) + (vector[d] < 0)
                    slots[word, count] = _slot(seed + 1, d * 256 + grade)
                    count += 1
        for k in range(len(_OFFSETS) * classes):
            if 0 <= word + _OFFSETS[k] < len(rows):
                slots[word + _OFFSETS[k], k] = _slot(seed + 2 + k, whole)


def salient_slots(sentence: Sentence, settings: Settings) -> Array:
    """Slots [word, feature], with 0 for none."""
    blocks = [np.zeros((len(sentence), 0), np.uint32)]
    for source, own in settings.items():
        table, rows, _ = sentence.description[source]
        blocks.append(np.zeros((len(rows), len(_OFFSETS) + own["most"]), np.uint32))
        _fill(
            table, rows, stable_hash(source), own["least"], own["step"], own["classes"], blocks[-1]
        )
    return np.concatenate(blocks, 1)

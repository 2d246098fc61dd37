"""Feature templates, hashed into slots of a weight table.

A template is a conjunction such as `h.word d+1.upos @distance`. `h` and `d` are *roles* that
tokens fill, `+1` moves to a neighbour, `word` and `upos` are *columns* of a table with one row
of hashes per token, and `@distance` is an *extra*, a number that the caller computes. A
feature's hash is a sum of one *key* per role, so keys are computed once per token and not once
per pair or triple of tokens.
"""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rerank.kernels import Array, inner, kernel

HASH = "crc32, seed 0"
"""Recorded in each model, whose weights mean nothing under another hash function."""

_ATOM = re.compile(r"([a-z]+)([+-]\d)?\.(\w+)")
_OUTSIDE = 0x51ED270B


def stable_hash(text: str) -> int:
    return zlib.crc32(text.encode())


def find(vocabulary: Array, hashes: Array) -> Array:
    """One more than the index of each hash in a sorted vocabulary, or 0 where it is absent."""
    if not len(vocabulary):
        return np.zeros(hashes.shape, np.int64)
    indices = np.minimum(np.searchsorted(vocabulary, hashes), len(vocabulary) - 1)
    return np.where(vocabulary[indices] == hashes, indices + 1, 0)


def conjoin(atoms: str, templates: str) -> list[str]:
    """Templates that all have the same further atoms.

    >>> conjoin("@distance", "h.word, h.upos d.upos")
    ['h.word @distance', 'h.upos d.upos @distance']
    """
    return [f"{template.strip()} {atoms}".strip() for template in templates.split(",")]


class Templates(NamedTuple):
    seeds: Array  # [template]
    atoms: Array  # [atom, 4]: template, offset, column, multiplier; sorted by role
    role_starts: Array  # [role + 1], into atoms
    extras: Array  # [extra, template]: multiplier, 0 where the template lacks the extra


def compile_templates(
    templates: Sequence[str], roles: Sequence[str], columns: Sequence[str], extras: Sequence[str]
) -> Templates:
    atoms: list[list[tuple[int, int, int, int]]] = [[] for _ in roles]
    multipliers = np.zeros((len(extras), len(templates)), np.uint32)
    for t, template in enumerate(templates):
        for atom in template.split():
            # CRC is linear; the product keeps the multipliers of like names unrelated.
            multiplier = (stable_hash(atom) * 0x9E3779B97F4A7C15 >> 32) & 0xFFFFFFFF | 1
            if match := _ATOM.fullmatch(atom):
                role, offset, column = match.groups()
                entry = (t, int(offset or 0), columns.index(column), multiplier)
                atoms[roles.index(role)].append(entry)
            else:
                multipliers[extras.index(atom.removeprefix("@")), t] = multiplier
    return Templates(
        np.array([stable_hash(template) for template in templates], np.uint32),
        np.array([atom for role in atoms for atom in role], np.int64).reshape(-1, 4),
        np.cumsum([0, *map(len, atoms)]),
        multipliers,
    )


@inner
def fill_keys(templates: Templates, table: Array, token: int, role: int, keys: Array) -> None:
    """Write into `keys` [template] what row `token` of `table` contributes in one role."""
    for t in range(len(keys)):
        keys[t] = 0
    atoms = templates.atoms
    for a in range(templates.role_starts[role], templates.role_starts[role + 1]):
        row = token + atoms[a, 1]
        value = table[row, atoms[a, 2]] if 0 <= row < len(table) else _OUTSIDE
        keys[atoms[a, 0]] += value * atoms[a, 3]


@kernel
def token_keys(templates: Templates, table: Array) -> Array:
    """Keys [token, role, template], with one more token at the end that stands for none."""
    roles = len(templates.role_starts) - 1
    keys = np.empty((len(table) + 1, roles, len(templates.seeds)), np.uint32)
    for token in range(len(keys)):
        row = token if token < len(table) else token + 10
        for role in range(roles):
            fill_keys(templates, table, row, role, keys[token, role])
    return keys


@inner
def fill_slots(
    templates: Templates,
    keys: Array,
    tokens: tuple[int, ...],
    extras: tuple[int, ...],
    slots: Array,
) -> None:
    """Write into `slots` [template] the 31-bit hash of each feature of the tokens."""
    for t in range(len(templates.seeds)):
        key = templates.seeds[t]
        for role in range(len(tokens)):
            key = np.uint32(key + keys[np.uint64(tokens[role]), role, t])
        for extra in range(len(extras)):
            key = np.uint32(key + templates.extras[extra, t] * np.uint32(extras[extra]))
        key = np.uint32((key ^ (key >> np.uint32(15))) * np.uint32(0x2C1B3C6D))
        slots[t] = (key ^ (key >> np.uint32(13))) >> np.uint32(1)

"""Feature templates, hashed into slots of a weight table.

A template is a conjunction such as `h.word d+1.upos @distance`. `h` and `d` are *roles* that
tokens fill, `+1` moves to a neighbour, `word` and `upos` are *columns* of a table with one row
of hashes per token, and `@distance` is an *extra*, a number that the caller computes. A
feature's hash is a sum of one *key* per role, so keys are computed once per token and not once
per pair or triple of tokens.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rerank.caching import cached
from rerank.kernels import Array, inner, kernel
from rerank.lanes import LANES, add_multiple, load_hashes, scramble, store_hashes

HASH = "crc32, seed 0"
"""Recorded in each model, whose weights mean nothing under another hash function."""

_ATOM = re.compile(r"([a-z]+)([+-]\d)?\.(\w+)")
OUTSIDE = 0x51ED270B
"""What every column holds beyond a table's ends."""


def stable_hash(text: str) -> int:
    return zlib.crc32(text.encode())


cached_hash = cached(stable_hash)


def stable_hashes(texts: Iterable[str]) -> Array:
    return np.fromiter(map(zlib.crc32, map(str.encode, texts)), np.uint32)


@inner
def _search(vocabulary: Array, keys: Array, found: Array) -> None:
    """All searches halve in step, so there is no branch to mispredict."""
    size = len(vocabulary)
    while size > 1:
        half = size // 2
        for i in range(len(keys)):
            found[i] += half * (vocabulary[np.uint64(found[i] + half)] <= keys[i])
        size -= half
    for i in range(len(keys)):
        found[i] = (found[i] + 1) * (vocabulary[found[i]] == keys[i])


def find(vocabulary: Array, keys: Array) -> Array:
    """One more than the index of each key in a sorted vocabulary, or 0 where it is absent."""
    found = np.zeros(keys.shape, np.int64)
    if len(vocabulary):
        _search(vocabulary, keys.ravel(), found.ravel())
    return found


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
    extras: Array  # [extra, template, padded to whole lanes]: multiplier, or 0 if it is not used


def compile_templates(
    templates: Sequence[str], roles: Sequence[str], columns: Sequence[str], extras: Sequence[str]
) -> Templates:
    atoms: list[list[tuple[int, int, int, int]]] = [[] for _ in roles]
    multipliers = np.zeros((len(extras), len(templates) + -len(templates) % LANES), np.uint32)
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


def reach_of(templates: Templates) -> int:
    """How far from its token a template looks, at most."""
    return int(np.abs(templates.atoms[:, 1]).max())


@inner
def fill_keys(templates: Templates, table: Array, token: int, role: int, keys: Array) -> None:
    """Write into `keys` [template] what row `token` of `table` contributes in one role."""
    for t in range(len(templates.seeds)):
        keys[t] = templates.seeds[t] * (role == 0)
    # Unsigned indices spare numba's check for negative ones in the innermost loop.
    atoms = templates.atoms[templates.role_starts[role] : templates.role_starts[role + 1]]
    for a in range(len(atoms)):
        row = np.uint64(token + atoms[a, 1])
        value = table[row, np.uint64(atoms[a, 2])] if row < np.uint64(len(table)) else OUTSIDE
        keys[np.uint64(atoms[a, 0])] += value * atoms[a, 3]


@kernel
def token_keys(templates: Templates, table: Array) -> Array:
    """Keys [token, role, template], with one more token at the end that stands for none."""
    roles = len(templates.role_starts) - 1
    keys = np.empty((len(table) + 1, roles, templates.extras.shape[1]), np.uint32)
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
    for t in range(0, len(templates.seeds), LANES):
        key = load_hashes(keys[tokens[0], 0], t)
        for role in range(1, len(tokens)):
            key = add_multiple(key, load_hashes(keys[np.uint64(tokens[role]), role], t), 1)
        for extra in range(len(extras)):
            key = add_multiple(key, load_hashes(templates.extras[extra], t), extras[extra])
        store_hashes(slots, t, len(templates.seeds) - t, scramble(key))

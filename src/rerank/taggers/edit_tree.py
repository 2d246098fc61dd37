"""Edit trees (Chrupała, 2008): how a form becomes its lemma, apart from what the two share."""

from difflib import SequenceMatcher
from typing import Any, TypeAlias

EditTree: TypeAlias = tuple[Any, ...]
"""Either (old, new), or (prefix length, suffix length, prefix's tree, suffix's tree)."""

_DEEPEST = 8
_SAME = (0, 0, ("", ""), ("", ""))


def edit_tree(form: str, lemma: str, depth: int = 0) -> EditTree:
    """
    >>> edit_tree("gemacht", "machen")
    (2, 1, ('ge', ''), ('t', 'en'))
    """
    if not (form and lemma):
        return (form, lemma)
    if form == lemma and depth < _DEEPEST:
        return _SAME
    start, lemma_start, size = SequenceMatcher(None, form, lemma).find_longest_match()
    if not size or depth == _DEEPEST:
        return (form, lemma)
    return (
        start,
        len(form) - start - size,
        edit_tree(form[:start], lemma[:lemma_start], depth + 1),
        edit_tree(form[start + size :], lemma[lemma_start + size :], depth + 1),
    )


def from_json(value: Any) -> Any:
    """Trees as they were before JSON made lists of their tuples."""
    return tuple(map(from_json, value)) if isinstance(value, list | tuple) else value


def old_ending(tree: EditTree) -> str:
    """What every form that the tree fits ends with.

    >>> old_ending(edit_tree("gemacht", "machen"))
    't'
    """
    return tree[0] if len(tree) == 2 else old_ending(tree[3])


def apply_tree(tree: EditTree, form: str) -> str | None:
    """The lemma, or None if the tree does not fit.

    >>> apply_tree(edit_tree("gemacht", "machen"), "gesagt")
    'sagen'
    """
    if len(tree) == 2:
        return tree[1] if form == tree[0] else None
    if tree == _SAME:
        return form or None
    start, end = tree[0], len(form) - tree[1]
    if end <= start or (suffix := apply_tree(tree[3], form[end:])) is None:
        return None
    prefix = apply_tree(tree[2], form[:start])
    return None if prefix is None else prefix + form[start:end] + suffix

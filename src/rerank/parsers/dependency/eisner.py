"""The best projective tree under arc and sibling scores (McDonald and Pereira, 2006)."""

import numpy as np

from rerank.kernels import Array, int64, kernel

_COMPLETE, _INCOMPLETE, _SIBLINGS = range(3)


@kernel
def best_projective_tree(arcs: Array, rows: Array, siblings: Array) -> Array:
    """Heads of the best single-rooted tree.

    `arcs` [head, dependent] is minus infinity for a pruned arc. `siblings[rows[h, d], s]` scores
    `s` as the next child from `d` towards `h`, with `s = h` for none.
    """
    n = len(arcs)
    # Spans are [kind, head, other end]; a span between siblings is stored under both orders.
    chart = np.full((3, n, n), -np.inf, np.float32)
    splits = np.zeros((3, n, n), np.int16)
    for word in range(n):
        chart[_COMPLETE, word, word] = 0
    for width in range(1, n - 1):
        for left in range(1, n - width):
            right = left + width
            best, split = -np.inf, 0
            for middle in range(left, right):
                score = chart[_COMPLETE, left, middle] + chart[_COMPLETE, right, middle + 1]
                if score > best:
                    best, split = score, middle
            chart[_SIBLINGS, left, right] = chart[_SIBLINGS, right, left] = best
            splits[_SIBLINGS, left, right] = split
            for head, end, step in ((left, right, 1), (right, left, -1)):
                if arcs[head, end] > -np.inf:
                    scores = siblings[rows[head, end]]
                    best, split = chart[_COMPLETE, end, head + step] + scores[head], head
                    for s in range(head + step, end, step):
                        score = chart[_INCOMPLETE, head, s] + chart[_SIBLINGS, end, s] + scores[s]
                        if score > best:
                            best, split = score, s
                    chart[_INCOMPLETE, head, end] = best + arcs[head, end]
                    splits[_INCOMPLETE, head, end] = split
                best = -np.inf
                for child in range(head + step, end + step, step):
                    if chart[_INCOMPLETE, head, child] > -np.inf:
                        score = chart[_INCOMPLETE, head, child] + chart[_COMPLETE, child, end]
                        if score > best:
                            best, split = score, child
                chart[_COMPLETE, head, end], splits[_COMPLETE, head, end] = best, split
    best, root = -np.inf, 1
    for word in range(1, n):
        score = arcs[0, word] + chart[_COMPLETE, word, 1] + chart[_COMPLETE, word, n - 1]
        if score > best:
            best, root = score, word
    return _read_heads(splits, int64(root))


@kernel
def _read_heads(splits: Array, root: int) -> Array:
    n = splits.shape[1]
    heads = np.zeros(n, np.int32)
    spans = [(_COMPLETE, root, 1), (_COMPLETE, root, n - 1)]
    while len(spans):
        kind, head, end = spans.pop()
        split = int64(splits[kind, head, end])
        if kind == _SIBLINGS:
            spans.append((_COMPLETE, head, split))
            spans.append((_COMPLETE, end, split + 1))
        elif kind == _INCOMPLETE:
            heads[end] = head
            if split == head:
                spans.append((_COMPLETE, end, head + (1 if head < end else -1)))
            else:
                spans.append((_INCOMPLETE, head, split))
                spans.append((_SIBLINGS, min(split, end), max(split, end)))
        elif head != end:
            spans.append((_INCOMPLETE, head, split))
            spans.append((_COMPLETE, split, end))
    return heads

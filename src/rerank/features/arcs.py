"""What describes an arc, for parsers and reranker alike."""

from rerank.features.spelling import AGREEMENT, NO_VALUE
from rerank.kernels import Array, inner

_CATEGORIES = len(AGREEMENT)


@inner
def distance_class(head: int, dependent: int) -> int:
    """Direction and length of an arc, from 1 to 16."""
    gap = abs(head - dependent)
    length = gap if gap <= 5 else 6 + (gap > 10) + (gap > 20)
    return length + 8 * (head > dependent)


@inner
def agreement(table: Array, head: int, dependent: int) -> int:
    """A base-3 digit each for case, number, gender and person: 0 unmarked, 1 agreeing, 2 clashing.

    The columns of `table` end with those of `AGREEMENT`.
    """
    code = 0
    for column in range(table.shape[1] - _CATEGORIES, table.shape[1]):
        a, b = table[head, column], table[dependent, column]
        code = 3 * code + (0 if NO_VALUE in (a, b) else 1 + (a != b))
    return code

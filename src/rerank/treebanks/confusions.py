"""Which tags and relations a system takes for which."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rerank.treebanks.metrics import word_pairs
from rerank.treebanks.sentence import BLANK, Sentence, universal


def commonest_confusions(
    gold: Sequence[Sentence], system: Sequence[Sentence], count: int
) -> list[dict[str, Any]]:
    """Features count where the UPOS is right, lest one wrong tag be counted many times."""
    confusions = Counter[tuple[str, str, str]]()
    for ours, theirs in word_pairs(gold, system):
        values = [("UPOS", ours.upos, theirs.upos)]
        if ours.upos == theirs.upos:
            wanted, given = ours.tag.features(), theirs.tag.features()
            values += [(n, wanted.get(n, BLANK), given.get(n, BLANK)) for n in wanted | given]
        if None not in (ours.head, theirs.head):
            values.append(("DEPREL", universal(ours.deprel), universal(theirs.deprel)))
        confusions.update(value for value in values if value[1] != value[2])
    return [
        {"category": category, "gold": ours, "system": theirs, "count": times}
        for (category, ours, theirs), times in confusions.most_common(count)
    ]

"""Labelled bracket scores, as SPMRL's EVALB counts them, over spans of characters."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise
from os.path import commonprefix

from rerank.errors import RerankError
from rerank.treebanks.chunks import chunks_of
from rerank.treebanks.metrics import Score, Verdict, score_counts
from rerank.treebanks.phrase_tree import split_label, unescape
from rerank.treebanks.ptb import WRAPPERS
from rerank.treebanks.sentence import Sentence

METRICS = ("Tokens", "Sentences", "Tags", "Brackets", "Functions", "Exact", "Chunks")


def _pieces(sentence: Sentence) -> list[str]:
    return [unescape(word.form).replace(" ", "") for word in sentence.words]


def _units(sentence: Sentence, offset: int) -> dict[str, list[tuple]]:
    """What each metric counts in a sentence that starts at `offset`."""
    tree = sentence.trees[0]
    edges = list(accumulate(map(len, _pieces(sentence)), initial=offset))
    tokens = list(pairwise(edges))
    labelled = [
        (edges[start], edges[end], *split_label(label)[:2])
        for label, start, end in tree.phrases
        if split_label(label).category not in WRAPPERS
    ]
    brackets = [unit[:3] for unit in labelled]
    return {
        "Tokens": tokens,
        "Sentences": [(offset, edges[-1])],
        "Tags": [(*token, split_label(tag).category) for token, tag in zip(tokens, tree.tags)],
        "Brackets": brackets,
        "Functions": labelled,
        "Exact": [(offset, edges[-1], *sorted(brackets))],
        "Chunks": [(edges[start], edges[end], label) for label, start, end in chunks_of(tree)],
    }


def _offsets(gold: Sequence[Sentence], system: Sequence[Sentence]) -> tuple[list[int], list[int]]:
    """Where each sentence starts in the gold text. A gap may stand for an unparsed sentence."""
    texts = ["".join(_pieces(sentence)) for sentence in gold]
    whole, starts = "".join(texts), list(accumulate(map(len, texts), initial=0))
    following = dict(pairwise(starts))
    offsets, offset, blanks = [], 0, 0

    def differ(position: int, theirs: str) -> RerankError:
        place = gold[min(sum(start <= position for start in starts), len(gold)) - 1].place
        ours = f"has {whole[position : position + 20]!r}" if whole[position:] else "ends the text"
        return RerankError(f"the texts differ: {place} {ours}, but {theirs}")

    for sentence in system:
        text, start = "".join(_pieces(sentence)), offset
        while blanks and offset in following and not whole.startswith(text, offset):
            offset, blanks = following[offset], blanks - 1
        if not whole.startswith(text, offset):
            same = len(commonprefix([text, whole[start:]]))
            raise differ(start + same, f"{sentence.place} has {text[same : same + 20]!r}")
        offsets.append(offset)
        if text:
            offset, blanks = offset + len(text), 0
        elif sentence.trees:
            offset = following.get(offset, offset)
        else:
            blanks += 1
    for _ in range(blanks):
        offset = following.get(offset, offset)
    if offset < len(whole):
        raise differ(offset, f"the text ends after {system[-1].place}")
    return starts, offsets


def bracket_verdicts(gold: Sequence[Sentence], system: Sequence[Sentence]) -> list[Verdict]:
    starts, offsets = _offsets(gold, system)
    wanted, given = (
        Counter(unit for s, at in zip(*own) if s.words for unit in _units(s, at)["Brackets"])
        for own in ((gold, starts), (system, offsets))
    )
    kinds = (
        (wanted & given, True, True),
        (wanted - given, True, False),
        (given - wanted, False, False),
    )
    return [
        Verdict(min(bisect_right(starts, start), len(gold)) - 1, label, is_gold, right)
        for units, is_gold, right in kinds
        for start, _, label in units.elements()
    ]


def score_trees(gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, Score]:
    """A system sentence without words is a gap, as `parse_ptb` gives them."""
    wanted, given = ({name: Counter[tuple]() for name in METRICS} for _ in range(2))
    for counts, sentences, offsets in zip((wanted, given), (gold, system), _offsets(gold, system)):
        for sentence, offset in zip(sentences, offsets):
            for name, units in _units(sentence, offset).items() if sentence.words else ():
                counts[name].update(units)
    return {
        name: score_counts((ours & given[name]).total(), ours.total(), given[name].total())
        for name, ours in wanted.items()
    }

"""Chunks: flat phrases, as a tree implies them and as they are written."""

from itertools import groupby

from rerank.treebanks.phrase_tree import Phrase, PhraseTree, escape, split_label

TOP_SENTENCE, OUTSIDE = "S", "O"


def chunks_of(tree: PhraseTree) -> list[Phrase]:
    """The longest runs of words with one parent phrase, unless that is the top one.

    >>> phrases = [Phrase("S", 0, 4), Phrase("NP-SB", 0, 3), Phrase("AP", 1, 2)]
    >>> [tuple(chunk) for chunk in chunks_of(PhraseTree(list("abcd"), list("ABCD"), phrases))]
    [('NP', 0, 1), ('AP', 1, 2), ('NP', 2, 3)]
    """
    parents, chunks, start = [-1] * len(tree.words), [], 0
    for number, (_, first, end) in enumerate(tree.phrases):
        if number or end - first < len(parents):
            parents[first:end] = [number] * (end - first)
    for parent, run in groupby(parents):
        end = start + len(list(run))
        if parent >= 0:
            chunks.append(Phrase(split_label(tree.phrases[parent].label).category, start, end))
        start = end
    return chunks


def iob_tags(chunks: list[Phrase], length: int) -> list[str]:
    """
    >>> iob_tags([Phrase("NP", 1, 3)], 3)
    ['O', 'B-NP', 'I-NP']
    """
    tags = [OUTSIDE] * length
    for label, start, end in chunks:
        tags[start:end] = [f"B-{escape(label)}"] + [f"I-{escape(label)}"] * (end - start - 1)
    return tags


def flat_tree(words: list[str], tags: list[str], chunks: list[Phrase]) -> PhraseTree:
    """The tree whose `chunks_of` are these."""
    return PhraseTree(words, tags, [Phrase(TOP_SENTENCE, 0, len(words)), *chunks])

"""Reading and checking phrase-structure treebanks for training."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rerank.corpus import Corpus, assemble, check_tag_count
from rerank.errors import RerankError
from rerank.treebanks.brackets import chain_set
from rerank.treebanks.files import read_lines
from rerank.treebanks.folds import text_key, word_key
from rerank.treebanks.phrase_tree import unescape
from rerank.treebanks.ptb import parse_ptb, with_leaves
from rerank.treebanks.sentence import Sentence, Treebank, annotated_columns, words_of

MAX_TAGS, MAX_CATEGORIES, MAX_CHAINS = 1000, 300, 5000
_FEWEST_SHARED, _ALIKE = 10, 0.95


def read_trees(path: Path, lines: Iterable[str] | None = None) -> Treebank:
    """`lines` are the file's, if it has been read."""
    sentences = list(map(with_leaves, parse_ptb(lines or read_lines(path), str(path))))
    if not sentences:
        raise RerankError(f"{path}: has no trees")
    return Treebank(str(path), sentences, annotated_columns(sentences) | {"upos"})


def read_tree_corpus(
    trees: Sequence[Path], dev: Path | None, folds: int, *, needs_dev: bool
) -> Corpus:
    own, names = [read_trees(path) for path in trees], ", ".join(map(str, trees))
    sentences = [sentence for treebank in own for sentence in treebank.sentences]
    chains = chain_set(sentence.trees[0] for sentence in sentences)
    for kind, count, limit in (
        (
            "tags, their ##features## aside,",
            len({word.upos for word in words_of(sentences)}),
            MAX_TAGS,
        ),
        (
            "phrase categories",
            len({category for chain in chains for category in chain}),
            MAX_CATEGORIES,
        ),
        ("distinct unary chains", len(chains), MAX_CHAINS),
    ):
        if count > limit:
            raise RerankError(f"{names}: {count} {kind} are more than the limit of {limit}")
    check_tag_count(own)
    devs = [read_trees(dev)] if dev else []
    return assemble(own, devs, [], names, folds, needs_dev, ("trees", "dev trees"))


def tokenised_alike(arcs: Corpus, trees: Corpus) -> bool:
    """Whether nearly all sentences that both corpora have, and there are some, have equal words."""

    def forms(sentence: Sentence) -> list[str]:
        return [unescape(word.form) for word in sentence]

    leaves = {word_key(s): forms(s) for treebank in trees.train for s in treebank.sentences}
    same = [
        own == forms(sentence)
        for treebank in arcs.train
        for sentence in treebank.sentences
        if (own := leaves.get(word_key(sentence)) or leaves.get(text_key(sentence)))
    ]
    return len(same) >= _FEWEST_SHARED and sum(same) >= _ALIKE * len(same)

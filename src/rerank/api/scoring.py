"""Scoring files and models against gold data."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from rerank.api.models import File, Files, paths
from rerank.errors import RerankError

if TYPE_CHECKING:
    from rerank.model import Model
    from rerank.treebanks.sentence import Sentence

Scores = dict[str, dict[str, float]]


def _named_lines(file: File) -> tuple[list[str], str]:
    from rerank.treebanks.files import display_name, read_lines

    return list(read_lines(Path(file))), display_name(Path(file))


def _sentences(
    ours: tuple[list[str], str], theirs: tuple[list[str], str]
) -> tuple[list["Sentence"], list["Sentence"]]:
    from rerank.treebanks.conllu import parse_conllu
    from rerank.treebanks.ptb import holds_trees, parse_ptb

    if holds_trees(ours[0]):
        wanted, given = list(parse_ptb(*ours)), list(parse_ptb(*theirs, gaps=True))
    else:
        wanted, given = list(parse_conllu(*ours)), list(parse_conllu(*theirs))
    for path, sentences in ((ours[1], wanted), (theirs[1], given)):
        if not sentences:
            raise RerankError(f"{path}: has no sentences")
    return wanted, given


def compare(
    gold: File, system: File, train: Files, count: int
) -> tuple[Scores, list[dict[str, Any]]]:
    """What `evaluate` and `confusions` return, from one reading: a file may be a pipe."""
    from rerank.treebanks import morphemes
    from rerank.treebanks.confusions import commonest_confusions
    from rerank.treebanks.conllu import read_conllu
    from rerank.treebanks.metrics import score_sentences
    from rerank.treebanks.parseval import score_trees

    ours, theirs = _named_lines(gold), _named_lines(system)
    if morphemes.holds_analyses(ours[0]):
        if paths(train):
            raise RerankError(f"{gold}: --train goes with CoNLL-U, not with segmented words")
        analyses = morphemes.paired(*(morphemes.numbered_analyses(*own) for own in (ours, theirs)))
        return {
            name: own._asdict() for name, own in morphemes.score_analyses(*analyses).items()
        }, []
    wanted, given = _sentences(ours, theirs)
    if wanted[0].trees and paths(train):
        raise RerankError(f"{gold}: --train goes with CoNLL-U, not with trees in brackets")
    if wanted[0].trees:
        scores, confused = score_trees(wanted, given), []
    else:
        known = {w.form for path in paths(train) for s in read_conllu(path) for w in s}
        scores = score_sentences(wanted, given, known if paths(train) else None)
        confused = commonest_confusions(wanted, given, count) if count else []
    return {name: score._asdict() for name, score in scores.items()}, confused


def evaluate(gold: File, system: File, *, train: Files = ()) -> Scores:
    """Precision, recall and F1 in percent, of CoNLL-U, trees in brackets or segmented words.

    Words that the `train` files lack are also scored apart.
    """
    return compare(gold, system, train, 0)[0]


def confusions(gold: File, system: File, count: int = 10) -> list[dict[str, Any]]:
    """The commonest wrong values in CoNLL-U, each with `category`, `gold`, `system` and `count`."""
    return compare(gold, system, (), count)[1]


def oracle(model: "Model", gold: File, *, preset: str | None = None) -> dict[str, Any]:
    """What each parser, the merged list and the reranker achieve on gold trees of either kind."""
    from rerank.corpus import read_gold
    from rerank.oracles import oracle_report, phrase_report
    from rerank.tree_corpus import read_trees
    from rerank.treebanks.files import read_lines
    from rerank.treebanks.ptb import holds_trees

    lines = list(read_lines(Path(gold)))
    if holds_trees(lines):
        return phrase_report(model, read_trees(Path(gold), lines).sentences, preset)
    return oracle_report(model, read_gold(Path(gold), lines).sentences, preset)

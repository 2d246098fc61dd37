"""Reviewing, explaining and combining parses."""

import sys
from collections.abc import Iterable, Iterator
from heapq import nsmallest
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from rerank.api.models import File, Files, paths
from rerank.api.scoring import page_file
from rerank.api.training import fold_models
from rerank.errors import RerankError, check_choice
from rerank.treebanks.conllu import parse_conllu
from rerank.treebanks.files import display_name, read_lines, write_text
from rerank.treebanks.nbest_files import Listed, aligned, read_lists
from rerank.treebanks.outputs import Document
from rerank.treebanks.sentence import BLANK, Sentence, uncollected

if TYPE_CHECKING:
    from rerank.explaining import Explanation
    from rerank.model import Model
    from rerank.reviewing import Finding

MAX_EXPLAINED = 10


def _findings(
    model: "Model", path: Path, source: str | None, encoding: str, preset: str | None
) -> Iterator["Finding"]:
    from rerank import reviewing
    from rerank.inputs import implied_format

    if model.has_dependencies:
        model.require_confidence(preset)
    given: Iterable[Sentence] = model.read([path], source, encoding=encoding)
    if (source or implied_format(display_name(path))) == "conllu":
        with uncollected():
            given = list(parse_conllu(read_lines(path, encoding), display_name(path)))
        if any(w.head is not None or w.upos != BLANK for sentence in given for w in sentence):
            model.require_words()
            return reviewing.disputes(model, given, preset)
    return reviewing.doubtful_sentences(model.annotate(given, preset=preset, confidence=True))


def review(
    model: "Model | None",
    file: File,
    *,
    top: int | None = None,
    only: str | None = None,
    source: str | None = None,
    preset: str | None = None,
    folds: int = 5,
    jobs: int | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
    encoding: str = "UTF-8",
    quiet: bool = False,
    html: File | None = None,
) -> list["Finding"]:
    """The least certain sentences of a text, or the disputed arcs and tags of a treebank.

    Without a `model`, each fold of the treebank is judged by one trained on the other folds.
    """
    from rerank.reviewing import disputes

    page, path = page_file(html, file), Path(file)
    check_choice("only", only or "arc", ("arc", "tag"))
    if top is not None and top < 1:
        raise RerankError(f"top must be at least 1, not {top}")
    if model:
        found = _findings(model, path, source, encoding, preset)
    else:
        judges = fold_models(path, preset or "balanced", folds, (jobs, scheduler, device), quiet)
        found = chain.from_iterable(disputes(*own, preset) for own in judges)
    wanted = (own for own in found if own.kind in ("sentence", only or own.kind))
    ranked = nsmallest(
        top or sys.maxsize, wanted, key=lambda own: (-own.doubt, own.sentence.confidence or 0)
    )
    if page:
        from rerank.reports.pages import review_page

        write_text([review_page(f"Review of {path.name}", ranked)], page)
    return ranked


def explain(
    model: "Model",
    text: str,
    *,
    nbest: int = 3,
    source: str = "text",
    preset: str | None = None,
    phrases: bool = False,
    html: File | None = None,
) -> list["Explanation"]:
    """For each sentence, its best trees and the features that put the first before the others."""
    from rerank import explaining

    page = page_file(html, ())
    if not 2 <= nbest <= MAX_EXPLAINED:
        raise RerankError(f"nbest must be from 2 to {MAX_EXPLAINED}, not {nbest}")
    sentences = model.read_text(text, source, phrases=phrases)
    if not (found := explaining.explain(model, sentences, preset, nbest, phrases)):
        raise RerankError("the text has no words to explain")
    if page:
        from rerank.reports.pages import explain_page

        write_text([explain_page("Why these trees", found)], page)
    return found


@uncollected()
def _rows(files: Files) -> list[tuple[Listed, ...]]:
    return aligned([read_lists(path) for path in paths(files)])


def combined(
    model: "Model",
    files: Files,
    gold: File | None,
    on_gold: Files,
    nbest: int,
    preset: str | None,
    keep_tags: bool,
) -> tuple[Iterator[Sentence], list[float]]:
    """The sentences of `combine`, lazily, and how far each source is trusted."""
    from rerank.combining import Combiner
    from rerank.model import check_nbest

    if not paths(files):
        raise RerankError("give at least one file of parses")
    if len(paths(on_gold)) != len(paths(files)) * (gold is not None):
        raise RerankError(
            "--gold goes with --on-gold, which takes a file for each source, in order"
        )
    rows, lessons = _rows(files), _rows([gold, *paths(on_gold)]) if gold else []
    check_nbest(nbest)
    combiner = Combiner(model, rows, preset, keep_tags)
    if lessons:
        combiner.learn([row[0][0] for row in lessons], [row[1:] for row in lessons])
    return combiner.combine(rows, nbest), combiner.trusts(combiner.weights).tolist()


@uncollected()
def combine(
    model: "Model",
    files: Files,
    *,
    gold: File | None = None,
    on_gold: Files = (),
    nbest: int = 1,
    preset: str | None = None,
    keep_tags: bool = False,
) -> Document:
    """Rerank other parsers' output with our own. `on_gold` is theirs for the `gold` sentences."""
    return Document(combined(model, files, gold, on_gold, nbest, preset, keep_tags)[0])

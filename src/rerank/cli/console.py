"""What the commands do alike: opening a model, and writing results."""

import gc
import json
import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rerank.api.models import load
from rerank.cli.options import Format
from rerank.errors import RerankError
from rerank.treebanks.conllu import format_conllu
from rerank.treebanks.files import write_text
from rerank.treebanks.outputs import format_jsonl, format_nbest, format_ptb
from rerank.treebanks.sentence import Sentence

if TYPE_CHECKING:
    from rerank.model import Model


def open_model(lang: str | None, folder: Path | None, device: str) -> "Model":
    # Going through torch's and the model's objects would take a fifth of a short run.
    gc.set_threshold(2_000_000)
    from rerank import storage
    from rerank.cli import first_run

    first_run.watch()
    if folder is not None and lang is None:
        return load(folder, device)
    if lang is not None and folder is None:
        return load(storage.find_language(lang), device)
    raise RerankError("give either --lang CODE or --model DIR")


def _counted(batches: Iterable[tuple[int, str]], shown: bool) -> Generator[str, None, None]:
    if not shown:
        yield from (text for _, text in batches)
        return
    from rich.console import Console

    with Console(stderr=True).status("loading") as status:
        words = 0
        for count, text in batches:
            words += count
            status.update(f"{words:,} words")
            yield text


def write(
    sentences: Iterable[Sentence], formatter: Callable[[Sentence], str], output: Path | None
) -> None:
    from rerank.streaming import Stream, formatted

    shown = sys.stderr.isatty() and (output is not None or not sys.stdout.isatty())
    if isinstance(sentences, Stream):
        batches = sentences.formatted(formatter)
    else:
        batches = (formatted(formatter, [sentence]) for sentence in sentences)
    with closing(_counted(batches, shown)) as texts:
        write_text(texts, output)


def write_trees(
    sentences: Iterable[Sentence], to: Format, nbest: int | None, output: Path | None
) -> None:
    formatters: dict[Format, Callable[[Sentence], str]] = {
        Format.conllu: format_conllu if nbest is None else format_nbest,
        Format.jsonl: format_jsonl,
        Format.ptb: partial(format_ptb, nbest=(nbest or 1) > 1),
    }
    write(sentences, formatters[to], output)


def show(result: Any, as_json: bool, printer: Callable[[Any], None]) -> None:
    if as_json:
        print(json.dumps(result, indent=2, ensure_ascii=False))
    else:
        printer(result)

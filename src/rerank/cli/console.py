"""What the commands do alike: opening a model, and writing results."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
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


def _announce_compiling() -> None:
    """Tell a person at a terminal why the first run after installing waits."""
    from numba.core import event

    class Notice(event.Listener):
        due = sys.stderr.isatty()

        def on_start(self, _: event.Event) -> None:
            if self.due:
                print("rerank: compiling, once only; it takes a minute", file=sys.stderr)
            self.due = False

        def on_end(self, _: event.Event) -> None:
            """The end needs no notice."""

    event.register("numba:compile", Notice())


def open_model(lang: str | None, folder: Path | None) -> "Model":
    from rerank import storage

    _announce_compiling()
    if folder is not None and lang is None:
        return load(folder)
    if lang is not None and folder is None:
        return load(storage.find_language(lang))
    raise RerankError("give either --lang CODE or --model DIR")


def _counted(sentences: Iterable[Sentence], shown: bool) -> Iterator[Sentence]:
    from rich.console import Console

    if not shown:
        yield from sentences
        return
    with Console(stderr=True).status("loading") as status:
        words = 0
        for sentence in sentences:
            words += len(sentence)
            status.update(f"{words:,} words")
            yield sentence


def write(
    sentences: Iterable[Sentence], formatter: Callable[[Sentence], str], output: Path | None
) -> None:
    shown = sys.stderr.isatty() and (output is not None or not sys.stdout.isatty())
    write_text(map(formatter, _counted(sentences, shown)), output)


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

"""The `rerank` command."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import typer
from typer.core import TyperGroup

from rerank.cli import annotating, inspecting, scoring, training
from rerank.errors import RerankError, naming
from rerank.treebanks.files import STDIN

_MANY_FILES = (
    "--train",
    "--pretrain",
    "--raw",
    "--trees",
    "--morphemes",
    "--hypotheses",
    "--on-gold",
)
# By task, each command's function and an example of its arguments.
TASKS: dict[str, dict[str, tuple[Callable[..., None], str]]] = {
    "Annotate text": {
        "parse": (annotating.parse, "--lang de text.txt --confidence -o text.conllu"),
        "tag": (annotating.tag, "--lang de text.txt"),
        "chunk": (annotating.chunk, "--lang de text.txt --to brackets"),
        "segment": (annotating.segment, "--model ru-morphemes words.txt"),
    },
    "Look at parses": {
        "explain": (inspecting.explain, '--lang de "Den Hund beißt der Mann."'),
        "review": (inspecting.review, "--jackknife treebank.conllu --html review.html"),
    },
    "Rerank other tools' output": {
        "combine": (inspecting.combine, "--lang de udpipe.conllu stanza.conllu"),
        "rescore": (annotating.rescore, "--model ru-speech lists.jsonl -o rescored.jsonl"),
    },
    "Make models": {
        "train": (training.train, "--lang hu --train UD_Hungarian-Szeged"),
        "jackknife": (training.jackknife, "--lang hu --train train.conllu --out folds"),
        "models": (training.models, "--json"),
    },
    "Measure": {
        "eval": (scoring.evaluate, "gold.conllu ours.conllu theirs.conllu"),
        "oracle": (scoring.oracle, "--lang de gold.conllu --html oracle.html"),
    },
}


class _ByTask(TyperGroup):
    def invoke(self, context: Any) -> None:
        with suppress(BrokenPipeError):  # typer would take it for a failure
            super().invoke(context)

    def format_commands(self, _: Any, formatter: Any) -> None:
        for task, names in TASKS.items():
            with formatter.section(task):
                rows = (
                    (f"{name:9}", self.commands[name].get_short_help_str(100)) for name in names
                )
                formatter.write_dl(list(rows))


app = typer.Typer(
    cls=_ByTask,
    help="Tag and parse morphologically rich languages.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


for _commands in TASKS.values():
    for _name, (_function, _example) in _commands.items():
        app.command(_name, epilog=f"\b\nExample:\n  rerank {_name} {_example}")(_function)


def spread(arguments: list[str]) -> list[str]:
    """Repeat an option before each of its files: typer takes one value an option.

    >>> spread(["train", "--train", "a", "b", "--dev", "c"])
    ['train', '--train', 'a', '--train', 'b', '--dev', 'c']
    """
    result: list[str] = []
    option = None
    for argument in arguments:
        if argument.startswith("-") and argument != STDIN:
            option = argument.partition("=")[0]
        elif (
            option in _MANY_FILES and result[-1] != option and arguments[0] not in ("parse", "tag")
        ):
            result.append(option)
        result.append(argument)
    return result


def _drop_output() -> None:
    """Python's own last flush must not complain of what could not be written."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def run(arguments: list[str]) -> None:
    try:
        try:
            app(spread(arguments), "rerank")
        finally:
            with naming("standard output"):
                sys.stdout.flush()
    except BrokenPipeError:
        pass  # the reader has all it wants
    except RerankError as error:
        sys.exit(f"rerank: {error}")
    except OSError as error:
        sys.exit(f"rerank: {error.filename or 'output'}: {error.strerror}")
    except MemoryError:
        sys.exit("rerank: out of memory")
    finally:
        _drop_output()


def main() -> None:
    """Set the process up for `run`."""
    sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # type: ignore[union-attr]
    sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # As an exception, a request to stop leaves no partial file and no worker behind.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        run(sys.argv[1:])
    finally:
        gc.freeze()  # or Python would go through all objects once more as it ends

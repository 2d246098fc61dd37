"""The `rerank` command."""

import os
import sys

import typer

from rerank.cli import annotating, scoring, training
from rerank.errors import RerankError
from rerank.treebanks.files import STDIN

_MANY_FILES = ("--train", "--pretrain", "--raw", "--trees", "--morphemes", "--hypotheses")

app = typer.Typer(
    help="Tag and parse morphologically rich languages.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


for command in (
    annotating.parse,
    annotating.tag,
    annotating.chunk,
    annotating.segment,
    annotating.rescore,
    training.train,
    training.jackknife,
    training.models,
    scoring.oracle,
):
    app.command()(command)
app.command("eval")(scoring.evaluate)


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


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # type: ignore[union-attr]
    try:
        try:
            app(spread(sys.argv[1:]), "rerank")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all it wants; Python's own last flush must not complain either.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except RerankError as error:
        sys.exit(f"rerank: {error}")
    except OSError as error:
        sys.exit(f"rerank: {error.filename or 'output'}: {error.strerror}")

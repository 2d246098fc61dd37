"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Source(StrEnum):
    text = "text"
    lines = "lines"
    tokens = "tokens"
    conllu = "conllu"
    ptb = "ptb"


class Format(StrEnum):
    conllu = "conllu"
    jsonl = "jsonl"
    ptb = "ptb"


class Target(StrEnum):
    conllu = "conllu"
    jsonl = "jsonl"


class Preset(StrEnum):
    fast = "fast"
    balanced = "balanced"
    best = "best"


class TaggerName(StrEnum):
    crf = "crf"
    bilstm = "bilstm"
    hybrid = "hybrid"


Inputs = Annotated[
    list[Path] | None, Argument(metavar="[FILE]...", help="Default: standard input.")
]
Lang = Annotated[
    str | None, Option("--lang", metavar="CODE", help="Use the installed model for a language.")
]
Folder = Annotated[Path | None, Option("--model", metavar="DIR", help="Use the model in a folder.")]
Output = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Default: standard output.")
]
From = Annotated[
    Source | None,
    Option(
        "--from", help="Default: conllu for .conllu and .conll, ptb for .ptb and .mrg, else text."
    ),
]
To = Annotated[Target, Option("--to", help="The output format.")]
UsedPreset = Annotated[
    Preset | None, Option("--preset", help="Default: balanced, if the model has it.")
]
Json = Annotated[bool, Option("--json", help="Write JSON.")]
NewLang = Annotated[str, Option("--lang", metavar="CODE", help="The language, such as hu.")]
Train = Annotated[
    list[Path] | None, Option("--train", metavar="FILE...", help="CoNLL-U files, or a UD folder.")
]
Trees = Annotated[
    list[Path] | None,
    Option("--trees", metavar="FILE...", help="Phrase-structure trees in brackets."),
]
Grammars = Annotated[int, Option("--grammars", metavar="N", help="Grammars in the product.")]
Pretrain = Annotated[
    list[Path] | None,
    Option("--pretrain", metavar="FILE...", help="CoNLL-U files annotated differently or in part."),
]
Raw = Annotated[
    list[Path] | None,
    Option("--raw", metavar="FILE...", help="Plain text, for word embeddings and the tokenizer."),
]
Dictionary = Annotated[
    str | None,
    Option("--dictionary", metavar="FILE|pymorphy3", help="Forms with their lemmas and tags."),
]
Vectors = Annotated[
    Path | None, Option("--vectors", metavar="FILE", help="Embeddings as word2vec or GloVe text.")
]
Encoder = Annotated[
    str | None, Option("--encoder", metavar="NAME|DIR", help="A Hugging Face encoder.")
]
NewTagger = Annotated[
    TaggerName | None, Option("--tagger", help="The only tagger. Default: the preset chooses.")
]
NewPreset = Annotated[
    Preset, Option("--preset", help="fast has one parser, balanced three, best five.")
]
Folds = Annotated[int, Option("--folds", metavar="N", help="Jackknife folds.")]
Seed = Annotated[int, Option("--seed", metavar="N", help="The seed of all random choices.")]
Jobs = Annotated[
    int | None, Option("--jobs", metavar="N", help="Processes. Default: one a core, up to 4.")
]
Html = Annotated[Path | None, Option("--html", metavar="FILE", help="Also write a report page.")]
Nbest = Annotated[
    int | None,
    Option(
        "--nbest", metavar="N", help="Write the N best trees, up to 50, with rank and probability."
    ),
]
KeepTags = Annotated[bool, Option("--keep-tags", help="Keep the tags and lemmas of the input.")]
Encoding = Annotated[str, Option("--encoding", metavar="NAME", help="That of the input.")]
Processes = Annotated[int, Option("--jobs", metavar="N", help="Processes, each with the model.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Work on a Dask cluster.")
]
Device = Annotated[str, Option("--device", metavar="cpu|cuda", help="Where the networks run.")]

"""Finding, reading and checking all training input, before the long work starts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from rerank.errors import RerankError
from rerank.features.linear import MAX_CLASSES
from rerank.inputs import implied_format
from rerank.taggers.tagset import gold_tag
from rerank.treebanks.conllu import parse_conllu
from rerank.treebanks.files import read_lines
from rerank.treebanks.folds import assign_folds, text_key
from rerank.treebanks.sentence import (
    BLANK,
    ROOT,
    Sentence,
    Tag,
    Treebank,
    Word,
    annotated_columns,
)
from rerank.treebanks.trees import label_set

MAX_RAW_LINES, MAX_TAGS = 500_000, 10_000
_HELD_OUT_SHARE = 10
_MOST_HELD_OUT = 1000


class Corpus(NamedTuple):
    train: list[Treebank]
    dev: Treebank
    pretrain: list[Treebank]
    raw: list[list[str]]
    """The first lines of each file of plain text."""
    files: list[dict[str, Any]]
    """What the manifest says about the data."""
    licence: str | None
    further_raw: Sequence[Iterator[str]] = ()
    """The other lines, which can be read once."""
    drills: Treebank | None = None
    """Words that teach the final lemmatizer its rules."""


def with_trees(treebanks: Sequence[Treebank]) -> list[Treebank]:
    parsed = [
        t.having([s for s in t.sentences if s.trees or s.words[0].head is not None])
        for t in treebanks
    ]
    return [treebank for treebank in parsed if treebank.sentences]


def _folder_files(folder: Path, split: str) -> list[Path]:
    pattern = re.compile(rf"(.*[-_.])?{split}([-_.].*)?\.conllu?(\.gz)?", re.IGNORECASE)
    return sorted(path for path in folder.iterdir() if pattern.fullmatch(path.name))


def _folder_licence(folder: Path) -> str | None:
    """From the metadata block that every UD repository has in its README."""
    for readme in sorted(folder.glob("README*")):
        if found := re.search(
            r"^License: *(\S.*)", readme.read_text("utf-8", "replace"), re.MULTILINE
        ):
            return found[1].strip()
    return None


def _word_fault(word: Word, columns: frozenset[str]) -> str | None:
    if "upos" in columns and word.upos == BLANK:
        return "has no UPOS, though other words of the file have one"
    if "head" in columns and word.head is None:
        return "has no HEAD, though other sentences of the file have trees"
    if word.head and word.deprel == BLANK:
        return "has a HEAD but no DEPREL"
    if word.head and word.deprel == ROOT:
        return "has the relation root, but its HEAD is not 0"
    return None


def read_treebank(path: Path, source: int = 0, lines: Iterable[str] | None = None) -> Treebank:
    """Source 0 is held to what the output must be; other sources may be annotated in part."""
    sentences = list(parse_conllu(lines or read_lines(path), str(path)))
    columns = annotated_columns(sentences)
    if not sentences:
        raise RerankError(f"{path}: has no sentences")
    if not columns:
        raise RerankError(
            f"{sentences[0].place}: the file has no tags, lemmas or trees to learn from"
        )
    for sentence in sentences:
        for word in sentence.words:
            if source == 0 and (fault := _word_fault(word, columns)):
                raise RerankError(f"{sentence.line_of(word)}: {word.form!r} {fault}")
            if word.head is not None and (word.head == 0) != (word.deprel == ROOT):
                word.deprel = "dep" if word.head else ROOT
    return Treebank(str(path), sentences, columns, source)


def read_gold(path: Path, lines: Iterable[str] | None = None) -> Treebank:
    treebank = read_treebank(path, 0, lines)
    if "head" not in treebank.columns:
        raise RerankError(f"{treebank.sentences[0].place}: the file has no trees to score against")
    return treebank


def check_tag_count(treebanks: Sequence[Treebank]) -> None:
    """The taggers score every tag at every word."""
    tags: set[Tag] = set()
    for treebank in treebanks:
        for sentence in treebank.sentences:
            for word in sentence.words:
                tags.add(gold_tag(word, treebank))
                if len(tags) > MAX_TAGS:
                    raise RerankError(
                        f"{sentence.line_of(word)}: more distinct tags than the limit of "
                        f"{MAX_TAGS}; do XPOS or the features hold lemmas or numbers?"
                    )


def _read_raw(path: Path, described: dict[str, Any]) -> Iterator[str]:
    """Counts in `described` what is read."""
    if implied_format(path.name) != "text":
        raise RerankError(
            f"{path}: --raw takes plain text; give treebanks to --train, --pretrain or --trees"
        )
    for line in read_lines(path):
        if words := normalize("NFC", line).split():
            described["lines"] += 1
            described["words"] += len(words)
            yield " ".join(words)
    if not described["lines"]:
        raise RerankError(f"{path}: has no text")


def without(treebanks: list[Treebank], keys: set[bytes]) -> list[Treebank]:
    rest = [t.having([s for s in t.sentences if text_key(s) not in keys]) for t in treebanks]
    return [treebank for treebank in rest if treebank.sentences]


def text_keys(treebanks: Sequence[Treebank]) -> set[bytes]:
    return {text_key(sentence) for treebank in treebanks for sentence in treebank.sentences}


def _hold_out(train: list[Treebank]) -> tuple[list[Treebank], Treebank]:
    """Take ten stretches of sentences from across the trees, if any, a tenth at the most."""
    parsed = with_trees(train) or train
    sentences: list[Sentence] = [sentence for treebank in parsed for sentence in treebank.sentences]
    share = max(_HELD_OUT_SHARE, len(sentences) // _MOST_HELD_OUT)
    stretches = assign_folds(sentences, min(10 * share, len(text_keys(parsed))))
    dev = parsed[0].having([s for s, number in zip(sentences, stretches) if number % share == 0])
    return without(train, text_keys([dev])), dev


def read_corpus(
    train: Sequence[Path],
    dev: Path | None,
    pretrain: Sequence[Path],
    raw: Sequence[Path],
    folds: int,
    *,
    needs_dev: bool,
    needs_trees: bool = True,
) -> Corpus:
    """A folder among `train` or `pretrain` is searched for files named as in a UD repository."""

    def files(path: Path) -> list[Path]:
        if not path.is_dir():
            return [path]
        if found := _folder_files(path, "train"):
            return found
        raise RerankError(f"{path}: the folder has no file named like *-train.conllu")

    folders = [path for path in train if path.is_dir()]
    own = [read_treebank(file) for path in train for file in files(path)]
    names = ", ".join(map(str, train))
    if not with_trees(own) and needs_trees:
        raise RerankError(f"{names}: no trees to learn from")
    dev_files = [dev] if dev else [file for path in folders for file in _folder_files(path, "dev")]
    devs = list(map(read_gold if with_trees(own) else read_treebank, dev_files))
    foreign = [
        read_treebank(file, source)
        for source, path in enumerate(pretrain, 1)
        for file in files(path)
    ]
    if not any("upos" in treebank.columns for treebank in own):
        raise RerankError(f"{names}: no UPOS tags to learn from")
    if len(label_set([*own, *foreign])) >= MAX_CLASSES:
        raise RerankError(f"{names}: more relations than the limit of {MAX_CLASSES - 1}")
    check_tag_count([*own, *foreign])
    seen = text_keys([*own, *devs])
    foreign = without(foreign, seen)
    licences = dict.fromkeys(
        _folder_licence(p) if p.is_dir() else None for p in (*train, *pretrain, *raw)
    )
    licence = None if None in licences else "; ".join(map(str, licences))
    corpus = assemble(own, devs, foreign, names, folds, needs_dev, ("train", "dev"))
    return with_raw(corpus._replace(licence=licence), raw)


def read_raw(
    paths: Sequence[Path],
) -> tuple[list[list[str]], list[Iterator[str]], list[dict[str, Any]]]:
    """The first lines of each file, its other lines, and what the manifest says about it."""
    described = [{"role": "raw", "file": path.name, "lines": 0, "words": 0} for path in paths]
    streams = list(map(_read_raw, paths, described))
    return [list(islice(stream, MAX_RAW_LINES)) for stream in streams], streams, described


def with_raw(corpus: Corpus, paths: Sequence[Path]) -> Corpus:
    texts, streams, described = read_raw(paths)
    return corpus._replace(raw=texts, further_raw=streams, files=corpus.files + described)


def describe_file(role: str, treebank: Treebank) -> dict[str, Any]:
    counts = {"sentences": len(treebank.sentences), "words": treebank.size}
    return {"role": role, "file": Path(treebank.name).name, **counts}


def assemble(
    own: list[Treebank],
    devs: list[Treebank],
    foreign: list[Treebank],
    names: str,
    folds: int,
    needs_dev: bool,
    kinds: tuple[str, str],
) -> Corpus:
    """Hold out dev data if it is needed and not given. `kinds` name the two roles."""
    held_out = [sentence for treebank in devs for sentence in treebank.sentences]
    if needs_dev and not devs:
        own, taken = _hold_out(own)
        held_out = taken.sentences
    if (distinct := len(text_keys(with_trees(own) or own))) < folds:
        raise RerankError(
            f"{names}: {distinct} distinct training sentences are too few for {folds} folds"
        )
    development = Treebank(
        devs[0].name if devs else "held out", held_out, annotated_columns(held_out)
    )
    roles = zip((*kinds, "pretrain"), (own, devs or [development], foreign))
    described = [describe_file(role, t) for role, treebanks in roles for t in treebanks]
    return Corpus(own, development, foreign, [], described, None)

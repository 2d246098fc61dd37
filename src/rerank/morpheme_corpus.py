"""Reading and checking segmented words for training."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rerank.errors import RerankError
from rerank.treebanks.files import read_lines
from rerank.treebanks.morphemes import MAX_LETTERS, Analysis, numbered_analyses

MAX_CLASSES = 60


class MorphemeCorpus(NamedTuple):
    """In lower case. Without a dev file, `dev` is empty."""

    train: list[Analysis]
    dev: list[Analysis]
    files: list[dict[str, Any]]


def _read(path: Path, like: Sequence[Analysis]) -> list[Analysis]:
    analyses: list[Analysis] = []
    for place, given in numbered_analyses(read_lines(path), str(path)):
        analysis = given.tidy()
        if max(len(analysis.word), len(analysis.morphs)) > MAX_LETTERS:
            raise RerankError(
                f"{place}: the word is longer than the limit of {MAX_LETTERS} letters"
            )
        if like and bool(like[0].morphs[0].kind) != bool(analysis.morphs[0].kind):
            raise RerankError(f"{place}: the notation is not that of the first file")
        if any(kind and "/" in text and "/" not in analysis.word for text, kind in analysis.morphs):
            raise RerankError(f"{place}: a morph has no class")
        analyses.append(analysis)
    if not analyses:
        raise RerankError(f"{path}: has no words")
    return analyses


def read_morpheme_corpus(paths: Sequence[Path], dev: Path | None) -> MorphemeCorpus:
    corpus, names = MorphemeCorpus([], [], []), ", ".join(map(str, paths))
    parts = [(path, "morphemes", corpus.train) for path in paths]
    for path, role, analyses in parts + ([(dev, "dev morphemes", corpus.dev)] if dev else []):
        analyses += (own := _read(path, corpus.train))
        corpus.files.append({"role": role, "file": path.name, "words": len(own)})
    if len({kind for analysis in corpus.train for _, kind in analysis.morphs}) > MAX_CLASSES:
        raise RerankError(f"{names}: more classes of morphs than the limit of {MAX_CLASSES}")
    if not any(1 < len(analysis.morphs) <= len(analysis.word) for analysis in corpus.train):
        raise RerankError(f"{names}: no word has two morphs; write un @@do or un:PREF/do:ROOT")
    if len({analysis.word for analysis in corpus.train}) < 2:
        raise RerankError(f"{names}: one word is too few to learn from")
    return corpus._replace(train=list(dict.fromkeys(corpus.train)))

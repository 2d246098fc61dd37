"""Distillation: a teacher model annotates plain text, and updates the pretraining files."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, zip_longest
from typing import NamedTuple

from rerank.corpus import Corpus, describe_file, text_keys, without
from rerank.features.parameters import Parameters
from rerank.model import Model
from rerank.stages import Job, Stages, load
from rerank.taggers.atoms import is_terminal
from rerank.treebanks.conllu import format_conllu, parse_conllu
from rerank.treebanks.sentence import BLANK, Sentence, Treebank, annotated_columns, batches, runs

TAUGHT = "(plain text)"
"""The name of the treebank that the teacher makes."""
_CHUNK = 25_000
_SHORTEST, _LONGEST = 3, 70


class Teacher(NamedTuple):
    """As an argument of a job, whose result must not outlive the model."""

    folder: str
    manifest: str
    words: int
    """How much plain text it annotates."""


def hire(model: Model, words: int) -> Teacher:
    """Also tries the model, so that a missing encoder shows before any work is done."""
    if model.phrase_model:
        model.require_dependencies()
    model.tag("a", preset=model.manifest["preset"])
    return Teacher(str(model.folder), json.dumps(model.manifest), words)


@lru_cache(maxsize=1)
def _model(teacher: Teacher) -> Model:
    model = Model(teacher.folder, manifest=json.loads(teacher.manifest))
    model.describer.rough = True
    return model


def annotate(teacher: Teacher, given: str | Treebank) -> Parameters:
    model = _model(teacher)
    if isinstance(given, str):
        sentences = [s for s in model.read_text(given) if _SHORTEST <= len(s) <= _LONGEST]
    else:
        sentences = given.sentences
    parsed = model.annotate(
        sentences, trees=model.has_dependencies, preset=model.manifest["preset"]
    )
    return Parameters({"conllu": "".join(map(format_conllu, parsed))}, {})


def _texts(raw: Sequence[list[str]], words: int) -> Iterator[str]:
    """From the starts of the files by turns. A line that ends like a sentence ends a paragraph."""

    def chunks(lines: list[str]) -> Iterator[list[str]]:
        ended = (line + ("\n\n" if any(map(is_terminal, line[-2:])) else "\n") for line in lines)
        return runs(ended, lambda line: line.count(" ") + 1, _CHUNK)

    for chunk in filter(None, chain(*zip_longest(*map(chunks, raw)))):
        taken = []
        for line in chunk:
            if words > 0:
                taken.append(line)
                words -= line.count(" ") + 1
        if not taken:
            return
        yield "".join(taken)


def modernise(given: Sentence, taught: Sentence) -> Sentence:
    """The teacher's annotation, but the given tree where the two attach a word differently."""
    words, has_tree = [], all(word.head is not None for word in given.words)
    for old, new in zip(given.words, taught.words):
        arc = old if has_tree and old.head != new.head else new
        lemma = old.lemma if new.lemma == BLANK else new.lemma
        words.append(replace(new, lemma=lemma, head=arc.head, deprel=arc.deprel))
    return replace(given, words=words)


def pretraining_words(corpus: Corpus, teacher: Teacher) -> int:
    """Roughly how many `teach` will add."""
    return min(teacher.words, sum(line.count(" ") + 1 for line in chain(*corpus.raw)))


def teach(stages: Stages, corpus: Corpus, teacher: Teacher) -> Corpus:
    """The teacher's text becomes one more source of pretraining."""
    chunks = [t.having(own) for t in corpus.pretrain for own in batches(t.sentences, _CHUNK)]
    given: list[str | Treebank] = [*chunks, *_texts(corpus.raw, teacher.words)]
    paths = stages.run(
        "teacher", [Job(annotate, (teacher, own)) for own in given], _model(teacher).files
    )
    _model.cache_clear()
    lines = (line for path in paths for line in load(path).settings["conllu"].split("\n"))
    taught = parse_conllu(lines, "teacher")

    def treebank(name: str, sentences: list[Sentence], source: int) -> Treebank:
        return Treebank(name, sentences, annotated_columns(sentences), source)

    pretrain = [
        treebank(t.name, list(map(modernise, t.sentences, taught)), t.source)
        for t in corpus.pretrain
    ]
    text = treebank(TAUGHT, list(taught), 1 + max((t.source for t in pretrain), default=0))
    new = without([text], text_keys([*corpus.train, corpus.dev]))
    files = corpus.files + [describe_file("taught", treebank) for treebank in new]
    return corpus._replace(pretrain=pretrain + new, files=files)

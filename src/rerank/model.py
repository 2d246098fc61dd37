"""A trained model, and the pipeline from text to reranked trees."""

import io
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from rerank import merging, storage
from rerank.errors import RerankError, check_choice
from rerank.features.parameters import Parameters
from rerank.features.templates import HASH
from rerank.inputs import FORMATS, implied_format, read_sentences
from rerank.kernels import Array
from rerank.parsers.dependency.interface import Chart, Parser
from rerank.parsers.dependency.registry import PARSERS, PRESETS
from rerank.reranker import Reranker
from rerank.taggers.lemmatizer import Lemmatizer
from rerank.taggers.segmenter import Segmenter
from rerank.taggers.splitter import Splitter
from rerank.taggers.tagger import Tagger
from rerank.taggers.tokenizer import Tokenizer
from rerank.treebanks.files import check_text, display_name, read_lines
from rerank.treebanks.outputs import Document
from rerank.treebanks.sentence import BLANK, Alternative, Sentence, Tag, batches, words_of
from rerank.treebanks.trees import Candidates

MAX_NBEST = 50
_SPARE = 5


def alternatives(
    candidates: Candidates, scores: Array, count: int, parsers: list[str], labels: Array
) -> list[Alternative]:
    probabilities = np.exp(scores - scores.max())
    probabilities /= probabilities.sum()
    order = np.argsort(-scores, kind="stable")[:count]
    return [
        Alternative(
            rank,
            float(probabilities[tree]),
            candidates.heads[tree, 1:].tolist(),
            labels[candidates.labels[tree, 1:]].tolist(),
            dict(zip(parsers, candidates.scores[tree].sum(1).tolist())),
        )
        for rank, tree in enumerate(order[np.isfinite(scores[order])], 1)
    ]


def _adopt_tags(sentence: Sentence, given: Sentence) -> None:
    """Show the parsers the given tags, and predicted ones in columns that the sentence lacks."""
    has = [any(word.tag[column] != BLANK for word in given.words) for column in range(3)]
    for word, own in zip(sentence.words, given.words):
        if own.upos != BLANK:
            tag = Tag(*(a if known else b for a, b, known in zip(own.tag, word.tag, has)))
            word.upos, word.xpos, word.feats = tag
            word.tags = ((tag, 1.0),)


class Model:
    """A model folder. Each component is read when it is first needed."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).absolute()
        self.manifest = storage.read_manifest(Path(folder))
        if self.manifest["hash"] != HASH:
            raise RerankError(f"{folder}: the model's hash function is unknown; upgrade rerank")
        self.language: str = self.manifest["language"]
        self.labels: list[str] = self.manifest["labels"]
        self._parsers: dict[str, Parser] = {}
        self._rerankers: dict[str, Reranker] = {}

    def __repr__(self) -> str:
        return f"Model({str(self.folder)!r})"

    def _read(self, component: str) -> Parameters:
        return storage.read_component(self.folder, self.manifest, component)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(Segmenter(self._read("segmenter")), Splitter(self._read("splitter")))

    @cached_property
    def _taggers(self) -> tuple[Tagger, Lemmatizer]:
        return Tagger(self._read("tagger")), Lemmatizer(self._read("lemmatizer"))

    def reranker(self, preset: str | None = None) -> Reranker:
        """By default, that of the preset at which the model was trained."""
        preset = check_choice("preset", preset or self.manifest["preset"], PRESETS)
        if f"reranker_{preset}" not in self.manifest["components"]:
            trained = self.manifest["preset"]
            raise RerankError(
                f"{self.folder}: trained with --preset {trained}, so it lacks {preset}"
            )
        if preset not in self._rerankers:
            self._rerankers[preset] = Reranker(self._read(f"reranker_{preset}"))
        return self._rerankers[preset]

    def charts(self, tagged: Sequence[Sentence], reranker: Reranker) -> list[Chart]:
        for name in reranker.parsers:
            if name not in self._parsers:
                self._parsers[name] = PARSERS[name](self._read(name))
        return [self._parsers[name].chart(tagged) for name in reranker.parsers]

    def tagged(self, given: Sequence[Sentence], keep_tags: bool = False) -> list[Sentence]:
        """Copies of the sentences, with tags and lemmas and no other annotation."""
        tagger, lemmatizer = self._taggers
        sentences = [sentence.bare() for sentence in given]
        for sentence, own in zip(sentences, given):
            tagger.tag(sentence)
            if keep_tags:
                _adopt_tags(sentence, own)
        lemmatizer.lemmatize(words_of(sentences))
        if keep_tags:
            for word, own_word in zip(words_of(sentences), words_of(given)):
                word.lemma = word.lemma if own_word.lemma == BLANK else own_word.lemma
        return sentences

    def _add_trees(self, sentences: list[Sentence], reranker: Reranker, nbest: int) -> None:
        charts = self.charts(sentences, reranker)
        lists = merging.merge(charts, reranker.list_size)
        sizes = [len(candidates.heads) for candidates in lists]
        if nbest > reranker.list_size:
            lists = list(map(merging.extend, lists, merging.merge(charts, nbest + _SPARE)))
        labels = np.array(self.labels, object)
        for sentence, candidates, scores, size in zip(
            sentences, lists, reranker.scores(sentences, lists), sizes
        ):
            # Asking for more trees must not change the best one.
            scores[scores > scores[:size].max()] = -np.inf
            sentence.nbest = alternatives(candidates, scores, nbest, reranker.parsers, labels)
            best = sentence.nbest[0]
            for word, head, deprel in zip(sentence.words, best.heads, best.deprels):
                word.head, word.deprel = head, deprel

    def annotate(
        self,
        sentences: Iterable[Sentence],
        *,
        trees: bool = True,
        preset: str | None = None,
        nbest: int = 1,
        keep_tags: bool = False,
    ) -> Iterator[Sentence]:
        """Annotated copies of tokenized sentences, each with an id and a text. It is lazy."""
        if not 1 <= nbest <= MAX_NBEST:
            raise RerankError(f"nbest must be from 1 to {MAX_NBEST}, not {nbest}")
        reranker = self.reranker(preset) if trees else None
        number = 0
        for given in batches(sentences):
            batch = self.tagged(given, keep_tags)
            if reranker:
                self._add_trees(batch, reranker, nbest)
            for sentence, own in zip(batch, given):
                number += 1
                for key, value in (("sent_id", number), ("text", sentence.text)):
                    if sentence.comment(key) is None:
                        sentence.comments.append(f"# {key} = {value}")
                for word, own_word in zip(sentence.words, own.words if keep_tags else ()):
                    if own_word.upos != BLANK:
                        word.upos, word.xpos, word.feats = own_word.tag
                        word.tags = ((word.tag, 1.0),)
                yield sentence

    def read(
        self, paths: Iterable[str | Path], source: str | None = None, *, needs_tags: bool = False
    ) -> Iterator[Sentence]:
        """The tokenized sentences of files; `-` is standard input."""
        for path in paths:
            name = display_name(path)
            yield from self._sentences(
                read_lines(path), name, source or implied_format(name), needs_tags
            )

    def _sentences(
        self, lines: Iterable[str], name: str, source: str, needs_tags: bool
    ) -> Iterator[Sentence]:
        if check_choice("source", source, FORMATS) != "conllu" and needs_tags:
            raise RerankError(
                f"{name}: only CoNLL-U has tags to keep, and this is read as {source}"
            )
        return read_sentences(lines, name, source, lambda: self._tokenizer)

    def _read_string(self, text: str, source: str, needs_tags: bool = False) -> Iterator[Sentence]:
        lines = enumerate(io.StringIO(text, newline=""), 1)
        return self._sentences(
            (check_text(line, "<text>", n) for n, line in lines), "<text>", source, needs_tags
        )

    def parse(
        self,
        text: str,
        *,
        source: str = "text",
        preset: str | None = None,
        nbest: int = 1,
        keep_tags: bool = False,
    ) -> Document:
        """Tokenize, tag and parse. `source` is text, lines, tokens or conllu."""
        sentences = self._read_string(text, source, keep_tags)
        return Document(self.annotate(sentences, preset=preset, nbest=nbest, keep_tags=keep_tags))

    def tag(self, text: str, *, source: str = "text") -> Document:
        """Tokenize, tag and lemmatize."""
        return Document(self.annotate(self._read_string(text, source), trees=False))

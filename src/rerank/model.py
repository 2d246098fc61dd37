"""A trained model, and the pipeline from text to reranked trees."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from rerank import merging, storage
from rerank.correction import Corrector
from rerank.errors import RerankError, check_choice
from rerank.features.parameters import Parameters
from rerank.features.sources.describer import Describer
from rerank.features.templates import HASH
from rerank.inputs import FORMATS, implied_format, read_sentences
from rerank.kernels import Array
from rerank.parsers.dependency.interface import Chart, Parser
from rerank.parsers.dependency.registry import PARSERS, PRESETS, served_presets
from rerank.phrase_model import PREFIX, PhraseModel
from rerank.reranker import Reranker, ranked
from rerank.taggers.lemmatizer import Lemmatizer
from rerank.taggers.segmenter import Segmenter
from rerank.taggers.splitter import Splitter
from rerank.taggers.tagger import Taggers
from rerank.taggers.tokenizer import Tokenizer
from rerank.treebanks.files import check_text, display_name, read_lines
from rerank.treebanks.outputs import Document
from rerank.treebanks.phrase_tree import PhraseTree, unescape
from rerank.treebanks.projection import derived_tree
from rerank.treebanks.sentence import BLANK, Alternative, Sentence, batches, words_of
from rerank.treebanks.trees import Candidates

MAX_NBEST = 50
_SPARE = 5


def alternatives(
    candidates: Candidates, scores: Array, count: int, parsers: list[str], labels: Array
) -> list[Alternative]:
    return [
        Alternative(
            rank,
            probability,
            candidates.heads[tree, 1:].tolist(),
            labels[candidates.labels[tree, 1:]].tolist(),
            dict(zip(parsers, candidates.scores[tree].sum(1).tolist())),
        )
        for rank, tree, probability in ranked(scores, count)
    ]


def _derived_trees(sentence: Sentence) -> list[PhraseTree]:
    """Of dependency trees that lifting makes alike, the first stands for all."""
    trees: dict[str, PhraseTree] = {}
    for own in sentence.nbest:
        tree = derived_tree(sentence.words, own.heads, own.deprels)
        tree.rank, tree.probability, tree.scores = len(trees) + 1, own.probability, own.scores
        trees.setdefault(str(tree), tree)
    return list(trees.values())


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
        self._tokenizers: dict[str, Tokenizer] = {}
        self._correctors: dict[str, Corrector] = {}
        components = self.manifest["components"]
        self.describer = Describer(components, self._read)
        self._taggers = Taggers(self._read, self.manifest["taggers"])
        self.has_dependencies = "reranker_fast" in components
        self.phrase_model = None
        """The half that was trained on a phrase-structure treebank, if one was."""
        if f"{PREFIX}grammars" in components:
            self.phrase_model = PhraseModel(
                lambda name: self._read(PREFIX + name), self.manifest["phrase_taggers"]
            )

    def __repr__(self) -> str:
        return f"Model({str(self.folder)!r})"

    def _read(self, component: str) -> Parameters:
        return storage.read_component(self.folder, self.manifest, component)

    def _half(self, phrases: bool) -> PhraseModel | None:
        """The phrase model if it is asked for or is all there is; else the work is dependencies."""
        return self.phrase_model if phrases or not self.has_dependencies else None

    def _tokenizer(self, prefix: str) -> Tokenizer:
        if prefix not in self._tokenizers:
            segmenter, splitter = self._read(f"{prefix}segmenter"), self._read(f"{prefix}splitter")
            self._tokenizers[prefix] = Tokenizer(Segmenter(segmenter), Splitter(splitter))
        return self._tokenizers[prefix]

    @cached_property
    def _lemmatizer(self) -> Lemmatizer:
        return Lemmatizer(self._read("lemmatizer"), self.describer.dictionary)

    def preset(self, preset: str | None) -> str:
        """By default `balanced`, if the model has it."""
        trained = self.manifest["preset"]
        served = served_presets(check_choice("preset", trained, PRESETS))
        preset = check_choice("preset", preset or served[:2][-1], PRESETS)
        if preset in served:
            return preset
        if self.has_dependencies or not self.phrase_model or trained == "fast":
            raise RerankError(
                f"{self.folder}: trained with --preset {trained}, so it lacks {preset}"
            )
        return trained  # for phrase structure, the two larger presets differ only in taggers

    def require_dependencies(self) -> None:
        if self.phrase_model and not self.has_dependencies:
            raise RerankError(f"{self.folder}: trained on --trees alone, so it has no dependencies")
        if not self.has_dependencies:
            raise RerankError(f"{self.folder}: trained without trees, so it only tags")

    def reranker(self, preset: str | None = None) -> Reranker:
        self.require_dependencies()
        preset = self.preset(preset)
        if preset not in self._rerankers:
            self._rerankers[preset] = Reranker(self._read(f"reranker_{preset}"))
        return self._rerankers[preset]

    def charts(self, tagged: Sequence[Sentence], reranker: Reranker) -> list[Chart]:
        for name in reranker.parsers:
            if name not in self._parsers:
                self._parsers[name] = PARSERS[name](self._read(name))
        return [self._parsers[name].chart(tagged) for name in reranker.parsers]

    def described(self, given: Sequence[Sentence]) -> list[Sentence]:
        """Shallow copies, with what the model's sources say about their words."""
        sentences = [replace(sentence) for sentence in given]
        self.describer.describe(sentences)
        return sentences

    def tagged(
        self, given: Sequence[Sentence], preset: str | None, keep_tags: bool = False
    ) -> list[Sentence]:
        """Copies of described sentences, with tags and lemmas and no other annotation."""
        sentences = [sentence.bare() for sentence in given]
        self._taggers.tag(sentences, self.preset(preset), given if keep_tags else ())
        self._lemmatizer.lemmatize(words_of(sentences))
        if keep_tags:
            for word, own_word in zip(words_of(sentences), words_of(given)):
                word.lemma = word.lemma if own_word.lemma == BLANK else own_word.lemma
        return sentences

    def rank(
        self, tagged: Sequence[Sentence], lists: Sequence[Candidates], reranker: Reranker
    ) -> list[Array]:
        """The reranker's scores. It may want to see the sentences' real phrase structure."""
        if reranker.settings.get("real_paths") and self.phrase_model:
            trees = self.phrase_model.product_trees(tagged)
            tagged = [replace(sentence, trees=[tree]) for sentence, tree in zip(tagged, trees)]
        return reranker.scores(tagged, lists)

    def _add_trees(self, sentences: list[Sentence], reranker: Reranker, nbest: int) -> None:
        charts = self.charts(sentences, reranker)
        lists = merging.merge(charts, reranker.list_size)
        sizes = [len(candidates.heads) for candidates in lists]
        if nbest > reranker.list_size:
            lists = list(map(merging.extend, lists, merging.merge(charts, nbest + _SPARE)))
        labels = np.array(self.labels, object)
        for sentence, candidates, scores, size in zip(
            sentences, lists, self.rank(sentences, lists, reranker), sizes
        ):
            # Asking for more trees must not change the best one.
            scores[scores > scores[:size].max()] = -np.inf
            sentence.nbest = alternatives(candidates, scores, nbest, reranker.parsers, labels)
            best = sentence.nbest[0]
            for word, head, deprel in zip(sentence.words, best.heads, best.deprels):
                word.head, word.deprel = head, deprel

    def _correct_tags(self, parsed: list[Sentence], preset: str, keep_tags: bool) -> None:
        name = f"corrector_{preset}"
        if name in self.manifest["components"] and not keep_tags:
            if name not in self._correctors:
                self._correctors[name] = Corrector(self._read(name))
            self._lemmatizer.lemmatize(self._correctors[name].correct(parsed))

    def _with_dependencies(
        self,
        given: list[Sentence],
        preset: str,
        nbest: int,
        keep_tags: bool,
        phrases: bool,
    ) -> list[Sentence]:
        """An `nbest` of 0 only tags."""
        batch = self.tagged(given, preset, keep_tags)
        if nbest:
            self._add_trees(batch, self.reranker(preset), nbest)
            self._correct_tags(batch, preset, keep_tags)
        for sentence, own in zip(batch, given):
            for word, own_word in zip(sentence.words, own.words if keep_tags else ()):
                if own_word.upos != BLANK:
                    word.upos, word.xpos, word.feats = own_word.tag
                    word.tags = ((word.tag, 1.0),)
            if phrases:
                sentence.trees = _derived_trees(sentence)
        return batch

    def annotate(
        self,
        sentences: Iterable[Sentence],
        *,
        trees: bool = True,
        preset: str | None = None,
        nbest: int = 1,
        keep_tags: bool = False,
        phrases: bool = False,
    ) -> Iterator[Sentence]:
        """Annotated copies of tokenized sentences, each with an id and a text. It is lazy."""
        if not 1 <= nbest <= MAX_NBEST:
            raise RerankError(f"nbest must be from 1 to {MAX_NBEST}, not {nbest}")
        half, preset = self._half(phrases), self.preset(preset)
        if trees and not half:
            self.require_dependencies()
        number = 0
        for given in map(self.described, batches(sentences)):
            if half:
                batch = half.parse(given, preset, nbest * trees, keep_tags)
            else:
                batch = self._with_dependencies(given, preset, nbest * trees, keep_tags, phrases)
            for sentence in batch:
                number, sentence.description = number + 1, {}
                for key, value in (("sent_id", number), ("text", sentence.text)):
                    if sentence.comment(key) is None:
                        sentence.comments.append(f"# {key} = {value}")
                yield sentence

    def read(
        self,
        paths: Iterable[str | Path],
        source: str | None = None,
        *,
        needs_tags: bool = False,
        phrases: bool = False,
    ) -> Iterator[Sentence]:
        """The tokenized sentences of files; `-` is standard input."""
        for path in paths:
            name = display_name(path)
            own = source or implied_format(name)
            yield from self._sentences(read_lines(path), name, own, needs_tags, phrases)

    def _sentences(
        self, lines: Iterable[str], name: str, source: str, needs_tags: bool, phrases: bool
    ) -> Iterator[Sentence]:
        half = self._half(phrases)
        tagged, kind = ("ptb", "a tree in brackets") if half else ("conllu", "CoNLL-U")
        if check_choice("source", source, FORMATS) != tagged and needs_tags:
            raise RerankError(f"{name}: only {kind} has tags to keep, and this is read as {source}")
        prefix = PREFIX if half else ""
        for sentence in read_sentences(lines, name, source, lambda: self._tokenizer(prefix)):
            for word in sentence.words if source == "ptb" and not half else ():
                word.form = unescape(word.form)
            yield sentence

    def read_text(
        self, text: str, source: str = "text", *, needs_tags: bool = False, phrases: bool = False
    ) -> Iterator[Sentence]:
        """Like `read`, for a string."""
        numbered = enumerate(io.StringIO(text, newline=""), 1)
        lines = (check_text(line, "<text>", number) for number, line in numbered)
        return self._sentences(lines, "<text>", source, needs_tags, phrases)

    def parse(
        self,
        text: str,
        *,
        source: str = "text",
        preset: str | None = None,
        nbest: int = 1,
        keep_tags: bool = False,
        phrases: bool = False,
    ) -> Document:
        """Tokenize, tag and parse. `source` is text, lines, tokens, conllu or ptb.

        With `phrases`, or if the model has no dependencies, each sentence gets `trees`.
        """
        sentences = self.read_text(text, source, needs_tags=keep_tags, phrases=phrases)
        return Document(
            self.annotate(
                sentences, preset=preset, nbest=nbest, keep_tags=keep_tags, phrases=phrases
            )
        )

    def tag(self, text: str, *, source: str = "text", preset: str | None = None) -> Document:
        """Tokenize, tag and lemmatize."""
        return Document(self.annotate(self.read_text(text, source), trees=False, preset=preset))

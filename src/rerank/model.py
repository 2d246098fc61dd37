"""A trained model, and the pipeline from text to reranked trees."""

import io
import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any
from unicodedata import normalize

from rerank import plugins, storage
from rerank.dependency_model import DependencyModel, Request, derived_trees
from rerank.devices import CPU, check_device, one_thread
from rerank.errors import RerankError, check_choice
from rerank.features.parameters import Parameters
from rerank.features.templates import HASH
from rerank.inputs import FORMATS, implied_format, read_sentences
from rerank.parsers.dependency.registry import PRESETS, served_presets
from rerank.phrase_model import PREFIX, PhraseModel, as_tagged
from rerank.streaming import Stream, with_identity
from rerank.taggers.chunker import Chunker
from rerank.taggers.morphemes.analyser import ANALYSER
from rerank.taggers.morphemes.vectors import AnalysingDescriber
from rerank.taggers.segmenter import Segmenter
from rerank.taggers.splitter import Splitter
from rerank.taggers.tagger import TAGGERS
from rerank.taggers.tokenizer import Tokenizer
from rerank.treebanks.files import display_name, read_lines, text_lines
from rerank.treebanks.morphemes import Analysis, with_morphs
from rerank.treebanks.outputs import Document
from rerank.treebanks.phrase_tree import unescape
from rerank.treebanks.sentence import Sentence, words_of
from rerank.workers import Workers

MAX_NBEST = 50
_PIECE = 2**16


def _longest(source: str) -> int:
    """Running text is read in pieces: a corpus may be one line."""
    return _PIECE if source == "text" else -1


def check_nbest(nbest: int) -> int:
    if not 1 <= nbest <= MAX_NBEST:
        raise RerankError(f"nbest must be from 1 to {MAX_NBEST}, not {nbest}")
    return nbest


class Model:
    """A model folder. Each component is read when it is first needed."""

    def __init__(
        self, folder: str | Path, device: str = CPU, manifest: storage.Manifest | None = None
    ) -> None:
        """The `manifest` is the folder's, if that has been read."""
        manifest, folder = manifest or storage.read_manifest(Path(folder)), Path(folder).absolute()
        if manifest["hash"] != HASH:
            raise RerankError(f"{folder}: the model's hash function is unknown; upgrade rerank")
        taggers = [*manifest["taggers"].values(), *manifest["phrase_taggers"].values()]
        if manifest["preset"] not in PRESETS or not all(t and {*t} <= {*TAGGERS} for t in taggers):
            raise RerankError(
                f"{folder}: the model's preset or taggers are unknown; upgrade rerank"
            )
        self.device = check_device(device)
        self.folder, self.manifest, components = folder, manifest, manifest["components"]
        self.language: str = manifest["language"]
        self.labels: list[str] = manifest["labels"]
        self._tokenizers: dict[str, Tokenizer] = {}
        self.describer = AnalysingDescriber(components, self.component)
        self.phrase_model = None
        """The half that was trained on a phrase-structure treebank, if one was."""
        if f"{PREFIX}grammars" in components:
            self.phrase_model = PhraseModel(
                lambda name: self.component(PREFIX + name), manifest["phrase_taggers"]
            )
        self.dependency_model = DependencyModel(
            self.component, manifest, self.describer, self.phrase_model
        )
        self.has_dependencies = "reranker_fast" in components
        self.has_parser = self.has_dependencies or bool(self.phrase_model)
        self.has_tagger = "lemmatizer" in components or self.has_parser
        self.has_chunks = bool({"chunker", f"{PREFIX}chunker"} & set(components))
        self.has_morphemes = ANALYSER in components

    def __repr__(self) -> str:
        return f"Model({str(self.folder)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process reads the components for itself, and once."""
        return _reopened, (self.folder, self.device, json.dumps(self.manifest))

    def files(self) -> dict[str, bytes]:
        return storage.read_files(self.folder, self.manifest)

    def component(self, name: str) -> Parameters:
        parameters = storage.read_component(self.folder, self.manifest, name)
        if name.startswith("reranker_") and parameters.settings.get("labels") != self.labels:
            raise RerankError(f"{self.folder}: damaged manifest: its labels are not the parsers'")
        parameters.settings.pop("device", None)
        if self.device != CPU:
            parameters.settings["device"] = self.device
        return parameters

    def _half(self, phrases: bool) -> PhraseModel | None:
        """The phrase model if it is asked for or is all there is; else the work is dependencies."""
        return self.phrase_model if phrases or not self.has_dependencies else None

    def _tokenizer(self, prefix: str) -> Tokenizer:
        if prefix not in self._tokenizers:
            segmenter, splitter = (self.component(prefix + n) for n in ("segmenter", "splitter"))
            self._tokenizers[prefix] = Tokenizer(Segmenter(segmenter), Splitter(splitter))
        return self._tokenizers[prefix]

    @cached_property
    def _chunker(self) -> Chunker:
        return Chunker(self.component(PREFIX * bool(self.phrase_model) + "chunker"))

    def preset(self, preset: str | None) -> str:
        """By default `balanced`, if the model has it."""
        served = served_presets(trained := self.manifest["preset"])
        preset = check_choice("preset", preset or served[:2][-1], PRESETS)
        if preset in served:
            return preset
        if self.has_dependencies or not self.phrase_model or trained == "fast":
            raise RerankError(
                f"{self.folder}: trained with --preset {trained}, so it lacks {preset}"
            )
        return trained  # for phrase structure, the two larger presets differ only in taggers

    def _require(self, has: bool, lack: str) -> None:
        if not has:
            raise RerankError(f"{self.folder}: {lack}")

    def _require_tagger(self) -> None:
        self._require(self.has_tagger, "trained without --train or --trees, so it cannot tag")

    def require_dependencies(self) -> None:
        self._require_tagger()
        self._require(self.has_parser, "trained without trees, so it only tags")
        self._require(self.has_dependencies, "trained on --trees alone, so it has no dependencies")

    def require_words(self) -> None:
        has = "lemmatizer" in self.manifest["components"]
        self._require(has, "trained without --train, so it has no tags of CoNLL-U")

    def has_confidence(self, preset: str | None) -> bool:
        return f"confidence_{self.preset(preset)}" in self.manifest["components"]

    def require_confidence(self, preset: str | None) -> None:
        self.require_dependencies()
        lack = "has no calibrated confidence; train it again with this rerank"
        self._require(self.has_confidence(preset), lack)

    def require_morphemes(self) -> None:
        self._require(self.has_morphemes, "trained without --morphemes, so it cannot segment")

    def described(self, given: Sequence[Sentence]) -> list[Sentence]:
        """Shallow copies, with what the model's sources say about their words."""
        sentences = [replace(sentence) for sentence in given]
        self.describer.describe(sentences)
        return sentences

    def _add_morphs(self, sentences: Sequence[Sentence]) -> None:
        words = [word for word in words_of(sentences) if any(map(str.isalpha, word.form))]
        for word, analysis in zip(words, self.segment([(own.form, own.upos) for own in words])):
            word.misc = with_morphs(word.misc, analysis)

    def annotate(
        self,
        sentences: Iterable[Sentence],
        *,
        trees: bool = True,
        preset: str | None = None,
        nbest: int = 1,
        keep_tags: bool = False,
        phrases: bool = False,
        chunks: bool = False,
        morphemes: bool = False,
        keep_arcs: bool = False,
        confidence: bool = False,
        jobs: int = 1,
        scheduler: str | None = None,
    ) -> Stream:
        """Annotated copies of tokenized sentences, each with an id and a text. It is lazy."""
        self._require_tagger()
        half, preset = self._half(phrases or chunks), self.preset(preset)
        request = Request(preset, check_nbest(nbest) * trees, keep_tags, keep_arcs, confidence)
        if (trees and not half) or keep_arcs or confidence:
            self.require_dependencies()
        if (keep_arcs or confidence) and (half or not trees):
            raise RerankError("confidence and kept arcs go with dependency trees")
        if confidence:
            self.require_confidence(preset)
        if chunks:
            self._require(self.has_parser, "trained without trees, so it has no chunks")
            self._require(self.has_chunks, "has no chunker; train it again with this rerank")
        if morphemes:
            self.require_morphemes()
        workers = Workers(jobs, scheduler, registry=plugins.REGISTRY).checked()
        annotator = partial(self._annotated, request, phrases, chunks, morphemes)
        return Stream(sentences, annotator, workers, self.files)

    def _annotated(
        self, request: Request, phrases: bool, chunks: bool, morphemes: bool, given: list[Sentence]
    ) -> list[Sentence]:
        half, given = self._half(phrases or chunks), self.described(given)
        with one_thread():
            if half:
                batch = half.parse(given, request.preset, request.nbest, request.keep_tags)
            else:
                batch = self.dependency_model.parse(given, request)
            if chunks:
                tagged = list(map(as_tagged, batch)) if half else batch
                for sentence, own in zip(batch, self._chunker.chunks(tagged)):
                    sentence.chunks = own
            if morphemes:
                self._add_morphs(batch)
        for sentence in batch if phrases and not half else ():
            sentence.trees = derived_trees(sentence)
        return batch

    def read(
        self,
        paths: Iterable[str | Path],
        source: str | None = None,
        *,
        encoding: str = "UTF-8",
        needs_tags: bool = False,
        needs_arcs: bool = False,
        phrases: bool = False,
    ) -> Iterator[Sentence]:
        """The tokenized sentences of files; `-` is standard input."""
        for path in paths:
            name, needs = display_name(path), (needs_tags, needs_arcs)
            own = source or implied_format(name)
            lines = read_lines(path, encoding, _longest(own))
            yield from self.read_lines(lines, name, own, needs, phrases)

    def read_lines(
        self, lines: Iterable[str], name: str, source: str, needs: tuple[bool, bool], phrases: bool
    ) -> Iterator[Sentence]:
        """`needs` says whether tags are to be kept, and whether arcs are."""
        self._require_tagger()
        half, (tags, arcs) = self._half(phrases), needs
        tagged, kind = ("ptb", "a tree in brackets") if half else ("conllu", "CoNLL-U")
        if check_choice("source", source, FORMATS) != tagged and tags:
            raise RerankError(f"{name}: only {kind} has tags to keep, and this is read as {source}")
        if source != "conllu" and arcs:
            raise RerankError(
                f"{name}: only CoNLL-U has arcs to keep, and this is read as {source}"
            )
        prefix = PREFIX if half else ""
        for sentence in read_sentences(lines, name, source, lambda: self._tokenizer(prefix), arcs):
            for word in sentence.words if source == "ptb" and not half else ():
                word.form = unescape(word.form)
            yield sentence

    def read_text(
        self,
        text: str,
        source: str = "text",
        *,
        needs_tags: bool = False,
        needs_arcs: bool = False,
        phrases: bool = False,
    ) -> Iterator[Sentence]:
        """Like `read`, for a string."""
        lines = text_lines(io.StringIO(text, newline=""), "<text>", None, _longest(source))
        return self.read_lines(lines, "<text>", source, (needs_tags, needs_arcs), phrases)

    def parse(
        self,
        text: str,
        *,
        source: str = "text",
        preset: str | None = None,
        nbest: int = 1,
        keep_tags: bool = False,
        keep_arcs: bool = False,
        phrases: bool = False,
        morphemes: bool = False,
        confidence: bool = False,
        jobs: int = 1,
        scheduler: str | None = None,
    ) -> Document:
        """Tokenize, tag and parse. `source` is text, lines, tokens, conllu or ptb.

        With `phrases`, or if the model has no dependencies, each sentence gets `trees`.
        """
        given = self.read_text(
            text, source, needs_tags=keep_tags, needs_arcs=keep_arcs, phrases=phrases
        )
        options: dict[str, Any] = {"keep_tags": keep_tags, "keep_arcs": keep_arcs, "jobs": jobs}
        options |= {"phrases": phrases, "morphemes": morphemes, "confidence": confidence}
        options |= {"scheduler": scheduler}
        return self.annotate(given, preset=preset, nbest=nbest, **options).document()

    def parse_each(
        self, texts: Iterable[str], *, source: str = "text", **options: Any
    ) -> Iterator[Document]:
        """Like `parse` for each text, lazily, and in batches across the texts."""
        if isinstance(texts, str):
            raise RerankError("parse_each takes many texts; for one there is parse")
        needs = {f"needs_{own}": options.get(f"keep_{own}", False) for own in ("tags", "arcs")}
        sizes = deque[int]()

        def sentences() -> Iterator[Sentence]:
            for text in texts:
                own = list(
                    self.read_text(text, source, **needs, phrases=options.get("phrases", False))
                )
                sizes.append(len(own))
                yield from with_identity(own)

        document = Document()
        for sentence in self.annotate(sentences(), **options):
            while not sizes[0]:
                sizes.popleft()
                yield Document()
            document.append(sentence)
            if len(document) == sizes[0]:
                sizes.popleft()
                yield document
                document = Document()
        yield from (Document() for _ in sizes)

    def tag(self, text: str, *, source: str = "text", **options: Any) -> Document:
        """Tokenize, tag and lemmatize. Takes `preset`, `morphemes`, `jobs` and `scheduler`."""
        return self.annotate(self.read_text(text, source), trees=False, **options).document()

    def chunk(self, text: str, *, source: str = "text", **options: Any) -> Document:
        """Tag, and give each sentence its `chunks`. Takes `preset`, `jobs` and `scheduler`."""
        sentences = self.read_text(text, source, phrases=True)
        return self.annotate(sentences, trees=False, chunks=True, **options).document()

    def segment(self, words: str | Iterable[str | tuple[str, str]]) -> list[Analysis]:
        """The morphs of words, which may each come with a UPOS tag. A string is split at spaces."""
        self.require_morphemes()
        given = words.split() if isinstance(words, str) else words
        pairs = [(word, "") if isinstance(word, str) else word for word in given]
        forms = [normalize("NFC", form) for form, _ in pairs]
        if not all(forms):
            raise RerankError("a word to segment is empty")
        return self.describer.analyser.analyse(forms, [tag for _, tag in pairs])


@lru_cache(maxsize=1)
def _reopened(folder: Path, device: str, manifest: str) -> Model:
    return Model(folder, device, json.loads(manifest))


class Draft(Model):
    """A model in training, whose components are at hand."""

    def __init__(self, manifest: storage.Manifest, components: dict[str, Parameters]) -> None:
        self._components = components
        super().__init__(
            Path(), CPU, manifest | {"components": {name: name for name in components}}
        )

    def component(self, name: str) -> Parameters:
        return self._components[name]

"""The spaCy pipeline component `rerank`, which annotates spaCy's own tokens."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import islice
from unicodedata import normalize

import numpy as np
from spacy.language import Language
from spacy.parts_of_speech import IDS
from spacy.tokens import Doc, MorphAnalysis, Token

from rerank.api.models import load
from rerank.errors import RerankError
from rerank.treebanks.sentence import BLANK, MAX_WORDS, Sentence, Word

for _name in ("arc_probability", "tag_probability"):
    Token.set_extension(_name, default=None, force=True)

Owners = list[Token]
"""The token of each word of a sentence."""


class Component:
    def __init__(self, model: str, preset: str | None, confidence: bool) -> None:
        self._model, self._preset, self._confidence = load(model), preset, confidence
        self._model.require_dependencies()

    def _sentences(self, doc: Doc) -> Iterator[tuple[Sentence, Owners]]:
        """Our tokenizer splits contractions, and finds sentences unless the `doc` has them."""
        ours = list(self._model.read_text(doc.text))
        contractions = {
            (s.words[t.first - 1].start, t.form): [w.form for w in s.words[t.first - 1 : t.last]]
            for s in ours
            for t in s.multiwords
        }
        starts = [sentence.words[0].start or 0 for sentence in ours]
        if doc.has_annotation("SENT_START"):
            starts = [span.start_char for span in doc.sents]
        groups: dict[int, list[tuple[Token, str]]] = {}
        for token in (token for token in doc if not token.is_space):
            forms = contractions.get((token.idx, token.text), [token.text])
            groups.setdefault(bisect_right(starts, token.idx), []).extend((token, f) for f in forms)
        for group in groups.values():
            if len(group) > MAX_WORDS:
                raise RerankError(f"a sentence is longer than the limit of {MAX_WORDS} words")
            words = [Word(i, normalize("NFC", form)) for i, (_, form) in enumerate(group, 1)]
            yield Sentence(words), [token for token, _ in group]

    def pipe(self, docs: Iterable[Doc], batch_size: int = 64) -> Iterator[Doc]:
        remaining = iter(docs)
        for batch in iter(lambda: list(islice(remaining, batch_size)), []):
            pairs = [pair for doc in batch for pair in self._sentences(doc)]
            parsed = self._model.annotate(
                (given for given, _ in pairs), preset=self._preset, confidence=self._confidence
            )
            arcs = {id(doc): _loose_arcs(doc) for doc in batch}
            for sentence, (_, owners) in zip(parsed, pairs):
                _annotate(sentence, owners, arcs[id(owners[0].doc)])
            for doc in batch:
                _set_arcs(doc, arcs[id(doc)])
            yield from batch

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))


def _loose_arcs(doc: Doc) -> list[tuple[int, str]]:
    """Each token's head and relation before parsing, which those of white space keep."""
    first = next((token.i for token in doc if not token.is_space), 0)
    return [(first if token.i <= first else token.i - 1, "dep") for token in doc]


def _annotate(sentence: Sentence, owners: Owners, arcs: list[tuple[int, str]]) -> None:
    """A contraction takes the analysis of its highest word."""

    def depth(word: Word) -> int:
        steps = 0
        while word.head:
            word, steps = sentence.words[word.head - 1], steps + 1
        return steps

    for word in sorted(sentence.words, key=depth)[::-1]:
        token = owners[word.id - 1]
        token.lemma_ = token.text if word.lemma == BLANK else word.lemma
        token.pos_ = word.upos if word.upos in IDS else "X"
        token.tag_ = word.upos if word.xpos == BLANK else word.xpos
        token.morph = MorphAnalysis(token.vocab, word.feats if "=" in word.feats else "")
        token._.arc_probability, token._.tag_probability = (
            word.arc_probability,
            word.tag_probability,
        )
        arcs[token.i] = (owners[word.head - 1].i, word.deprel) if word.head else (token.i, "ROOT")


def _set_arcs(doc: Doc, arcs: list[tuple[int, str]]) -> None:
    rows = [
        ((head - i) % 2**64, doc.vocab.strings.add(name)) for i, (head, name) in enumerate(arcs)
    ]
    if rows:
        doc.from_array(["HEAD", "DEP"], np.array(rows, np.uint64))  # type: ignore[arg-type]


@Language.factory("rerank", default_config={"model": None, "preset": None, "confidence": False})
def make_component(
    nlp: Language, name: str, model: str | None, preset: str | None, confidence: bool
) -> Component:
    """`model` is a language code or a folder; by default the pipeline's language."""
    return Component(model or nlp.lang or "", preset, confidence)

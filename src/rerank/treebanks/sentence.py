"""Words, sentences and treebanks."""

import gc
import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from rerank.treebanks import drawing, interop
from rerank.treebanks.phrase_tree import Phrase, PhraseTree

Item = TypeVar("Item")

BLANK = "_"
ROOT = "root"
MAX_WORDS = 1000
"""The longest sentence we take: the parsers' time is cubic in its length."""
_ESCAPES = str.maketrans({"|": r"\p", "\\": r"\\", " ": r"\s"})


class Tag(NamedTuple):
    """A morphological tag. In training, "" marks a column that the file does not annotate."""

    upos: str
    xpos: str
    feats: str

    def features(self) -> dict[str, str]:
        """
        >>> Tag("NOUN", "NN", "Case=Nom|Number=Sing").features()
        {'Case': 'Nom', 'Number': 'Sing'}
        """
        if self.feats in ("", BLANK):
            return {}
        return dict(feature.partition("=")[::2] for feature in self.feats.split("|"))


_shared_tag = lru_cache(maxsize=100_000)(Tag)  # a look-up is quicker than a new tuple


@dataclass(slots=True)
class Word:
    """A syntactic word with its CoNLL-U columns. `head` is a word's `id`, or 0 for the root."""

    id: int
    form: str
    lemma: str = BLANK
    upos: str = BLANK
    xpos: str = BLANK
    feats: str = BLANK
    head: int | None = None
    deprel: str = BLANK
    misc: str = BLANK
    start: int | None = None
    end: int | None = None
    tags: tuple[tuple[Tag, float], ...] = field(default=(), repr=False)
    """The tagger's choice and its likeliest alternatives, with their probabilities."""
    gold: Tag | None = field(default=None, repr=False)
    """In the parsers' training data, the tag that the predicted one took the place of."""
    arc_probability: float | None = None
    tag_probability: float | None = None

    def __reduce__(self) -> tuple[type, tuple]:
        """By position, which spares pickling the name of every field."""
        return Word, _WORD_FIELDS(self)

    @property
    def tag(self) -> Tag:
        return _shared_tag(self.upos, self.xpos, self.feats)

    @property
    def part_of_speech(self) -> str:
        """UPOS, or XPOS where a phrase-structure treebank's own tag stands there alone."""
        return self.xpos if self.upos == BLANK else self.upos


_WORD_FIELDS = attrgetter(*(own.name for own in fields(Word)))


def given_word(number: int, form: str, misc: str, start: int | None, end: int | None) -> Word:
    """One without annotation. Keyword arguments would slow every word."""
    return Word(number, form, BLANK, BLANK, BLANK, BLANK, None, BLANK, misc, start, end)


def _space_after(misc: str) -> bool:
    return "SpaceAfter=No" not in misc.split("|")


class Token(NamedTuple):
    """A piece of the text, standing for the words with ids `first` to `last`."""

    first: int
    last: int
    form: str
    misc: str

    @property
    def space_after(self) -> bool:
        return _space_after(self.misc)


@dataclass(slots=True)
class Alternative:
    """One tree of an n-best list, with the reranker's probability and each parser's score."""

    rank: int
    probability: float
    heads: list[int]
    deprels: list[str]
    scores: dict[str, float]


class Vectors(NamedTuple):
    """What one source says about the words of a sentence."""

    table: Any  # bytes [row, dimension], which many sentences share
    rows: Any  # [word]
    key: str  # identifies the source


@dataclass(slots=True)
class Sentence:
    words: list[Word]
    multiwords: list[Token] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    """Whole lines, with their `#`."""
    nbest: list[Alternative] = field(default_factory=list)
    place: str = field(default="", compare=False, repr=False)
    """`file:line`, for messages."""
    lines: list[int] = field(default_factory=list, compare=False, repr=False)
    trees: list[PhraseTree] = field(default_factory=list)
    """Phrase-structure trees, best first."""
    description: dict[str, Vectors] = field(default_factory=dict, compare=False, repr=False)
    """By source, while the taggers and parsers work."""
    chunks: list[Phrase] | None = None
    confidence: float | None = None
    """The chance that all its arcs are right."""

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def tokens(self) -> Iterator[Token]:
        multiwords = {token.first: token for token in self.multiwords}
        covered = 0
        for word in self.words:
            if word.id > covered:
                token = multiwords.get(word.id) or Token(word.id, word.id, word.form, word.misc)
                covered = token.last
                yield token

    @property
    def text(self) -> str:
        tokens: list[Word | Token] = list(self.words)
        for token in reversed(self.multiwords):
            tokens[token.first - 1 : token.last] = [token]
        pieces = [
            t.form + " " if t.misc == BLANK or _space_after(t.misc) else t.form for t in tokens
        ]
        return "".join(pieces).rstrip(" ")

    @property
    def ranked(self) -> Sequence[Alternative | PhraseTree]:
        """Its dependency trees, or else those of its phrase structure."""
        return self.nbest or self.trees

    def comment(self, key: str) -> str | None:
        """The value of the comment `# key = value`."""
        for line in self.comments:
            name, equals, value = line[1:].partition("=")
            if equals and name.strip() == key:
                return value.strip()
        return None

    def line_of(self, word: Word) -> str:
        """`file:line` of a word, or of its sentence unless that was read from CoNLL-U."""
        if not self.lines:
            return self.place or f"word {word.id}"
        return f"{self.place.rpartition(':')[0]}:{self.lines[word.id - 1]}"

    def with_tree(self, tree: Alternative) -> "Sentence":
        """A copy whose words have the arcs of one of `nbest`."""
        arcs = zip(self.words, tree.heads, tree.deprels)
        return replace(self, words=[replace(w, head=head, deprel=own) for w, head, own in arcs])

    def to_conllu(self) -> str:
        from rerank.treebanks.conllu import format_conllu

        return format_conllu(self)

    def to_nltk(self) -> Any:
        """A `Tree` of its phrase structure if it has one, or else a `DependencyGraph`."""
        return self.trees[0].to_nltk() if self.trees else interop.nltk_graph(self)

    def to_networkx(self) -> Any:
        """A `DiGraph` of its dependencies, or else of its phrases. Node 0 is the root."""
        return interop.networkx_graph(self)

    def to_svg(self, marked: Collection[int] = (), marked_tags: Collection[int] = ()) -> str:
        """Its dependencies, or else its phrases. Word ids, or indices of phrases, mark a part."""
        if self.trees and self.words[0].head is None:
            return self.trees[0].to_svg(marked)
        rows = ((w.form, w.part_of_speech, w.head, w.deprel) for w in self)
        words, tags, heads, deprels = zip(*rows)
        return drawing.dependency_svg(words, tags, heads, deprels, marked, marked_tags)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def bare(self) -> "Sentence":
        """A copy that has the tokens, comments, MISC and description, and no annotation."""
        words = [given_word(w.id, w.form, w.misc, w.start, w.end) for w in self.words]
        lists = words, list(self.multiwords), list(self.comments)
        return Sentence(*lists, place=self.place, description=self.description)


@dataclass
class Treebank:
    """The sentences of one training file."""

    name: str
    sentences: list[Sentence]
    columns: frozenset[str]
    """The columns that the file annotates, of lemma, upos, xpos, feats and head."""
    source: int = 0
    """0 for the conventions that output follows; each pretraining file has its own number."""

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.sentences))

    @cached_property
    def digest(self) -> str:
        """A hash of all that a trainer can see."""
        digest = hashlib.sha256(repr((self.source, sorted(self.columns))).encode())
        for sentence in self.sentences:
            words = [(w.form, w.lemma, *w.tag, w.head, w.deprel, w.misc, w.tags) for w in sentence]
            trees, sources = (
                map(str, sentence.trees),
                (v.key for v in sentence.description.values()),
            )
            digest.update(json.dumps([words, sentence.multiwords, *trees, *sources]).encode())
        return digest.hexdigest()

    def having(self, sentences: list[Sentence]) -> "Treebank":
        return Treebank(self.name, sentences, self.columns, self.source)


def annotated_columns(sentences: list[Sentence]) -> frozenset[str]:
    """A column counts if any word has it; XPOS only if most sentences do.

    XPOS that survives from one of a treebank's sources would split every tag in two.
    """

    def having(column: str) -> int:
        return sum(any(getattr(w, column) not in (BLANK, None) for w in s.words) for s in sentences)

    least = {"lemma": 0, "upos": 0, "xpos": len(sentences) // 2, "feats": 0, "head": 0}
    return frozenset(column for column, count in least.items() if having(column) > count)


def with_misc(misc: str, **values: str | None) -> str:
    """A MISC column with these values first, in place of any of the same name. None removes."""
    new = [f"{key}={text.translate(_ESCAPES)}" for key, text in values.items() if text is not None]
    kept = (own for own in misc.split("|") if own != BLANK and own.partition("=")[0] not in values)
    return "|".join([*new, *kept]) or BLANK


def universal(label: str) -> str:
    """A relation without its subtype, which is how LAS compares relations."""
    return label.partition(":")[0]


def words_of(sentences: Iterable[Sentence]) -> list[Word]:
    return [word for sentence in sentences for word in sentence.words]


@contextmanager
def uncollected() -> Iterator[None]:
    """Words form no cycles, but so many new objects would send the collector through them all."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def runs(
    items: Iterable[Item], size: Callable[[Item], int], most: int, first: int | None = None
) -> Iterator[list[Item]]:
    """Each reaches the size `most`. They may grow from a smaller `first`, to start early."""
    run, total, room = [], 0, first or most
    for item in items:
        run.append(item)
        total += size(item)
        if total >= room:
            yield run
            run, total, room = [], 0, min(2 * room, most)
    if run:
        yield run


def batches(
    sentences: Iterable[Sentence], words: int = 5000, first: int | None = None
) -> Iterator[list[Sentence]]:
    """`runs` of about so many words. Long sentences count more: their charts are square."""
    return runs(sentences, lambda own: len(own.words) + len(own.words) ** 2 // 500, words, first)

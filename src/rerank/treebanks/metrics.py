"""The metrics of the CoNLL 2018 shared task, which align words by their characters."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import NamedTuple
from unicodedata import category

from rerank.errors import RerankError
from rerank.treebanks.sentence import BLANK, Sentence, Word, universal

_CONTENT = frozenset(
    """nsubj obj iobj csubj ccomp xcomp obl vocative expl dislocated advcl advmod discourse nmod
    appos nummod acl amod conj fixed flat compound list parataxis orphan goeswith reparandum root
    dep""".split()
)
_FUNCTIONAL = frozenset(["aux", "cop", "mark", "det", "clf", "case", "cc"])
_UNIVERSAL_FEATURES = frozenset(
    """PronType NumType Poss Reflex Foreign Abbr Gender Animacy Number Case Definite Degree VerbForm
    Mood Tense Aspect Voice Evident Polarity Person Polite""".split()
)

_ARC_CHANCE = re.compile(r"(?:^|\|)ArcProb=(0\.\d+|1\.0+|[01])(?:\||$)")

Span = tuple[int, int]


class Score(NamedTuple):
    """In percent."""

    precision: float
    recall: float
    f1: float


class Verdict(NamedTuple):
    """On a unit of the gold file, or on a unit that only the system has, which is wrong."""

    sentence: int  # of the gold file
    label: str
    is_gold: bool
    right: bool


@dataclass(eq=False)
class _Node:
    word: Word
    span: Span
    in_multiword: bool
    feats: tuple[str, ...]
    relation: str
    sentence: Span = (0, 0)
    head: "_Node | None" = None
    functional: list["_Node"] = field(default_factory=list)
    gold: "_Node | None" = None  # the gold word that this one stands for


class _Text:
    """A file's characters without spaces, and its units as spans of them."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        pieces: list[str] = []
        self.tokens: list[Span] = []
        self.sentences: list[Span] = []
        self.nodes: list[_Node] = []
        self._places = [sentence.place for sentence in sentences]
        end = 0
        for sentence in sentences:
            start, nodes = end, []
            for token in sentence.tokens():
                pieces.append(_unspaced(token.form))
                span = (end, end := end + len(pieces[-1]))
                self.tokens.append(span)
                for word in sentence.words[token.first - 1 : token.last]:
                    feats = (
                        f for f in word.feats.split("|") if f.split("=")[0] in _UNIVERSAL_FEATURES
                    )
                    multiword = token.last > token.first
                    nodes.append(
                        _Node(word, span, multiword, tuple(sorted(feats)), universal(word.deprel))
                    )
            for node in nodes:
                node.sentence = (start, end)
                if node.word.head:
                    node.head = nodes[node.word.head - 1]
                    if node.relation in _FUNCTIONAL:
                        node.head.functional.append(node)
            self.nodes += nodes
            self.sentences.append((start, end))
        self.characters = "".join(pieces)

    def excerpt(self, offset: int) -> str:
        for (_, end), place in zip(self.sentences, self._places):
            if offset < end:
                return f"{place} has {self.characters[offset : offset + 20]!r}"
        return f"the text ends after {self._places[-1]}" if self._places else "a file is empty"


def _unspaced(form: str) -> str:
    return form if form.isalnum() else "".join(c for c in form if category(c) != "Zs")


def _align_by_form(gold: list[_Node], system: list[_Node]) -> None:
    """Link the words of a longest common subsequence."""
    ours, theirs = (
        [(n.word.form if n.in_multiword else _unspaced(n.word.form)).lower() for n in nodes]
        for nodes in (gold, system)
    )
    longest = [[0] * (len(system) + 1) for _ in range(len(gold) + 1)]
    for g in reversed(range(len(gold))):
        for s in reversed(range(len(system))):
            both = longest[g + 1][s + 1] + 1 if ours[g] == theirs[s] else 0
            longest[g][s] = max(both, longest[g + 1][s], longest[g][s + 1])
    g = s = 0
    while g < len(gold) and s < len(system):
        if ours[g] == theirs[s]:
            system[s].gold = gold[g]
            g, s = g + 1, s + 1
        elif longest[g][s] == longest[g + 1][s]:
            g += 1
        else:
            s += 1


def _within(nodes: list[_Node], index: int, end: int) -> bool:
    if index >= len(nodes):
        return False
    node = nodes[index]
    return node.span[0] < end if node.in_multiword else node.span[1] <= end


def _align(gold: list[_Node], system: list[_Node]) -> None:
    """Words match by span; in a stretch covered by multiword tokens, they match by form."""
    g = s = 0
    while g < len(gold) and s < len(system):
        ours, theirs = gold[g], system[s]
        if ours.in_multiword or theirs.in_multiword:
            end = (ours if ours.in_multiword else theirs).span[1]
            s += not theirs.in_multiword and theirs.span[0] < ours.span[0]
            g += not ours.in_multiword and ours.span[0] < theirs.span[0]
            first_gold, first_system = g, s
            while _within(gold, g, end) or _within(system, s, end):
                if g < len(gold) and (s == len(system) or gold[g].span[0] <= system[s].span[0]):
                    node, g = gold[g], g + 1
                else:
                    node, s = system[s], s + 1
                if node.in_multiword:
                    end = max(end, node.span[1])
            _align_by_form(gold[first_gold:g], system[first_system:s])
        elif ours.span == theirs.span:
            theirs.gold = ours
            g, s = g + 1, s + 1
        elif ours.span[0] <= theirs.span[0]:
            g += 1
        else:
            s += 1


def score_counts(correct: int, gold: int, system: int) -> Score:
    return Score(
        100 * (correct / system) if system else 0.0,
        100 * (correct / gold) if gold else 0.0,
        100 * (2 * correct / (gold + system)) if gold + system else 0.0,
    )


def _head(node: _Node) -> Hashable:
    """What a gold word and a system word share if they are attached alike."""
    if node.word.head is None:
        return node
    return node.head and (node.head.gold or node.head)


def _lemma(node: _Node) -> str:
    return BLANK if node.gold and node.gold.word.lemma == BLANK else node.word.lemma


def _morphosyntax(node: _Node) -> Hashable:
    children = tuple((c.gold or c, c.relation, c.word.upos, c.feats) for c in node.functional)
    return _head(node), node.relation, node.word.upos, node.feats, children


_WORD_METRICS: dict[str, Callable[[_Node], Hashable]] = {
    "Words": lambda node: None,
    "UPOS": lambda node: node.word.upos,
    "XPOS": lambda node: node.word.xpos,
    "UFeats": lambda node: node.feats,
    "AllTags": lambda node: (node.word.upos, node.word.xpos, node.feats),
    "Morphology": lambda node: (node.word.upos, node.feats),
    "Lemmas": _lemma,
    "UAS": _head,
    "LAS": lambda node: (_head(node), node.relation),
}
_ON_UNKNOWN = ("UPOS", "XPOS", "UFeats", "Morphology", "Lemmas", "LAS")
_WHOLE_SENTENCES = {"Sentence Morphology": "Morphology", "Sentence LAS": "LAS"}
_CONTENT_METRICS: dict[str, Callable[[_Node], Hashable]] = {
    "CLAS": lambda node: (_head(node), node.relation),
    "MLAS": _morphosyntax,
    "BLEX": lambda node: (_head(node), node.relation, _lemma(node)),
}


def _aligned(gold: Sequence[Sentence], system: Sequence[Sentence]) -> tuple[_Text, _Text]:
    ours, theirs = _Text(gold), _Text(system)
    if ours.characters != theirs.characters:
        offset = len(commonprefix([ours.characters, theirs.characters]))
        raise RerankError(f"the texts differ: {ours.excerpt(offset)}, but {theirs.excerpt(offset)}")
    _align(ours.nodes, theirs.nodes)
    return ours, theirs


def word_pairs(gold: Sequence[Sentence], system: Sequence[Sentence]) -> list[tuple[Word, Word]]:
    """Each gold word that the system has too, with the system's."""
    return [(node.gold.word, node.word) for node in _aligned(gold, system)[1].nodes if node.gold]


def _right_nodes(system: _Text, metric: str) -> set[_Node]:
    """The system's words that are right, and their gold words."""
    key = _WORD_METRICS[metric]
    pairs = ((node, node.gold) for node in system.nodes if node.gold)
    return {node for pair in pairs if key(pair[0]) == key(pair[1]) for node in pair}


def word_verdicts(
    gold: Sequence[Sentence], system: Sequence[Sentence], metric: str
) -> list[Verdict]:
    """By LAS, with a word's relation as its label; or by another metric, with its UPOS."""
    ours, theirs = _aligned(gold, system)
    right = _right_nodes(theirs, metric)
    ends = [end for _, end in ours.sentences]
    return [
        Verdict(
            min(bisect_right(ends, node.span[0]), len(ends) - 1),
            node.relation if metric == "LAS" else node.word.upos,
            text is ours,
            node in right,
        )
        for text in (ours, theirs)
        for node in text.nodes
        if text is ours or node not in right
    ]


def arc_chances(gold: Sequence[Sentence], system: Sequence[Sentence]) -> list[tuple[float, bool]]:
    """Each `ArcProb` in the system's MISC, and whether the arc is right."""
    theirs = _aligned(gold, system)[1]
    right = _right_nodes(theirs, "LAS")
    return [
        (float(found[1]), node in right)
        for node in theirs.nodes
        if (found := _ARC_CHANCE.search(node.word.misc))
    ]


def score_sentences(
    gold: Sequence[Sentence], system: Sequence[Sentence], known: Collection[str] | None = None
) -> dict[str, Score]:
    """Given the `known` forms of the training data, the other words are also scored apart."""
    ours, theirs = _aligned(gold, system)
    scores = {
        name: score_counts(len(set(a) & set(b)), len(a), len(b))
        for name, a, b in (
            ("Tokens", ours.tokens, theirs.tokens),
            ("Sentences", ours.sentences, theirs.sentences),
        )
    }
    content = [
        [node for node in text.nodes if node.relation in _CONTENT] for text in (ours, theirs)
    ]
    groups = [(_WORD_METRICS, [ours.nodes, theirs.nodes]), (_CONTENT_METRICS, content)]
    if known is not None:
        metrics = {f"Unknown {name}": _WORD_METRICS[name] for name in _ON_UNKNOWN}
        unknown = [
            [n for n in text.nodes if (n.gold or n).word.form not in known]
            for text in (ours, theirs)
        ]
        groups.append((metrics, unknown))
    for metrics, (wanted, given) in groups:
        for name, key in metrics.items():
            correct = sum(key(node) == key(node.gold) for node in given if node.gold)
            scores[name] = score_counts(correct, len(wanted), len(given))
    for name, metric in _WHOLE_SENTENCES.items():
        right, spans = _right_nodes(theirs, metric), set(ours.sentences) & set(theirs.sentences)
        flawed = {n.sentence for text in (ours, theirs) for n in text.nodes if n not in right}
        scores[name] = score_counts(len(spans - flawed), len(gold), len(system))
    return scores

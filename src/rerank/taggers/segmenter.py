"""Sentence and token boundaries: two decisions about the gap after each atom.

Sentences come first, because whether a period belongs to its word depends on them.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rerank.features.parameters import Parameters, Settings
from rerank.features.templates import conjoin, stable_hash
from rerank.kernels import Array
from rerank.taggers import atoms
from rerank.taggers.atoms import atom_table, is_terminal, split_atoms
from rerank.taggers.chooser import Choices, Chooser, Lesson, train_chooser
from rerank.taggers.usage import RARELY_DOTTED, USUALLY_LOWER, add_usage, count_usage
from rerank.treebanks.sentence import Sentence, Treebank

# In a gap's context: an elided word such as l' before it, or a word such as -il after it.
_CLITIC = re.compile(r"[^\W\d]['’] [^\W\d]|\w -[^\W\d]")
_GAP = conjoin(
    "c.space o.choice",
    """, c.kind, c+1.kind, c.lower, c+1.lower, c.kind c+1.kind, c.lower c+1.kind, c.kind c+1.lower,
    c.lower c+1.lower, c.shape c+1.shape, c.suffix c+1.kind, c-1.lower c.lower,
    c-1.kind c-1.space c.kind c+1.kind, c-1.kind c-1.space c.lower c+1.kind,
    c.kind c+1.kind c+1.space c+2.kind, c.kind c+1.lower c+1.space c+2.kind,
    c.kind c+1.kind c+1.casing, c-1.kind c.kind c+1.kind c+1.casing, c-1.kind c.kind c+1.lower,
    c-1.dotted c.kind, c-1.dotted c.kind c+1.kind c+1.casing, c-1.length c-1.shape c.kind,
    c-2.kind c-2.space c-1.kind c.kind""",
)
_SENTENCE = conjoin(
    "c.space o.choice",
    """c-2.lower c-1.kind c.kind, c-1.suffix c.kind, c+1.kind c+1.casing, c.kind c+1.kind c+2.lower,
    c-1.kind c.kind c+1.kind c+1.space c+2.kind c+2.casing, c.kind c+1.lower c+1.kind,
    c.kind c.casing c+1.kind c+1.casing, c+1.lower c+1.kind c+2.lower""",
)
_TOKEN = conjoin(
    "c.space o.choice",
    """c+1.kind c+1.last, c+1.kind c+1.last c+1.space c+2.kind, c.kind c+1.kind c+1.last,
    c.dotted c+1.kind, c.dotted c+1.kind c+1.last, c+1.kind c+1.last c+2.last c+2.kind c+1.space,
    c.lower c+1.kind c+1.last, c.lower c+1.lower c+2.lower, c-1.lower c.lower c+1.lower,
    c+1.lower c+1.space c+2.lower, c.kind c+1.lower c+1.space, c-1.space c.lower c+1.kind c+1.space,
    c-1.kind c.kind c+1.kind c+1.space c+2.kind""",
)
SETTINGS: Settings = {
    "bits": 19,
    "epochs": 6,
    "rate": 0.1,
    "context_columns": [*atoms.COLUMNS, "last"],
    "option_columns": ["choice"],
    "sentence_templates": _GAP + _SENTENCE,
    "token_templates": _GAP + _TOKEN,
    "most_raw_lines": 150_000,
}
_RAW_SOURCE = -1
_KIND = atoms.COLUMNS.index("kind")


class _Text(NamedTuple):
    """Sentences joined into running text. The flags say what follows each atom."""

    table: Array
    ends_sentence: Array
    ends_token: Array


def _with_sentence_ends(table: Array, ends_sentence: Array) -> Array:
    return np.column_stack([table, ends_sentence.astype(np.uint32)])


def _gaps(table: Array, rows: Array) -> Choices:
    """Option 0 is no boundary, option 1 a boundary."""
    options = np.tile(np.arange(2, dtype=np.uint32), len(rows))[:, None]
    return Choices(table, rows, options, 2 * np.arange(len(rows) + 1))


def _chooser_settings(settings: Settings, kind: str) -> Settings:
    # Each source has its own copy of the features, which absorbs its own conventions.
    templates = settings[f"{kind}_templates"]
    return {**settings, "templates": templates + [f"{t} @source" for t in templates]}


class Segmenter:
    def __init__(self, parameters: Parameters) -> None:
        settings, self._arrays = parameters
        self._sentences, self._tokens = (
            Chooser(Parameters(_chooser_settings(settings, kind), {"weights": self._arrays[kind]}))
            for kind in ("sentence", "token")
        )

    def table(self, forms: Sequence[str], spaces: Array) -> Array:
        return add_usage(atom_table(forms, spaces), self._arrays)

    def sentence_odds(self, table: Array, breaks: Array) -> Array:
        """The log odds that a sentence ends after each atom. At `breaks`, a new text starts."""
        scores = self._sentences.log_probabilities(_gaps(table, np.arange(len(table))), breaks)
        return scores[1::2] - scores[::2]

    def token_ends(self, table: Array, breaks: Array, ends_sentence: Array) -> Array:
        gaps = _gaps(_with_sentence_ends(table, ends_sentence), np.arange(len(table)))
        scores = self._tokens.log_probabilities(gaps, breaks)
        return (scores[1::2] > scores[::2]) | ends_sentence


def _running_text(texts: Sequence[tuple[str, list[int]]], usage: dict[str, Array]) -> _Text:
    """From each sentence's text and the offsets at which its tokens end."""
    forms, spaces, ends_sentence = [], [], []
    ends_token: list[bool] = []
    for text, token_ends in texts:
        found = split_atoms(text)
        forms += found.forms
        spaces += found.spaces().tolist()
        ends_sentence += [end == len(found.forms) for end in range(1, len(found.forms) + 1)]
        ends_token += map(set(token_ends).__contains__, found.ends.tolist())
    table = add_usage(atom_table(forms, np.array(spaces)), usage)
    return _Text(table, np.array(ends_sentence, bool), np.array(ends_token, bool))


def _token_ends(sentence: Sentence) -> tuple[str, list[int]]:
    ends, offset = [], 0
    for token in sentence.tokens():
        ends.append(offset + len(token.form))
        offset = ends[-1] + token.space_after
    return sentence.text, ends


def shows_spacing(treebank: Treebank) -> bool:
    """Whether the file records which tokens have no space after them."""
    return any(not token.space_after for s in treebank.sentences for token in s.tokens())


def _guess_spacing(sentence: Sentence) -> tuple[str, list[int]]:
    """For a treebank without `SpaceAfter`: closing punctuation and clitics cling."""
    text, ends = "", []
    for token in sentence.tokens():
        clings = token.form in ",;:)]" or is_terminal(token.form) or text[-1:] in "(["
        clings = clings or bool(_CLITIC.search(f"{text[-2:]} {token.form[:2]}"))
        text += " " * (not clings) + token.form
        ends.append(len(text))
    return text, ends


def has_sentence_per_line(lines: Sequence[str]) -> bool:
    """Tells such text from paragraphs, which have inner stops, and from wrapped lines."""
    sample = [line.split() for line in lines[:2000]]
    closed = sum(any(map(is_terminal, words[-1][-2:])) for words in sample)
    inner = sum(is_terminal(word[-1]) for words in sample for word in words[:-1])
    return closed > 0.8 * len(sample) and inner < 0.5 * len(sample)


def _lesson(table: Array, taught: Array, ends: Array, source: int) -> Lesson:
    rows = np.flatnonzero(taught)
    correct = np.column_stack([~ends[rows], ends[rows]]).ravel()
    return Lesson(_gaps(table, rows), correct, source)


def _raw_text(lines: Sequence[str], usage: dict[str, Array]) -> _Text:
    """The lines with an inner stop, which teach the most, each followed by an ordinary one."""
    telling = [line for line in lines if any(is_terminal(word[-1]) for word in line.split()[:-1])]
    return _running_text([(line, []) for pair in zip(telling, lines[::-1]) for line in pair], usage)


def _before_inner_period(text: _Text) -> Array:
    """Which atoms are abbreviations or ordinals, to judge by a period in mid-sentence."""
    kind, space, dotted, casing = (
        text.table[:, atoms.COLUMNS.index(name)] for name in ("kind", "space", "dotted", "casing")
    )
    closing = np.isin(kind, [stable_hash(name) for name in ("period", "terminal", "quote", "Pe")])
    # Texts often miss a sentence end after a number, even before a word that surely starts one.
    opening = (kind == stable_hash("Lu")) & (casing == USUALLY_LOWER)
    opening &= np.roll(dotted == 0, 2)
    period = (kind == stable_hash("period")) & ~text.ends_sentence & ~np.roll(closing | opening, -1)
    return np.roll(period, -1) & (space == 0) & ~closing & ~np.isin(dotted, RARELY_DOTTED)


def _lessons(text: _Text, source: int, period_is_token: bool) -> tuple[Lesson, Lesson]:
    """What a text teaches about sentence ends, and about token ends."""
    inner = _before_inner_period(text)
    if source:
        text.ends_token[inner] = period_is_token
    sentence_gaps, token_gaps = np.ones_like(inner), ~text.ends_sentence
    if source == _RAW_SOURCE:
        # Plain text is sure only about inner periods, those that end a line, and colons before
        # speech: the speech itself may be several sentences.
        kind = text.table[:, _KIND]
        final = text.ends_sentence & (kind == stable_hash("period"))
        text.ends_token[np.roll(final, -1)] = True
        colons = (kind == stable_hash("Po")) & np.roll(kind == stable_hash("quote"), -1)
        sentence_gaps, token_gaps = np.roll(inner, 1) | final | colons, inner | np.roll(final, -1)
    table = _with_sentence_ends(text.table, text.ends_sentence)
    return (
        # Where sentences end is no convention of plain text's own: it counts as source 0.
        _lesson(text.table, sentence_gaps, text.ends_sentence, max(source, 0)),
        _lesson(table, token_gaps, text.ends_token, source),
    )


def train_segmenter(
    treebanks: Sequence[Treebank], raw: Sequence[Sequence[str]], settings: Settings, seed: int
) -> Parameters:
    """`raw` holds the non-blank lines of each file of plain text."""
    own_lines = ([sentence.text for sentence in treebank.sentences] for treebank in treebanks)
    usage = count_usage(line for lines in (*raw, *own_lines) for line in lines)
    teachers, spell = [treebank for treebank in treebanks if shows_spacing(treebank)], _token_ends
    if all(treebank.source for treebank in teachers):
        teachers, spell = [t for t in treebanks if not t.source], _guess_spacing
    texts = [(t.source, _running_text(list(map(spell, t.sentences)), usage)) for t in teachers]
    texts += [
        (_RAW_SOURCE, _raw_text(lines[: settings["most_raw_lines"]], usage))
        for lines in raw
        if has_sentence_per_line(lines)
    ]
    # Source 0 says whether such a period is a token; the other texts only supply more cases.
    split = np.concatenate([t.ends_token[_before_inner_period(t)] for s, t in texts if s == 0])
    period_is_token = bool(2 * split.sum() > len(split))
    lessons = zip(*(_lessons(text, source, period_is_token) for source, text in texts))
    weights = {
        kind: train_chooser(taught, _chooser_settings(settings, kind), seed).arrays["weights"]
        for kind, taught in zip(("sentence", "token"), lessons)
    }
    return Parameters(settings, usage | weights)

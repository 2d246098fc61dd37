"""From words to morphs: known words by look-up, others by the letter tagger and alternation."""

from collections.abc import Callable, Container, Sequence
from functools import cached_property
from os.path import commonprefix

from rerank.features.parameters import Parameters, Settings
from rerank.features.sources.dictionary import Dictionary
from rerank.taggers.morphemes import alternation
from rerank.taggers.morphemes.alignment import surface_morphs
from rerank.taggers.morphemes.alternation import Alternation, train_alternation
from rerank.taggers.morphemes.letter_training import Paradigm, train_letters
from rerank.taggers.morphemes.letters import LetterTagger
from rerank.treebanks.folds import Progress, no_progress
from rerank.treebanks.morphemes import MAX_LETTERS, Analysis, Morph, folded, read_morphs

ANALYSER, ALTERNATION, REALISATION = "analyser", "alternation", "realisation"
"""The components. A model has the last two if its morphs are underlying forms."""


def _recased(forms: Sequence[str], word: str) -> list[str]:
    """Morphs in lower case with the capitals of their word."""
    if word.isupper() and len(word) > 1 and "".join(forms) != folded(word):
        return [form.upper() for form in forms]
    lower, start, result = folded(word), 0, []
    for form in forms:
        size = len(commonprefix([form, lower[start:]]))
        result.append(word[start : start + size] + form[size:])
        start += size
    if word[0].isupper():
        result[0] = result[0][0].upper()[0] + result[0][1:]
    return result


class Analyser:
    """`read` gives a component, of which the model has those in `names`."""

    def __init__(
        self,
        read: Callable[[str], Parameters],
        names: Container[str],
        dictionary: Dictionary | None,
    ) -> None:
        self._read, parameters = read, read(ANALYSER)
        self._tagger, self._settings = LetterTagger(parameters, dictionary), parameters.settings
        self._alternation = Alternation(read(ALTERNATION)) if ALTERNATION in names else None
        self._alphabet = set(filter(str.isalpha, self._settings["alphabet"]))
        self.known: dict[str, str] = self._settings["known"]
        """The training words in lower case, with their morphs in notation."""

    @cached_property
    def _realisation(self) -> Alternation:
        return Alternation(self._read(REALISATION))

    def _morphs(self, keys: Sequence[tuple[str, str]]) -> list[tuple[Morph, ...]]:
        words, tags = zip(*keys)
        cuts = self._tagger.cuts(words, tags)
        texts = [[word[start:end] for start, end, _ in own] for word, own in zip(words, cuts)]
        texts = self._alternation.apply(texts) if self._alternation else texts
        classes = self._settings["classes"]
        return [
            tuple([Morph(text, classes[cut[2]]) for text, cut in zip(*own)])
            for own in zip(texts, cuts)
        ]

    def analyse(self, words: Sequence[str], tags: Sequence[str] = ()) -> list[Analysis]:
        """`tags` are parts of speech, or "". A word with no known letter stays whole."""
        used = self._settings["upos"]
        keys = [
            (folded(word), tag if tag in used else "")
            for word, tag in zip(words, tags or [""] * len(words))
        ]
        found, new = {}, []
        for key in dict.fromkeys(keys):
            word = key[0]
            if known := self.known.get("\t".join(key)) or self.known.get(word):
                found[key] = read_morphs(known)
            elif len(word) > MAX_LETTERS or self._alphabet.isdisjoint(word):
                found[key] = (Morph(word, self._settings["whole"]),)
            else:
                new.append(key)
        found.update(zip(new, self._morphs(new) if new else ()))
        result = []
        for word, key in zip(words, keys):
            morphs = found[key]
            if word != key[0]:
                texts, kinds = zip(*morphs)
                morphs = tuple(map(Morph, _recased(texts, word), kinds))
            result.append(Analysis(word, morphs, key[1]))
        return result

    def spell(self, words: Sequence[Sequence[str]]) -> list[str]:
        """Join the morphs of each word, with alternation reversed."""
        if not self._alternation:
            return list(map("".join, words))
        lower = self._realisation.apply([list(map(folded, word)) for word in words])
        return ["".join(_recased(own, "".join(word))) for own, word in zip(lower, words)]


def aligned(paradigms: Sequence[Paradigm]) -> list[list[tuple[Analysis, Analysis]]]:
    """Each analysis that can be cut so, with the pieces of its word and as it is."""
    pieces = iter(surface_morphs([analysis for paradigm in paradigms for analysis in paradigm]))
    found = [
        [
            (own._replace(morphs=tuple(map(Morph, cut, (kind for _, kind in own.morphs)))), own)
            for own, cut in zip(paradigm, pieces)
            if cut
        ]
        for paradigm in paradigms
    ]
    return [paradigm for paradigm in found if paradigm]


def train_analyser(
    paradigms: Sequence[Paradigm],
    settings: Settings,
    seed: int,
    dictionary: Parameters | None = None,
    progress: Progress = no_progress,
) -> Parameters:
    """From words in lower case."""
    known: dict[str, str] = {}
    for given, *_ in paradigms:
        if known.setdefault(given.word, str(given)) != str(given) and given.upos:
            known.setdefault(f"{given.word}\t{given.upos}", str(given))
    longest = [max(given.morphs, key=lambda morph: len(morph.text)).kind for given, *_ in paradigms]
    whole = max(sorted(set(longest)), key=longest.count)
    if not all(analysis.spells_word for paradigm in paradigms for analysis in paradigm):
        paradigms = [[surface for surface, _ in own] for own in aligned(paradigms)]
    trained = train_letters(
        paradigms, settings, seed, dictionary and Dictionary(dictionary), progress
    )
    return Parameters(trained.settings | {"known": known, "whole": whole}, trained.arrays)


def train_mapping(paradigms: Sequence[Paradigm], name: str, seed: int) -> Parameters:
    """The component `ALTERNATION` or `REALISATION`."""
    pairs = [pair for paradigm in aligned(paradigms) for pair in paradigm]
    shown, underlying = ([[text for text, _ in own.morphs] for own in side] for side in zip(*pairs))
    sides = (shown, underlying) if name == ALTERNATION else (underlying, shown)
    return train_alternation(*sides, alternation.SETTINGS, seed)

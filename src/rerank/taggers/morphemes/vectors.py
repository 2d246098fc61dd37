"""The source `morphemes`: a word's affixes, and how the known words with its stem end."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from os.path import commonprefix

import numpy as np

from rerank.features.parameters import Parameters
from rerank.features.sources.describer import MORPHEMES, Describer, Table
from rerank.features.sources.vectors import to_bytes
from rerank.kernels import Array
from rerank.taggers.morphemes.analyser import Analyser
from rerank.treebanks.morphemes import Analysis, folded, read_morphs

_COLUMNS = 400
_NEIGHBOURS, _LONGEST_TAIL, _SHORTEST_STEM = 10, 4, 3
_DECAY = 0.4


class MorphemeVectors:
    def __init__(self, analyser: Analyser, columns: Sequence[str] = ()) -> None:
        self._analyser, self._columns = analyser, {name: n for n, name in enumerate(columns)}
        self._words = sorted(word for word in analyser.known if "\t" not in word)

    def _kin(self, word: str) -> list[tuple[float, str, int]]:
        """Known words that differ only in their last letters, each with a weight and its stem."""
        kin: dict[str, tuple[float, str, int]] = {}
        for size in range(len(word), max(len(word) - _LONGEST_TAIL, _SHORTEST_STEM) - 1, -1):
            place = bisect_left(self._words, word[:size])
            for other in self._words[place : place + _NEIGHBOURS]:
                if other.startswith(word[:size]) and len(other) - size <= _LONGEST_TAIL:
                    stem = len(commonprefix([word, other]))
                    kin[other] = _DECAY ** (len(word) + len(other) - 2 * stem), other, stem
        return sorted(kin.values(), reverse=True)[:4]

    def _traits(self, analysis: Analysis) -> Counter[str]:
        word, traits = folded(analysis.word), Counter[str]()
        if not any(map(str.isalpha, word)):
            return traits
        first, *rest = (folded(text) + kind for text, kind in analysis.morphs)
        kinds = " ".join(kind for _, kind in analysis.morphs[-2:])
        traits.update([f"first {first}", f"kinds {kinds}"])
        traits.update(f"affix {place} {morph}" for place, morph in enumerate(rest[:-4:-1]))
        kin = self._kin(word)
        total = sum(weight for weight, *_ in kin) + _DECAY**5
        for weight, other, stem in kin:
            morphs = read_morphs(self._analyser.known[other])
            ending = "".join(morphs[-1]) if len(morphs) > 1 else morphs[-1].kind
            for name in (
                f"kin {ending}",
                f"kin ends {other[-1]} {morphs[-1].kind}",
                f"rule {word[stem:]} {other[stem:]}",
                f"adds {word[stem:]}",
                f"lacks {other[stem:]}",
            ):
                traits[name] += weight / total  # type: ignore[assignment]
        return traits

    def vectors(self, forms: Sequence[str]) -> Array:
        table = np.zeros((len(forms), max(len(self._columns), 1)), np.float32)
        for row, analysis in enumerate(self._analyser.analyse(forms)):
            for name, value in self._traits(analysis).items():
                if name in self._columns:
                    table[row, self._columns[name]] = value
        return to_bytes(np.sqrt(table))

    def choose_columns(self, forms: Iterable[str]) -> Parameters:
        """The traits that most of these forms have."""
        counts = Counter[str]()
        for analysis in self._analyser.analyse(list(dict.fromkeys(forms))):
            counts.update(self._traits(analysis))
        return Parameters({"columns": [name for name, _ in counts.most_common(_COLUMNS)]}, {})


class AnalysingDescriber(Describer):
    """The sources with this one among them. `keys` also name the analyser's components."""

    def __init__(self, keys: dict[str, str], read: Callable[[str], Parameters]) -> None:
        super().__init__(keys, read)
        self._names = set(keys)

    @cached_property
    def analyser(self) -> Analyser:
        return Analyser(self._read, self._names, self.dictionary)

    def _table(self, name: str) -> Table:
        if name == MORPHEMES:
            return MorphemeVectors(self.analyser, self._read(name).settings["columns"])
        return super()._table(name)

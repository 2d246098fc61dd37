"""A system's file beside a gold file of any kind: CoNLL-U, trees in brackets or segmented words."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from rerank.errors import RerankError
from rerank.treebanks import breakdown, morphemes
from rerank.treebanks.confusions import commonest_confusions
from rerank.treebanks.conllu import parse_conllu, read_conllu
from rerank.treebanks.files import display_name, read_lines
from rerank.treebanks.metrics import Score, Verdict, arc_chances, score_sentences, word_verdicts
from rerank.treebanks.parseval import bracket_verdicts, score_trees
from rerank.treebanks.ptb import holds_trees, parse_ptb


class Gold:
    """`metric` is the main one for its kind. `lines` are the file's, if it has been read."""

    def __init__(self, path: Path, lines: list[str] | None = None) -> None:
        lines, self.name = lines or list(read_lines(path)), display_name(path)
        self.metric = "LAS"
        if morphemes.holds_analyses(lines):
            self.metric = "Words"
        elif holds_trees(lines):
            self.metric = "Brackets"
        self.items = self._parse(lines, self.name, gaps=False)
        if self.metric == "LAS" and all(own.words[0].head is None for own in self.items):
            self.metric = "Morphology"

    def _parse(self, lines: list[str], name: str, gaps: bool) -> list[Any]:
        if self.metric == "Words":
            items: list[Any] = list(morphemes.numbered_analyses(lines, name))
        elif self.metric == "Brackets":
            items = list(parse_ptb(lines, name, gaps=gaps))
        else:
            items = list(parse_conllu(lines, name))
        if not items:
            raise RerankError(f"{name}: has no sentences")
        return items

    def read_like(self, path: Path) -> list[Any]:
        return self._parse(list(read_lines(path)), display_name(path), gaps=True)


class Evaluation:
    def __init__(self, gold: Gold, system: list[Any]) -> None:
        self.metric, self.gold, self._system = gold.metric, gold.items, system
        self._name, self._is_conllu = gold.name, gold.metric in ("LAS", "Morphology")
        if self.metric == "Words":
            self.gold, self._system = morphemes.paired(gold.items, system)

    def scores(self, train: Sequence[Path]) -> dict[str, Score]:
        if self._is_conllu:
            known = {word.form for path in train for own in read_conllu(path) for word in own}
            return score_sentences(self.gold, self._system, known if train else None)
        if train:
            raise RerankError(f"{self._name}: --train goes with CoNLL-U only")
        if self.metric == "Brackets":
            return score_trees(self.gold, self._system)
        return morphemes.score_analyses(self.gold, self._system)

    def confusions(self, count: int) -> list[dict[str, Any]]:
        return (
            commonest_confusions(self.gold, self._system, count)
            if count and self._is_conllu
            else []
        )

    @cached_property
    def verdicts(self) -> list[Verdict]:
        if self._is_conllu:
            return word_verdicts(self.gold, self._system, self.metric)
        if self.metric == "Brackets":
            return bracket_verdicts(self.gold, self._system)
        rights = [ours.morphs == theirs.morphs for ours, theirs in zip(self.gold, self._system)]
        wrong = (Verdict(n, "", False, False) for n, right in enumerate(rights) if not right)
        return [*(Verdict(n, "", True, right) for n, right in enumerate(rights)), *wrong]

    def details(self) -> dict[str, Any] | None:
        """Of sentences. `flawed` pairs those with errors with the system's of the same words."""
        if self.metric == "Words":
            return None

        def forms(sentence: Any) -> tuple[str, ...]:
            return tuple(word.form for word in sentence)

        theirs = {forms(sentence): sentence for sentence in self._system}
        flawed = (self.gold[n] for n in sorted({v.sentence for v in self.verdicts if not v.right}))
        chances = arc_chances(self.gold, self._system) if self.metric == "LAS" else []
        return {
            "metric": self.metric,
            "by_label": breakdown.by_label(self.verdicts),
            "by_length": breakdown.by_length(self.verdicts, self.gold),
            "calibration": breakdown.calibration(chances) if chances else None,
            "flawed": [(own, theirs[forms(own)]) for own in flawed if forms(own) in theirs],
        }


def compared(a: Evaluation, b: Evaluation) -> dict[str, Any]:
    return {"metric": a.metric} | breakdown.paired_bootstrap(a.verdicts, b.verdicts, len(a.gold))

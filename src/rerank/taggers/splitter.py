"""Splitting a token into words: `zum` into `zu dem`, or a clitic off its host.

A rule replaces a prefix and a suffix of the token by words and keeps the stem between them, or
it replaces the whole token.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rerank.caching import cached
from rerank.features.parameters import Parameters, Settings
from rerank.features.spelling import SPELLING, spelling_table
from rerank.features.templates import conjoin, reach_of, stable_hash
from rerank.kernels import Array
from rerank.taggers.atoms import split_atoms
from rerank.taggers.chooser import (
    Choices,
    Chooser,
    Lesson,
    compile_chooser,
    listed_choices,
    train_chooser,
)
from rerank.treebanks.sentence import Sentence, Treebank, words_of

SETTINGS: Settings = {
    "bits": 18,
    "epochs": 5,
    "rate": 0.1,
    "context_columns": list(SPELLING),
    "option_columns": ["rule", "front", "back", "count", "length", "start", "end", "stem"],
    "templates": [
        *conjoin(
            "o.rule",
            """, @source, c.lower, c.lower @source, c.shape, c-1.lower, c+1.lower, c+1.shape,
            c.lower c+1.lower, c.lower c-1.lower, c.lower c+1.suffix1, c.lower c+1.suffix2,
            c.lower c+1.shape, c.lower c-1.suffix2, o.count""",
        ),
        *conjoin(
            "o.front", ", o.count, o.length, o.start, o.end, c.prefix2, c.prefix3, c-1.prefix1"
        ),
        *conjoin("o.back", ", o.count, o.length, o.end, c.suffix2, c.suffix3"),
        *("o.stem", "o.count", "o.count o.length"),
    ],
}


class Rule(NamedTuple):
    prefix: str
    before: tuple[str, ...]
    suffix: str
    after: tuple[str, ...]
    has_stem: bool
    multiword: bool  # otherwise the words are tokens of their own, with no space between


class Split(NamedTuple):
    words: list[str]
    multiword: bool


_KEEP = Rule("", (), "", (), True, False)


def _rule(form: str, words: list[str], multiword: bool) -> Rule:
    if len(words) == 1:
        return _KEEP
    lower, words = form.lower(), [word.lower() for word in words]
    stem = max(range(len(words)), key=lambda i: (words[i] in lower, len(words[i]), i))
    start = lower.find(words[stem]) if stem == 0 else lower.rfind(words[stem])
    # A short token such as `zum` is a fixed contraction, and no model for others.
    if start < 0 or len(words[stem]) < 3 or len(lower) != len(form):
        return Rule(lower, tuple(words), "", (), False, multiword)
    suffix = lower[start + len(words[stem]) :]
    return Rule(
        lower[:start], tuple(words[:stem]), suffix, tuple(words[stem + 1 :]), True, multiword
    )


def _stem(rule: Rule, form: str) -> str:
    return form[len(rule.prefix) : len(form) - len(rule.suffix)] if rule.has_stem else ""


def _apply(rule: Rule, form: str) -> Split:
    words = [*rule.before, *([_stem(rule, form)] if rule.has_stem else []), *rule.after]
    if "".join(words).lower() == form.lower() and sum(map(len, words)) == len(form):
        ends = np.cumsum([len(word) for word in words]).tolist()
        return Split(
            [form[end - len(word) : end] for word, end in zip(words, ends)], rule.multiword
        )
    if len(form) > 1 and form.isupper():
        words = [word.upper() for word in words]
    elif form[0].isupper():
        words[0] = words[0][0].upper() + words[0][1:]
    return Split(words, True)


def _gold_tokens(sentence: Sentence) -> Iterator[tuple[str, Rule]]:
    """The tokens as the segmenter leaves them: it cannot cut between two letters."""
    form, words, multiword = "", [], False
    tokens = list(sentence.tokens())
    for token, following in zip(tokens, [*tokens[1:], None]):
        form += token.form
        words += [word.form for word in sentence.words[token.first - 1 : token.last]]
        multiword = multiword or token.last > token.first
        glued = following and not token.space_after and not splits_between(form, following.form)
        if not glued:
            yield form, _rule(form, words, multiword)
            form, words, multiword = "", [], False


def splits_between(left: str, right: str) -> bool:
    return len(split_atoms(left[-2:] + right[:1]).forms) > len(split_atoms(left[-2:]).forms)


@cached
def _rule_hashes(rule: Rule) -> tuple[int, ...]:
    return tuple(stable_hash(repr(part)) for part in (rule, rule[:2], rule[2:4]))


class _Options:
    """Finds the rules that fit a token."""

    def __init__(self, settings: Settings) -> None:
        self._counts: dict[str, int] = settings["word_counts"]
        self._rules: dict[str, list[Rule]] = defaultdict(list)
        for prefix, before, suffix, after, has_stem, multiword in settings["rules"]:
            self._rules[prefix].append(
                Rule(prefix, tuple(before), suffix, tuple(after), has_stem, multiword)
            )
        self._reach = reach_of(compile_chooser(settings))
        self._longest = max(map(len, self._rules), default=-1)
        rules = [rule for own in self._rules.values() for rule in own]
        self._prefixes = tuple({rule.prefix for rule in rules if rule.prefix and rule.has_stem})
        self._suffixes = tuple({rule.suffix for rule in rules if not rule.prefix})

    def _may_split(self, lower: str) -> bool:
        return (
            lower in self._rules
            or lower.startswith(self._prefixes)
            or lower.endswith(self._suffixes)
        )

    def rules(self, form: str) -> list[Rule]:
        lower = form.lower()
        return [_KEEP] + [
            rule
            for n in range(min(self._longest, len(lower)) + 1)
            for rule in self._rules.get(lower[:n], ())
            if (
                lower.endswith(rule.suffix) and len(form) > n + len(rule.suffix)
                if rule.has_stem
                else n == len(lower)
            )
        ]

    def _option(self, rule: Rule, form: str, own: Sequence[str]) -> tuple[int, ...]:
        stem = _stem(rule, form).lower()
        count = min(max(self._counts.get(stem, 0) - (stem in own), 0), 3) if stem else 4
        ends = (stem[:1], stem[-2:], stem)
        return (*_rule_hashes(rule), count, min(len(stem), 7), *map(stable_hash, ends))

    def choices(
        self, forms: Sequence[str], rules: dict[int, list[Rule]], gold: Sequence[Rule] = ()
    ) -> Choices:
        """For the tokens whose index is in `rules`. A `gold` word is no evidence for itself."""
        options = []
        for i, fitting in rules.items():
            own = [word.lower() for word in _apply(gold[i], forms[i]).words] if gold else []
            options.append([self._option(rule, forms[i], own) for rule in fitting])
        # Only the tokens in doubt and their neighbours are looked at.
        near = {i + step for i in rules for step in range(-self._reach, self._reach + 1)}
        spelling = spelling_table([form if i in near else "" for i, form in enumerate(forms)])
        choices = listed_choices(spelling, options, len(SETTINGS["option_columns"]))
        return choices._replace(rows=np.array(list(rules), np.int64))

    def ambiguous(self, forms: Sequence[str]) -> dict[int, list[Rule]]:
        fitting = ((form, self.rules(form)) for form in set(forms) if self._may_split(form.lower()))
        rules = {form: own for form, own in fitting if len(own) > 1}
        return {i: rules[form] for i, form in enumerate(forms) if form in rules}


class Splitter:
    def __init__(self, parameters: Parameters) -> None:
        self._options = _Options(parameters.settings)
        self._chooser = Chooser(parameters)

    def split(self, forms: Sequence[str], breaks: Array) -> dict[int, Split]:
        """How to split those of a text's tokens that hold several words, by their index."""
        rules = self._options.ambiguous(forms)
        ranks = self._chooser.choose(self._options.choices(forms, rules), breaks) if rules else []
        chosen = ((i, rank) for i, rank in zip(rules, ranks) if rank and " " not in forms[i])
        return {i: _apply(rules[i][rank], forms[i]) for i, rank in chosen}


def train_splitter(treebanks: Sequence[Treebank], settings: Settings, seed: int) -> Parameters:
    texts = [[token for s in t.sentences for token in _gold_tokens(s)] for t in treebanks]
    splits = [any(rule != _KEEP for _, rule in tokens) for tokens in texts]
    # Other sources help only if both they and source 0 split tokens at all.
    wanted = any(split for split, t in zip(splits, treebanks) if t.source == 0)
    teachers = [
        (t, tokens) for t, tokens, split in zip(treebanks, texts, splits) if wanted and split
    ]
    # A split that another source shows once or twice is more likely its mistake, and one of an
    # abbreviation is its own convention.
    support: Counter[Rule] = Counter()
    for treebank, tokens in teachers:
        for form, rule in tokens:
            support[rule] += form.isalpha() if treebank.source else 3
    rules = [rule for rule, count in support.items() if count >= 3 and rule != _KEEP]
    counts = Counter(word.form.lower() for t, _ in teachers for word in words_of(t.sentences))
    settings = {
        **settings,
        "rules": rules,
        "word_counts": {word: min(count, 4) for word, count in counts.most_common(30_000)},
    }
    options, lessons = _Options(settings), []
    for treebank, tokens in teachers:
        forms, gold = [form for form, _ in tokens], [rule for _, rule in tokens]
        fitting = {i: found for i, found in options.ambiguous(forms).items() if gold[i] in found}
        correct = [
            _apply(rule, forms[i]) == _apply(gold[i], forms[i])
            for i in fitting
            for rule in fitting[i]
        ]
        choices = options.choices(forms, fitting, gold)
        lessons.append(Lesson(choices, np.array(correct, bool), treebank.source))
    return train_chooser(lessons, settings, seed)

"""Which tags the tagger may write, when its training files annotate different things."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from rerank.features.parameters import Parameters
from rerank.features.spelling import tag_parts
from rerank.kernels import Array
from rerank.treebanks.sentence import BLANK, Tag, Treebank, Word, words_of


def gold_tag(word: Word, treebank: Treebank) -> Tag:
    """A word's tag, its features in CoNLL-U order, with "" in columns that its file lacks."""
    feats = "|".join(sorted(word.feats.split("|"), key=str.lower))
    return Tag(
        word.upos if "upos" in treebank.columns else "",
        word.xpos if "xpos" in treebank.columns else "",
        feats if "feats" in treebank.columns else "",
    )


def with_tags(treebanks: Sequence[Treebank]) -> list[Treebank]:
    return [t for t in treebanks if t.sentences and t.columns & set(Tag._fields)]


def tag_counts(treebanks: Sequence[Treebank]) -> Counter[Tag]:
    return Counter(gold_tag(word, t) for t in treebanks for word in words_of(t.sentences))


def _pattern(tag: Tag) -> tuple[str, ...]:
    return (tag.upos, *tag.features())


def _completions(tag: Tag, column: str, donors: dict[str, list[Tag]]) -> list[Tag]:
    """`tag` with a column filled in from the most similar tags that have it."""
    alike = donors.get(tag.upos) or [donor for group in donors.values() for donor in group]
    if getattr(tag, column) or not alike:
        return [tag]
    features = tag.features().items()

    def distance(donor: Tag) -> int:
        other_xpos = bool(tag.xpos and donor.xpos and tag.xpos != donor.xpos)
        if not (tag.feats and donor.feats):
            return other_xpos
        return other_xpos + len(features ^ donor.features().items())

    nearest = min(map(distance, alike))
    values = {getattr(donor, column) for donor in alike if distance(donor) == nearest}
    return [tag._replace(**{column: value}) for value in sorted(values)]


def output_tags(treebanks: Sequence[Treebank]) -> list[Tag]:
    """The tags of source 0, completed, and the tags of other sources that fit its conventions.

    A foreign tag fits if source 0 has its values, and its part of speech with the same feature
    names: a small treebank shows few of the cells of each paradigm.
    """
    own = list(tag_counts([t for t in treebanks if t.source == 0]))
    foreign = list(tag_counts([t for t in treebanks if t.source != 0]))
    patterns = {_pattern(tag) for tag in own}
    values = {feature for tag in own for feature in tag.features().items()}
    known = {(tag.upos, tag.feats) for tag in own}
    tags = own + [
        tag._replace(xpos="")
        for tag in foreign
        if tag.features()
        and (tag.upos, tag.feats) not in known
        and _pattern(tag) in patterns
        and values.issuperset(tag.features().items())
    ]
    for column in Tag._fields:
        donors = defaultdict(list)
        having = [tag for tag in own if getattr(tag, column)]
        for donor in having or [tag for tag in foreign if getattr(tag, column)]:
            donors[donor.upos].append(donor)
        tags = list(dict.fromkeys(new for tag in tags for new in _completions(tag, column, donors)))
    return tags


def inventories(treebanks: Sequence[Treebank]) -> tuple[list[list[Tag]], list[list[Array]]]:
    """For each file, the tags that compete in it, and its sentences' gold indices among them.

    So a file without FEATS says nothing about them, and a foreign tag never competes with ours.
    """
    found, gold = [], []
    for treebank in treebanks:
        kind = (treebank.source, treebank.columns)
        found.append(list(tag_counts([t for t in treebanks if (t.source, t.columns) == kind])))
        indices = {tag: index for index, tag in enumerate(found[-1])}
        gold.append(
            [np.array([indices[gold_tag(w, treebank)] for w in s]) for s in treebank.sentences]
        )
    return found, gold


def parts_and_wholes(tag: Tag) -> tuple[str, ...]:
    return (*tag_parts(tag), f"morph {tag.upos} {tag.feats}", f"tag {' '.join(tag)}")


def choose_classes(treebanks: Sequence[Treebank], most: int, start: Parameters | None) -> list[str]:
    """What a tag's score is summed from: its parts and, for a common tag, the whole."""
    counts = Counter[str]()
    for tag, count in tag_counts(treebanks).items():
        *parts, morph, whole = parts_and_wholes(tag)
        counts.update(
            dict.fromkeys([*parts, morph] if tag.xpos == "" else [*parts, morph, whole], count)
        )
    ranked = sorted(counts, key=lambda name: (name.startswith(("morph ", "tag ")), -counts[name]))
    # Pretraining leaves room for what only the later files have.
    room = most if any(t.source == 0 for t in treebanks) else most * 2 // 3
    return list(dict.fromkeys([*(start.settings["classes"] if start else []), *ranked]))[:room]


def class_table(
    tags: Sequence[Tag],
    names: Sequence[str],
    classes_of: Callable[[Tag], Sequence[str]] = parts_and_wholes,
) -> Array:
    """Each tag's indices [tag, most classes] among `names`, padded with their number."""
    classes = {name: index for index, name in enumerate(names)}
    rows = [[classes[name] for name in classes_of(tag) if name in classes] for tag in tags]
    table = np.full((len(tags), max(map(len, rows))), len(classes), np.uint32)
    for tag, row in enumerate(rows):
        table[tag, : len(row)] = row
    return table


def written(tag: Tag) -> Tag:
    return Tag(*(value or BLANK for value in tag))

"""Which tags the tagger may write, when its training files annotate different things."""

from collections import Counter, defaultdict
from collections.abc import Sequence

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


def written(tag: Tag) -> Tag:
    return Tag(*(value or BLANK for value in tag))

"""Results with their n-best trees, as JSON Lines, as CoNLL-U and in brackets."""

import json
from typing import Any

from rerank.errors import RerankError
from rerank.treebanks.chunks import flat_tree, iob_tags
from rerank.treebanks.conllu import format_conllu
from rerank.treebanks.phrase_tree import PhraseTree
from rerank.treebanks.sentence import Alternative, Sentence, Word, with_misc

_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "misc", "start", "end")
_DRAWN = 20


def _word(word: Word) -> dict[str, Any]:
    tags = [{**tag._asdict(), "probability": round(p, 4)} for tag, p in word.tags]
    record = {**{name: getattr(word, name) for name in _FIELDS}, "tags": tags}
    for name in ("arc_probability", "tag_probability"):
        if (chance := getattr(word, name)) is not None:
            record[name] = round(chance, 4)
    return record


def _standing(tree: Alternative | PhraseTree) -> dict[str, Any]:
    return {
        "rank": tree.rank,
        "probability": float(f"{tree.probability:.6g}"),
        "scores": {name: round(score, 4) for name, score in tree.scores.items()},
    }


def format_jsonl(sentence: Sentence) -> str:
    record: dict[str, Any] = {
        "sent_id": sentence.comment("sent_id"),
        "text": sentence.comment("text"),
        "start": sentence.words[0].start,
        "end": sentence.words[-1].end,
        "comments": sentence.comments,
        "words": [_word(word) for word in sentence.words],
        "multiwords": [token._asdict() for token in sentence.multiwords],
        "nbest": [
            {**_standing(tree), "heads": tree.heads, "deprels": tree.deprels}
            for tree in sentence.nbest
        ],
    }
    if sentence.confidence is not None:
        record["confidence"] = float(f"{sentence.confidence:.4g}")
    if sentence.trees:
        record["trees"] = [{**_standing(tree), "tree": str(tree)} for tree in sentence.trees]
    if sentence.chunks is not None:
        record["chunks"] = [chunk._asdict() for chunk in sentence.chunks]
    return json.dumps(record, ensure_ascii=False) + "\n"


def format_ptb(sentence: Sentence, *, nbest: bool = False) -> str:
    """The best tree on one line or, with `nbest`, a line for each tree and a blank one."""
    if not sentence.trees:
        raise RerankError("the sentence has no phrase structure; parse it with phrases=True")
    return "".join(f"{tree}\n" for tree in sentence.trees[: None if nbest else 1]) + "\n" * nbest


def _chunked(sentence: Sentence) -> PhraseTree:
    if sentence.chunks is None:
        raise RerankError("the sentence has no chunks; make it with Model.chunk")
    tags = [word.part_of_speech for word in sentence]
    return flat_tree([word.form for word in sentence], tags, sentence.chunks)


def format_iob(sentence: Sentence) -> str:
    """A line a word, with its tag and its chunk tag, and a blank line."""
    tree = _chunked(sentence)
    rows = zip(tree.words, tree.tags, iob_tags(tree.phrases[1:], len(sentence)))
    return "".join([f"{form}\t{tag}\t{chunk}\n" for form, tag, chunk in rows]) + "\n"


def format_brackets(sentence: Sentence) -> str:
    return f"{_chunked(sentence)}\n"


def format_nbest(sentence: Sentence) -> str:
    """A CoNLL-U sentence for each tree. Later ones add their rank to the id, to keep it unique."""
    blocks = []
    for tree in sentence.nbest:
        if tree.rank == 1:
            comments = [
                c for c in sentence.comments if not c.startswith(("# rank =", "# probability ="))
            ]
        else:
            comments = [
                f"# sent_id = {sentence.comment('sent_id')}-rank{tree.rank}",
                f"# text = {sentence.comment('text')}",
            ]
        comments += [f"# rank = {tree.rank}", f"# probability = {tree.probability:.6g}"]
        words = sentence.with_tree(tree).words
        for word, first in zip(words, sentence.words if tree.rank > 1 else ()):
            if (word.head, word.deprel) != (first.head, first.deprel):
                word.misc = with_misc(word.misc, ArcProb=None)
        blocks.append(format_conllu(Sentence(words, sentence.multiwords, comments)))
    return "".join(blocks)


class Document(list[Sentence]):
    """The sentences of a text."""

    def to_conllu(self, *, nbest: bool = False) -> str:
        """The best tree of each sentence or, with `nbest`, all its trees."""
        return "".join(map(format_nbest if nbest else format_conllu, self))

    def to_ptb(self, *, nbest: bool = False) -> str:
        """Likewise for phrase structure, a tree a line."""
        return "".join(format_ptb(sentence, nbest=nbest) for sentence in self)

    def to_iob(self) -> str:
        return "".join(map(format_iob, self))

    def to_brackets(self) -> str:
        """The chunks, as a flat tree a line."""
        return "".join(map(format_brackets, self))

    def to_jsonl(self) -> str:
        return "".join(map(format_jsonl, self))

    def to_nltk(self) -> list[Any]:
        return [sentence.to_nltk() for sentence in self]

    def to_networkx(self) -> list[Any]:
        return [sentence.to_networkx() for sentence in self]

    def _repr_html_(self) -> str:
        drawn = (f'<div style="overflow-x:auto">{s.to_svg()}</div>' for s in self[:_DRAWN])
        return "".join(drawn) + f"<p>and {len(self) - _DRAWN:,} more</p>" * (len(self) > _DRAWN)

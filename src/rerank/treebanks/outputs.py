"""Results with their n-best trees, as JSON Lines and as CoNLL-U."""

import json
from dataclasses import replace
from typing import Any

from rerank.treebanks.conllu import format_conllu
from rerank.treebanks.sentence import Sentence, Word

_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "misc", "start", "end")


def _word(word: Word) -> dict[str, Any]:
    tags = [{**tag._asdict(), "probability": round(p, 4)} for tag, p in word.tags]
    return {**{name: getattr(word, name) for name in _FIELDS}, "tags": tags}


def format_jsonl(sentence: Sentence) -> str:
    record = {
        "sent_id": sentence.comment("sent_id"),
        "text": sentence.comment("text"),
        "start": sentence.words[0].start,
        "end": sentence.words[-1].end,
        "comments": sentence.comments,
        "words": [_word(word) for word in sentence.words],
        "multiwords": [token._asdict() for token in sentence.multiwords],
        "nbest": [
            {
                "rank": tree.rank,
                "probability": float(f"{tree.probability:.6g}"),
                "scores": {name: round(score, 4) for name, score in tree.scores.items()},
                "heads": tree.heads,
                "deprels": tree.deprels,
            }
            for tree in sentence.nbest
        ],
    }
    return json.dumps(record, ensure_ascii=False) + "\n"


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
        words = [
            replace(word, head=head, deprel=deprel)
            for word, head, deprel in zip(sentence.words, tree.heads, tree.deprels)
        ]
        blocks.append(format_conllu(Sentence(words, sentence.multiwords, comments)))
    return "".join(blocks)


class Document(list[Sentence]):
    """The sentences of a text."""

    def to_conllu(self, *, nbest: bool = False) -> str:
        """The best tree of each sentence or, with `nbest`, all its trees."""
        return "".join(map(format_nbest if nbest else format_conllu, self))

    def to_jsonl(self) -> str:
        return "".join(map(format_jsonl, self))

"""What the reranker sees of a phrase-structure tree.

The hashed features follow Collins (2000) and Charniak and Johnson (2005). Like those of dependency
trees, all are relative to the list's first tree.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse

from rerank.features.columns import Columns
from rerank.features.parameters import Settings
from rerank.features.phrases import heads, per_bracket
from rerank.features.spelling import morphology_table
from rerank.features.templates import conjoin, stable_hash
from rerank.kernels import Array
from rerank.treebanks.brackets import CHAIN, PhraseCandidates
from rerank.treebanks.phrase_tree import unescape
from rerank.treebanks.sentence import Sentence, Tag, words_of

SETTINGS: Settings = {
    "bits": 15,
    "bracket_groups": {
        "rules": conjoin("@kind", "@rule, @rule @parent, @parent @grandparent, @rule d.word"),
        "ngrams": conjoin("@kind @parent", ", @before, @before @earlier, @before @after"),
        "heads": conjoin(
            "@kind @parent",
            """d.word, h.word, d.word h.word, d.word h.upos, d.upos h.upos @distance,
            d.word @grandparent, d.word g.word, d.upos g.upos""",
        ),
        "edges": conjoin(
            "@kind",
            """l-1.upos, r+1.upos, l-1.word, r+1.word, l.word, l-1.upos l.upos, r.upos r+1.upos,
            l-1.mark r+1.mark, l.mark r.mark""",
        ),
        "heaviness": conjoin("@kind @width", ", @rest, r+1.mark, @parent"),
        "branching": ["@spine", "@spine @kind"],
        "parallelism": ["@parallel @before", "@parallel @kind"],
        "agreement": conjoin(
            "@kind @parent", "@agreement, @agreement d.upos h.upos, d.core h.core"
        ),
    },
}
_AGREEING = 5
_DENSE = [*["scores"] * 4, *["first"] * 6, "size"]


def describe(sentences: Sequence[Sentence]) -> Settings:
    """What the features need to know of a treebank: head rules, tags, and what may agree."""
    tags = Counter(word.gold or word.tag for word in words_of(sentences))
    names = Counter[str]()
    for tag, count in tags.items():
        names.update(dict.fromkeys(tag.features(), count))
    return {
        "head_rules": heads.learn_head_rules(sentence.trees[0] for sentence in sentences),
        "tags": sorted({tag.upos for tag in tags}),
        "agreeing": [name for name, _ in names.most_common(_AGREEING)],
    }


@lru_cache(maxsize=100_000)
def _spelling(form: str) -> tuple[int, int]:
    """Hashes of a word and, if it is punctuation, of the mark."""
    word = stable_hash(form.lower())
    return word, 0 if any(map(str.isalnum, unescape(form))) else word


class PhraseFeatures:
    """`settings` are `SETTINGS` with the model's `chains` and what `describe` found."""

    def __init__(self, settings: Settings) -> None:
        chains, tags, hashed = settings["chains"], settings["tags"], settings["bracket_groups"]
        self.columns = Columns(_DENSE, hashed, settings["bits"])
        self._sizes = np.array([len(chain) for chain in chains])
        self._brackets = per_bracket.BracketFeatures(
            per_bracket.compile_bracket_templates(self.columns.templates),
            self.columns.offsets,
            self.columns.mask,
            heads.head_ranks(settings["head_rules"], chains, tags),
        )
        numbers = {tag: number for number, tag in enumerate(tags)}

        @lru_cache(maxsize=10_000)
        def described(tag: Tag) -> list[int]:
            own = tag.features()
            values = (stable_hash(own[name]) if name in own else 0 for name in settings["agreeing"])
            return [len(chains) + numbers.get(tag.upos, len(tags)), *values]

        self._described = described

    def _words(self, sentence: Sentence) -> per_bracket.Words:
        tags = [word.tag for word in sentence]
        spelling = np.array([_spelling(word.form) for word in sentence], np.uint32)
        described = np.array(list(map(self._described, tags)))
        table = np.hstack([spelling, morphology_table(tags)])
        return per_bracket.Words(table, described[:, 0].copy(), described[:, 1:].copy())

    def _whole_trees(self, candidates: PhraseCandidates, words: int) -> Array:
        """The parsers' scores, who ranks the tree first, and the number of phrases."""
        scores = candidates.scores.reshape(len(candidates.scores), -1)
        scores = scores - scores[0]
        sizes = self._sizes[candidates.brackets[:, :, CHAIN]].sum(1)
        return np.column_stack(
            [scores, scores / np.sqrt(words), candidates.ranks == 1, sizes - sizes[0]]
        )

    def matrix(
        self, sentences: Sequence[Sentence], lists: Sequence[PhraseCandidates]
    ) -> sparse.coo_array:
        """A row for each tree of each list."""
        return self.columns.matrix(
            [self._whole_trees(own, len(sentence)) for sentence, own in zip(sentences, lists)],
            [
                per_bracket.bracket_entries(self._brackets, self._words(sentence), own.brackets)
                for sentence, own in zip(sentences, lists)
            ],
        )

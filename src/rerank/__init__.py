"""Tagging and reranked parsing for morphologically rich languages."""

from typing import TYPE_CHECKING, Any

from rerank.api.inspecting import combine, explain, review
from rerank.api.models import load, models
from rerank.api.rescoring import rescore
from rerank.api.scoring import compare, confusions, evaluate, oracle
from rerank.api.training import jackknife, train
from rerank.errors import RerankError
from rerank.plugins import register_feature, register_parser
from rerank.treebanks.morphemes import Analysis, Morph
from rerank.treebanks.outputs import Document
from rerank.treebanks.phrase_tree import Phrase, PhraseTree
from rerank.treebanks.sentence import Alternative, Sentence, Tag, Token, Word

if TYPE_CHECKING:
    from rerank.model import Model

__all__ = [
    "Alternative",
    "Analysis",
    "Document",
    "Model",
    "Morph",
    "Phrase",
    "PhraseTree",
    "RerankError",
    "Sentence",
    "Tag",
    "Token",
    "Word",
    "combine",
    "compare",
    "confusions",
    "evaluate",
    "explain",
    "jackknife",
    "load",
    "models",
    "oracle",
    "register_feature",
    "register_parser",
    "rescore",
    "review",
    "train",
]


def __getattr__(name: str) -> Any:
    if name == "Model":  # imports torch, which takes a second
        from rerank.model import Model

        return Model
    raise AttributeError(f"module 'rerank' has no attribute {name!r}")

"""The phrase-structure half of a training run."""

from dataclasses import replace
from pathlib import Path

from rerank.corpus import Corpus
from rerank.features import phrases
from rerank.jackknifing import Outcome, jackknife
from rerank.parsers.constituency import grammars, spans
from rerank.parsers.constituency.cycles import choose_cycles
from rerank.parsers.constituency.grammar_training import train_grammars
from rerank.parsers.constituency.span_training import train_spans
from rerank.phrase_merging import LIST_SIZES, PARSERS
from rerank.phrase_model import PREFIX, plain_trees, shown_words
from rerank.reranker import ranked
from rerank.stages import Job, Stages, load
from rerank.taggers import chunker
from rerank.taggers.tagger import TAGGERS
from rerank.training import jobs
from rerank.training.plan import Options, folds_with_dev, neural_share, size, tuning, without_scores
from rerank.training.preprocessing import Preprocessing
from rerank.treebanks.brackets import PhraseCandidates, chain_set
from rerank.treebanks.folds import text_key, word_key
from rerank.treebanks.outputs import Document
from rerank.treebanks.phrase_tree import Phrase, PhraseTree, join_tag, unescape
from rerank.treebanks.sentence import Treebank, Word

_TAGGERS = {"fast": ["crf"], "balanced": ["crf"], "best": list(TAGGERS)}
_GRAMMAR_COST, _SPAN_COST = 80, 3000


def _as_text(treebank: Treebank) -> Treebank:
    """With the words as a text has them, for the tokenizer."""
    return treebank.having(
        [
            replace(s, words=[Word(w.id, unescape(w.form)) for w in s], trees=[])
            for s in treebank.sentences
        ]
    )


class PhraseRun:
    def __init__(self, corpus: Corpus, options: Options, sources: dict[str, Path]) -> None:
        self._corpus, self._options, self._sources = corpus, options, sources
        self._preprocessing = Preprocessing(
            corpus, options, sources, _TAGGERS, " for phrases", lemmas=False
        )
        self.taggers = self._preprocessing.taggers
        self._sentences = [sentence for treebank in corpus.train for sentence in treebank.sentences]
        self._chains = chain_set(sentence.trees[0] for sentence in self._sentences)
        self._whole = options.preset != "fast"
        self._grammars = options.grammars if self._whole else 1
        self._taggers: list[dict[str, Path]] = []
        self._parsers: list[Outcome] = []

    def costs(self) -> dict[str, float]:
        words = size(self._corpus.train)
        rounds = self._options.folds if self._whole else 1
        parsers = _GRAMMAR_COST * self._grammars + _SPAN_COST * neural_share(words)
        return self._preprocessing.costs() | {
            "cycles of the grammars": 1000 * words,
            "grammars and span parsers": parsers * words * rounds + 3e7,
            "n-best lists of phrases": 100 * words * rounds,
            "reranker for phrases": (200 * rounds + chunker.COST) * words,
            "phrases for the dependency reranker": 0,
        }

    def _train_parsers(self, stages: Stages, count: int) -> dict[str, Job]:
        """Returns the job for the one grammar without replacement, which `oracle` compares."""
        self._taggers = self._preprocessing.train_taggers(stages)
        train, dev, _ = self._preprocessing.tagged()
        seed, folds = self._options.seed, folds_with_dev(train, dev, [], count)
        shared = {"chains": self._chains, "headed": False, "sources": 1}
        settings = grammars.SETTINGS | shared | {"grammars": self._grammars}
        job = Job(
            choose_cycles, (folds[-1].training, settings, seed, folds[-1].held_out), reports=True
        )
        settings["cycles"] = load(*stages.run("cycles of the grammars", [job])).settings["cycles"]

        def trainer(treebanks: list[Treebank]) -> dict[str, Job]:
            cost = _GRAMMAR_COST * self._grammars
            tuned = self._options.fine_tune and treebanks is folds[-1].training
            own = spans.SETTINGS | shared | (tuning(self._sources) if tuned else {})
            return {
                "grammars": Job(train_grammars, (treebanks, settings, seed), cost, True),
                "spans": Job(train_spans, (treebanks, own, seed), _SPAN_COST, True),
            }

        def predictor(models: dict[str, Path], held_out: Treebank) -> Job:
            return Job(jobs.predict_phrase_lists, (models, held_out, LIST_SIZES), held_out.size)

        names = ("grammars and span parsers", "n-best lists of phrases")
        self._parsers = jackknife(stages, names, folds, trainer, predictor)
        plain = settings | {"grammars": 1, "views": ["plain"]}
        return {"plain": Job(train_grammars, (train, plain, seed))}

    def components(self, stages: Stages) -> dict[str, Path]:
        components = self._preprocessing.train_tokenizer(
            stages, list(map(_as_text, self._corpus.train))
        )
        last = self._train_parsers(stages, self._options.folds if self._whole else 0)
        if self._whole:
            settings = phrases.SETTINGS | phrases.describe(self._sentences)
            settings |= {"chains": self._chains, "parsers": PARSERS, "list_size": LIST_SIZES}
            held_out = [outcome.held_out for outcome in self._parsers]
            predictions = dict(enumerate(outcome.prediction for outcome in self._parsers))
            last["reranker"] = Job(
                jobs.fit_reranker, (held_out, predictions, settings), 10, reranks=True
            )
        arguments = (self._preprocessing.tagged()[0], chunker.SETTINGS, self._options.seed)
        last["chunker"] = Job(chunker.train_chunker, arguments, 5, reports=True)
        components |= stages.run_named("reranker for phrases", last)
        if self._whole:
            components["reranker"] = without_scores(stages, components["reranker"])
        components |= self._taggers[-1] | self._parsers[-1].models
        return {PREFIX + name: path for name, path in components.items()}

    def with_parses(self, stages: Stages, treebanks: list[Treebank]) -> list[Treebank]:
        """Other treebanks' sentences with the best tree of grammars that never saw their text."""
        folds = {
            word_key(sentence): fold
            for fold, outcome in enumerate(self._parsers[:-1])
            for sentence in outcome.held_out.sentences
        }
        shares = [treebanks[0].having([]) for _ in self._parsers]
        for sentence in (sentence for treebank in treebanks for sentence in treebank.sentences):
            fold = folds.get(word_key(sentence), folds.get(text_key(sentence), -1))
            shares[fold].sentences.append(sentence)
        parsing = [
            Job(
                jobs.predict_phrases,
                (tagger | {"grammars": parser.models["grammars"]}, share, self.taggers["fast"]),
            )
            for tagger, parser, share in zip(self._taggers, self._parsers, shares)
        ]
        parsed = {}
        for share, path in zip(shares, stages.run("phrases for the dependency reranker", parsing)):
            for sentence, (words, tags, own) in zip(share.sentences, load(path).settings["trees"]):
                tree = PhraseTree(words, tags, [Phrase(*phrase) for phrase in own])
                parsed[id(sentence)] = replace(sentence, trees=[tree])
        return [t.having([parsed[id(sentence)] for sentence in t.sentences]) for t in treebanks]

    def fold_files(self, stages: Stages) -> dict[str, str]:
        """For each fold, its held-out trees with predicted tags, and their scored lists."""
        self._train_parsers(stages, self._options.folds)
        files = {}
        for number, (_, held_out, prediction) in enumerate(self._parsers, 1):
            gold, listed = Document(), Document()
            lists = jobs.unpack_lists(load(prediction), PhraseCandidates)
            for sentence, own in zip(held_out.sentences, lists):
                tags = [join_tag(word.upos, "", word.feats) for word in sentence]
                gold.append(replace(sentence, trees=[replace(sentence.trees[0], tags=tags)]))
                order = ranked(own.scores.sum((1, 2)), len(own.scores))
                trees = plain_trees(
                    sentence, own.brackets[[tree for _, tree, _ in order]], self._chains
                )
                for tree, (rank, row, probability) in zip(trees, order):
                    tree.rank, tree.probability = rank, probability
                    tree.scores = dict(zip(PARSERS, own.scores[row].sum(1).tolist()))
                listed.append(replace(sentence, words=shown_words(sentence, sentence), trees=trees))
            files[f"fold{number}.ptb"] = gold.to_ptb()
            files[f"fold{number}.ptb.jsonl"] = listed.to_jsonl()
        return files

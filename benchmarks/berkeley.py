"""Training time and words per second on one core, beside the Berkeley parser.

python benchmarks/berkeley.py TREES_FOLDER MODELS_FOLDER BERKELEY_JAR [TREEBANK...]
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

# Before numpy and torch count the cores.
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

from phrases import TREEBANKS, load_or_train
from tables import print_columns

import rerank
from rerank.parsers.constituency import grammars
from rerank.parsers.constituency.grammar_training import train_grammars
from rerank.taggers.crf_tagger import CrfTagger
from rerank.tree_corpus import read_trees
from rerank.treebanks.brackets import chain_set
from rerank.treebanks.phrase_tree import split_label

RUNS = 3
CYCLES = 4


def without_functions(sentence):
    tree = sentence.trees[0]
    phrases = [p._replace(label=split_label(p.label).category) for p in tree.phrases]
    return replace(tree, tags=[word.upos for word in sentence], phrases=phrases)


def cpu_seconds(work):
    start = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - start


def train_peer(jar, treebank, grammar):
    trees = grammar.with_suffix(".ptb")
    trees.write_text("".join(f"{without_functions(s)}\n" for s in treebank.sentences), "utf-8")
    command = ["java", "-cp", jar, "edu.berkeley.nlp.PCFGLA.GrammarTrainer", "-path", trees]
    command += ["-treebank", "SINGLEFILE", "-out", grammar, "-SMcycles", str(CYCLES)]
    subprocess.run(command, check=True, capture_output=True)


def train_grammar(treebank):
    shared = {"chains": chain_set(s.trees[0] for s in treebank.sentences), "headed": False}
    train_grammars([treebank], grammars.SETTINGS | shared | {"grammars": 1, "cycles": CYCLES}, 1)


def training_times(jar, treebank, grammar):
    few = treebank.having(treebank.sentences[:20])
    tagging = partial(CrfTagger.train, settings=CrfTagger.SETTINGS, seed=1)
    train_grammar(few), tagging([few])  # compiles
    return {
        "Training, CPU seconds: Berkeley": cpu_seconds(lambda: train_peer(jar, treebank, grammar)),
        "Training: one grammar": cpu_seconds(lambda: train_grammar(treebank)),
        "Training: its tagger": cpu_seconds(lambda: tagging([treebank])),
    }


def speeds(jar, grammar, model, test, output):
    """Also writes the peer's trees to `output`."""
    lines = [" ".join(sentence.trees[0].words) + "\n" for sentence in test.sentences]
    command = ["java", "-jar", jar, "-gr", grammar]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8", "bufsize": 1}
    with subprocess.Popen(command, **pipes) as peer:

        def berkeley(lines):
            trees = [peer.stdin.write(line) and peer.stdout.readline() for line in lines]
            output.write_text("".join(trees), "utf-8")

        def ours(preset, lines):
            model.parse("".join(lines), source="tokens", preset=preset).to_ptb()

        systems = {
            "Words a second: Berkeley": berkeley,
            "Words a second: one grammar, `fast`": partial(ours, "fast"),
            "Words a second: whole system": partial(ours, "balanced"),
        }
        seconds = {name: [] for name in systems}
        for parse in systems.values():
            parse(lines[:100])  # loads the models, and lets the JVM compile
        for _ in range(RUNS):
            for name, parse in systems.items():
                start = time.perf_counter()
                parse(lines)
                seconds[name].append(time.perf_counter() - start)
    return {name: test.size / median(runs) for name, runs in seconds.items()}


def main(data, models, jar, *treebanks):
    columns, accuracy = {}, {}
    for name in treebanks or TREEBANKS:
        test = Path(data, name, "test.ptb")
        with tempfile.TemporaryDirectory() as scratch:
            grammar, output = Path(scratch, "peer.gr"), Path(scratch, "parsed.ptb")
            columns[name] = training_times(jar, read_trees(Path(data, name, "train.ptb")), grammar)
            model = load_or_train(data, models, name)
            columns[name] |= speeds(jar, grammar, model, read_trees(test), output)
            accuracy[name] = {"Berkeley, F1": rerank.evaluate(test, output)["Brackets"]["f1"]}
    print_columns(columns, ",.0f")
    print_columns(accuracy)


if __name__ == "__main__":
    main(*sys.argv[1:])

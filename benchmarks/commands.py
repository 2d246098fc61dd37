"""Seconds on one core for each command as a whole process, and for its Python twin, model loaded.

python benchmarks/commands.py DATA MODELS_FOLDER [WORDS...] [COMMAND...]

`segment` and `rescore` need the models of `make morphemes` and `make rescoring`.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from tables import print_columns
from timing import RERANK, SENTENCE, run, wikipedia

import rerank
from rerank.treebanks.conllu import read_conllu

SIZES = (10, 100_000, 1_000_000)
MODELS = {"segment": "ru_lemmas_morphemes", "rescore": "ru_rescoring"}
# Their output is for reading, or they take half an hour on a million words.
MOST_WORDS = {"explain": 2000, "oracle": 100_000, "rescore": 100_000, "segment": 100_000}
# Each command's arguments and its twin, in a folder of inputs.
TWINS = {
    "parse": ("{}/text", lambda m, f: m.parse(_text(f)).to_conllu()),
    "parse --confidence": ("{}/text", lambda m, f: m.parse(_text(f), confidence=True).to_conllu()),
    "parse --nbest 10": ("{}/text", lambda m, f: m.parse(_text(f), nbest=10).to_conllu(nbest=True)),
    "parse --to ptb": ("{}/text", lambda m, f: m.parse(_text(f), phrases=True).to_ptb()),
    "tag": ("{}/text", lambda m, f: m.tag(_text(f)).to_conllu()),
    "chunk": ("{}/text", lambda m, f: m.chunk(_text(f)).to_iob()),
    "segment": ("{}/words", lambda m, f: list(map(str, m.segment(_text(f, "words"))))),
    "rescore": ("{}/lists", lambda m, f: rerank.rescore(m, f / "lists")),
    "explain": (None, lambda m, f: rerank.explain(m, _text(f))),
    "review": ("{}/trees.conllu", lambda m, f: rerank.review(m, f / "trees.conllu", top=30)),
    "combine": ("{}/trees.conllu", lambda m, f: rerank.combine(m, f / "trees.conllu").to_conllu()),
    "oracle": ("{}/trees.conllu", lambda m, f: rerank.oracle(m, f / "trees.conllu")),
    "eval": (
        "{0}/trees.conllu {0}/trees.conllu",
        lambda _, f: rerank.evaluate(*[f / "trees.conllu"] * 2),
    ),
    "models": ("", lambda *_: rerank.models()),
}


def _text(folder, name="text"):
    return (folder / name).read_text("utf-8")


def write_inputs(data, folder, words):
    """The lists are Russian sentences, each with a word left out in turn."""
    folder.mkdir()
    (folder / "text").write_text(wikipedia(data, words) if words > 10 else SENTENCE, "utf-8")
    parsing = ["parse", "--lang", "de", "--preset", "fast", folder / "text"]
    run([*RERANK, *parsing, "-o", folder / "trees.conllu"])
    lemmas = (data / f"morphemes/ru_tikhonov/{own}.tsv" for own in ("test", "dev", "train"))
    lines = [line for path in lemmas for line in path.read_text("utf-8").splitlines(True)]
    (folder / "words").write_text("".join(own.split()[0] + "\n" for own in lines[:words]), "utf-8")
    with (folder / "lists").open("w", encoding="utf-8") as file:
        for sentence in read_conllu(data / "ud/ru_taiga/train.conllu"):
            forms = [word.form for word in sentence]
            texts = [" ".join(forms[:i] + forms[i + 1 :]) for i in range(min(len(forms), 10))]
            print(json.dumps({"hypotheses": [{"text": t, "score": 0} for t in texts]}), file=file)
            if (words := words - len(texts) * len(forms)) <= 0:
                break


def time_twin(name, model, warming, folder):
    loaded, twin = rerank.load(model), TWINS[name][1]
    twin(loaded, Path(warming))
    start = time.perf_counter()
    twin(loaded, Path(folder))
    print(time.perf_counter() - start)


def times(name, models, warming, folder):
    model = models / MODELS[name] if name in MODELS else rerank.models()["de"]["folder"]
    template = TWINS[name][0]
    arguments = [_text(folder)] if template is None else template.format(folder).split()
    arguments += ["--model", model] * (name not in ("eval", "models"))
    whole = run([*RERANK, *name.split(), *arguments], keep_output=False).seconds
    return whole, float(
        run([sys.executable, __file__, "--one", name, model, warming, folder]).output
    )


def main(data, models, *chosen):
    sizes, columns = [int(own) for own in chosen if own.isdigit()], {}
    commands = [own for own in chosen if not own.isdigit()] or TWINS
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(data), warming := Path(scratch, "warming"), 30)
        for words in sizes or SIZES:
            write_inputs(Path(data), folder := Path(scratch, str(words)), words)
            names = [name for name in commands if words <= MOST_WORDS.get(name, words)]
            found = [times(name, Path(models), warming, folder) for name in names]
            for kind, seconds in zip(("command", "Python"), zip(*found)):
                columns[f"{words:,}: {kind}"] = dict(zip(names, seconds))
    print_columns(columns, ".3g")


if __name__ == "__main__":
    time_twin(*sys.argv[2:]) if sys.argv[1] == "--one" else main(*sys.argv[1:])

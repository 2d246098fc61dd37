"""What each source adds to each tagger, on test sets.

python benchmarks/tagging.py DATA MODELS_FOLDER
"""

import sys
from dataclasses import replace
from pathlib import Path

from tables import print_rows

import rerank
from rerank.treebanks.conllu import read_conllu
from rerank.treebanks.metrics import score_sentences

ENCODER = "FacebookAI/xlm-roberta-base"
TAGGERS = {
    "`crf`": ["crf"],
    "`hybrid`": ["hybrid"],
    "`bilstm`": ["bilstm"],
    "The last two": ["bilstm", "hybrid"],
    "All three": ["crf", "bilstm", "hybrid"],
}


def runs(data):
    """Each treebank, with a name for its sources and their options."""
    yield "de_gsd", "none", {}
    yield "de_gsd", "raw", {"raw": data / "raw/de_wikipedia.txt.gz"}
    yield "de_gsd", "dictionary", {"dictionary": data / "dictionaries/de_morphy.tsv.gz"}
    yield "de_gsd", "encoder", {"encoder": ENCODER}
    yield "ru_taiga", "none", {}
    yield "ru_taiga", "dictionary", {"dictionary": "pymorphy3"}
    yield "ru_taiga", "encoder", {"encoder": ENCODER}


def train_taggers(folder, out, options):
    """Without the trees, so that no parser is trained."""
    if out.exists():
        return rerank.load(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    bare = rerank.Document(
        replace(s, words=[replace(word, head=None, deprel="_") for word in s])
        for s in read_conllu(folder / "train.conllu")
    )
    train = out.with_suffix(".conllu")
    train.write_text(bare.to_conllu(), "utf-8")
    return rerank.train("x", train, dev=folder / "dev.conllu", out=out, preset="best", **options)


def main(data, models):
    rows = []
    for name, source, options in runs(Path(data)):
        folder = Path(data, "ud", name)
        model = train_taggers(folder, Path(models, f"{name}_tagger_{source}"), options)
        known = {word.form for s in read_conllu(folder / "train.conllu") for word in s}
        gold, cells = read_conllu(folder / "test.conllu"), []
        for taggers in TAGGERS.values():
            model.manifest["taggers"]["balanced"] = taggers
            scores = score_sentences(gold, list(model.annotate(gold, trees=False)), known)
            cells.append(f"{scores['Morphology'].f1:.2f} / {scores['Unknown Morphology'].f1:.1f}")
        rows.append([f"`{name}`", source, *cells, f"{scores['Lemmas'].f1:.2f}"])
    print_rows(["Treebank", "Source", *TAGGERS, "Lemmas"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""`combine` with UDPipe 1, with an encoder model and with another seed. Gold tokens.

python benchmarks/combining.py UD_FOLDER MODELS_FOLDER [SPLIT [TREEBANK...]]
"""

import sys
from pathlib import Path

import udpipe_peer
from confidence import load
from tables import print_rows

import rerank
from rerank.treebanks.conllu import read_conllu
from rerank.treebanks.metrics import score_sentences
from rerank.treebanks.nbest_files import read_lists


def udpipe(folder, models):
    parse = udpipe_peer.load(udpipe_peer.model_for(folder, Path(models)))
    return lambda gold: parse(rerank.Document(s.bare() for s in gold).to_conllu(), "conllu")


def ours(model, preset, nbest=1):
    def parse(gold):
        parsed = rerank.Document(model.annotate(gold, preset=preset, nbest=nbest))
        return parsed.to_conllu(nbest=nbest > 1)

    return parse


def sources(folder, models):
    """The encoder models are those of encoder.py. A second German model takes hours."""
    yield "UDPipe 1", udpipe(folder, models)
    yield "encoder model", ours(rerank.load(Path(models, f"{folder.name}_encoder")), "best")
    if folder.name != "de_gsd":
        out = Path(models, f"{folder.name}_seed2")
        if not out.exists():
            rerank.train(folder.name[:2], folder, seed=2, folds=2, out=out)
        yield "another seed", ours(rerank.load(out), "balanced")
        yield "another seed, 10-best", ours(rerank.load(out), "balanced", 10)


def rows(folder, models, split):
    model, gold = load(models, folder.name), read_conllu(folder / f"{split}.conllu")

    def las(sentences):
        return f"{score_sentences(gold, list(sentences))['LAS'].f1:.2f}"

    alone = las(model.annotate(gold))
    for name, parse in sources(folder, models):
        files = {
            own: Path(models, f"{folder.name}, {name}, {own}.conllu") for own in ("dev", split)
        }
        for own, path in files.items():
            if not path.exists():
                path.write_text(parse(read_conllu(folder / f"{own}.conllu")), "utf-8")
        lessons = {"gold": folder / "dev.conllu", "on_gold": files["dev"]}
        combined = (las(rerank.combine(model, files[split], **own)) for own in ({}, lessons))
        yield [
            f"`{folder.name}`",
            name,
            alone,
            las(own[0] for own in read_lists(files[split])),
            *combined,
        ]


def main(data, models, split="test", *treebanks):
    names = treebanks or ("de_gsd", "hu_szeged")
    found = [row for name in names for row in rows(Path(data, name), models, split)]
    print_rows(["Treebank", "Source", "Ours", "Its own", "By the rule", "Learned on dev"], found)


if __name__ == "__main__":
    main(*sys.argv[1:])

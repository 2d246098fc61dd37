"""LAS with default settings beside UDPipe 1's, with gold tokens and from running text.

python benchmarks/languages.py UD_FOLDER MODELS_FOLDER [TREEBANK...]
"""

import sys
from pathlib import Path

import udpipe_peer
from accuracy import model_for
from tables import print_rows

from rerank.treebanks.conllu import format_conllu, parse_conllu, read_conllu
from rerank.treebanks.metrics import score_sentences

TREEBANKS = (
    *("ar_pud_small", "eu_bdt_small", "nl_alpino_small", "fr_sequoia", "de_gsd", "he_htb_small"),
    *("hu_szeged", "ko_gsd", "pl_lfg_small", "ru_taiga", "sv_talbanken_small"),
)


def row(folder, models):
    gold, model = read_conllu(folder / "test.conllu"), model_for(folder, models)
    systems = (
        lambda text, source: model.parse(text, source=source).to_conllu(),
        udpipe_peer.load(udpipe_peer.model_for(folder, models)),
    )
    inputs = {
        "conllu": "".join(format_conllu(sentence.bare()) for sentence in gold),
        "text": " ".join(sentence.text for sentence in gold),
    }
    cells = [f"`{folder.name}`"]
    for source, text in inputs.items():
        outputs = (parse_conllu(parse(text, source).split("\n"), "output") for parse in systems)
        ours, theirs = (score_sentences(gold, list(own))["LAS"].f1 for own in outputs)
        cells += [f"{ours:.2f}", f"{theirs:.2f}", f"{ours - theirs:+.1f}"]
    return cells


def main(data, models, *treebanks):
    header = ["", "Gold tokens", "UDPipe 1", "Lead", "Running text", "UDPipe 1", "Lead"]
    print_rows(header, (row(Path(data, name), Path(models)) for name in treebanks or TREEBANKS))


if __name__ == "__main__":
    main(*sys.argv[1:])

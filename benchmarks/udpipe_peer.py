"""Train and run UDPipe 1, the peer in the speed benchmark.

python benchmarks/udpipe_peer.py MODEL DEV TRAIN...
"""

import sys
from pathlib import Path

from ufal import udpipe


def read(paths):
    reader = udpipe.InputFormat.newConlluInputFormat()
    sentences = udpipe.Sentences()
    for path in paths:
        reader.setText(Path(path).read_text(encoding="utf-8"))
        while reader.nextSentence(sentence := udpipe.Sentence()):
            sentences.push_back(sentence)
    return sentences


def train(model, dev, *files):
    """Train tokenizer, tagger and parser with UDPipe's default options."""
    options = [udpipe.Trainer.DEFAULT] * 3
    trained = udpipe.Trainer.train("morphodita_parsito", read(files), read([dev]), *options)
    Path(model).write_bytes(trained)


def model_for(folder, models):
    """The path of one for the treebank in `folder`, trained unless `models` has it."""
    path = models / f"{folder.name}.udpipe"
    if not path.exists():
        models.mkdir(parents=True, exist_ok=True)
        further = [folder / "pud.conllu"] * (folder.name == "de_gsd")
        train(path, folder / "dev.conllu", folder / "train.conllu", *further)
    return path


def load(path):
    """A function from a text and its format, `text` or `conllu`, to CoNLL-U."""
    model = udpipe.Model.load(str(path))

    def parse(text, source):
        default = udpipe.Pipeline.DEFAULT
        reader = "tokenize" if source == "text" else source
        return udpipe.Pipeline(model, reader, default, default, "conllu").process(text)

    return parse


if __name__ == "__main__":
    train(*sys.argv[1:])

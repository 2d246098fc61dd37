"""Words per second on one core, for the bundled German model and for UDPipe 1.

python benchmarks/speed.py DATA UDPIPE_MODEL
"""

import gzip
import os
import subprocess
import sys
import time
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

# Before numpy and torch count the cores.
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import udpipe_peer

import rerank
from rerank.treebanks.conllu import format_conllu, read_conllu

RUNS = 5


def count_words(conllu):
    return sum(line.partition("\t")[0].isdigit() for line in conllu.split("\n"))


def inputs(data):
    """Each input's name, text and format."""
    test = read_conllu(data / "ud/de_gsd/test.conllu")
    yield "GSD test, gold tokens", "".join(format_conllu(s.bare()) for s in test), "conllu"
    yield "GSD test, running text", " ".join(sentence.text for sentence in test), "text"
    with gzip.open(data / "raw/de_wikipedia.txt.gz", "rt", encoding="utf-8") as file:
        yield "Wikipedia, running text", "".join(islice(file, 200_000, 202_000)), "text"
    yield "One sentence", "Den Hund bringt der Mann am Montag zum Tierarzt.", "text"


def command(text, source):
    arguments = [sys.executable, "-m", "rerank", "parse", "--lang", "de", "--from", source]
    return subprocess.check_output(arguments, input=text, encoding="utf-8")


def main(data, udpipe_model):
    model = rerank.load("de")

    def library(preset, text, source):
        return model.parse(text, source=source, preset=preset).to_conllu()

    systems = {
        "UDPipe 1": udpipe_peer.load(udpipe_model),
        "`balanced`": partial(library, "balanced"),
        "`fast`": partial(library, "fast"),
        "`best`": partial(library, "best"),
        "`balanced`, whole command": command,
    }
    for parse in systems.values():
        parse("Das lädt alles, was zum Parsen nötig ist.", "text")
    print("| Input | Words |", " | ".join(systems), "|")
    print("|---" * (len(systems) + 2) + "|")
    for name, text, source in inputs(Path(data)):
        seconds, words = {system: [] for system in systems}, {}
        for _ in range(RUNS):
            for system, parse in systems.items():
                if system.endswith("command") and seconds[system]:
                    continue  # it is slow to start, and one run shows that
                start = time.perf_counter()
                output = parse(text, source)
                seconds[system].append(time.perf_counter() - start)
                words[system] = count_words(output)
        count, medians = words["`balanced`"], [median(runs) for runs in seconds.values()]
        cells = [f"{count / s:,.0f}" if count > 100 else f"{1000 * s:,.0f} ms" for s in medians]
        print(f"| {name} | {count:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

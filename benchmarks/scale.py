"""Start-up, two jobs, memory and training time, each measured on whole processes.

python benchmarks/scale.py DATA [PART...]
"""

import filecmp
import sys
import tempfile
from pathlib import Path
from statistics import median

from tables import print_rows
from timing import RERANK, SENTENCE, run, wikipedia

from rerank.treebanks.conllu import format_conllu, read_conllu
from rerank.treebanks.metrics import score_sentences

PARSE = [*RERANK, "parse", "--lang", "de"]


def start(_, scratch):
    (text := scratch / "text").write_text(SENTENCE, "utf-8")
    for name, command in (("`--help`", [*RERANK, "--help"]), ("One sentence", [*PARSE, text])):
        yield name, f"{median(run(command, 2).seconds for _ in range(5)):.2f} s"
    first = run([*PARSE, text], 2, NUMBA_CACHE_DIR=str(scratch / "kernels"))
    yield "One sentence, the very first run", f"{first.seconds:.1f} s"


def jobs(data, scratch):
    (text := scratch / "text").write_text(wikipedia(data, 1_000_000), "utf-8")
    for preset in ("balanced", "fast"):
        command = [*PARSE, text, "--preset", preset, "--jobs"]
        one, two = (run([*command, n, "-o", scratch / str(n)], 2).seconds for n in (1, 2))
        assert filecmp.cmp(scratch / "1", scratch / "2", shallow=False)
        yield f"1M words, `{preset}`: one job; two", f"{one:.0f} s; {two:.0f} s ({one / two:.2f}×)"


def memory(data, scratch):
    """The text is one line, which is the hardest case."""
    for preset, sizes in (("fast", (5e5, 5e6)), ("balanced", (5e5,)), ("best", (1e5,))):
        for words in sizes:
            (text := scratch / "text").write_text(" ".join(wikipedia(data, words).split()), "utf-8")
            used = run([*PARSE, text, "--preset", preset], keep_output=False)
            yield f"Memory, `{preset}`, {words:,.0f} words", f"{used.megabytes:.0f} MB"


def _train(scratch, name, cores, *arguments):
    command = [*RERANK, "train", "--lang", "x", "--out", scratch / name, "--jobs", cores]
    return run([*command, *arguments], cores, RERANK_HOME=str(scratch / f"{name}.home"))


def udpipe(data, scratch):
    files = (data / f"ud/hu_szeged/{own}.conllu" for own in ("dev", "train"))
    used = run([sys.executable, Path(__file__).with_name("udpipe_peer.py"), scratch / "m", *files])
    yield "Training `hu_szeged`, UDPipe 1", f"{used.cpu_seconds:.0f} CPU seconds"


def training(data, scratch):
    folder = data / "ud/hu_szeged"
    for preset, cores in (("fast", 1), ("balanced", 2)):
        used = _train(scratch, preset, cores, "--train", folder, "--preset", preset)
        test, parsed = folder / "test.conllu", scratch / "parsed.conllu"
        run([*RERANK, "parse", "--model", scratch / preset, test, "-o", parsed])
        las = score_sentences(read_conllu(test), read_conllu(parsed))["LAS"].f1
        time = (
            f"{used.seconds:.0f} s on two cores"
            if cores > 1
            else f"{used.cpu_seconds:.0f} CPU seconds"
        )
        yield f"Training `hu_szeged`, `{preset}`", f"{time}; LAS {las:.2f}"


def tenfold(data, scratch):
    """Ten times the sentences of the German pretraining trees, the largest treebank at hand."""
    sentences = read_conllu(data / "ud/de_gsd/pretrain.conllu.gz")
    for count in (1000, 10_000):
        (path := scratch / "train.conllu").write_text(
            "".join(map(format_conllu, sentences[:count])), "utf-8"
        )
        used, words = (
            _train(scratch, str(count), 1, "--train", path),
            sum(map(len, sentences[:count])),
        )
        yield (
            f"Training on {words:,} words",
            f"{used.cpu_seconds:.0f} CPU seconds; {used.megabytes:,.0f} MB",
        )


PARTS = {own.__name__: own for own in (start, jobs, memory, udpipe, training, tenfold)}


def rows(data, parts):
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            yield from PARTS[part](data, Path(scratch))


if __name__ == "__main__":
    print_rows(["Measure", "Figure"], rows(Path(sys.argv[1]), sys.argv[2:] or PARTS))

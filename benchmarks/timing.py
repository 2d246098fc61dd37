"""What the speed benchmarks share: inputs of a given size, and timing a process."""

import gzip
import os
import subprocess
import sys
import time
from typing import NamedTuple

RERANK = [sys.executable, "-m", "rerank"]
SENTENCE = "Den Hund bringt der Mann am Montag zum Tierarzt."
_PARAGRAPH = 10


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def wikipedia(data, words, shortest=0):
    """Distinct sentences with about so many words and marks, ten to a paragraph.

    They come from the end of the file; the bundled model's teacher read its start.
    """
    with gzip.open(data / "raw/de_wikipedia.txt.gz", "rt", encoding="utf-8") as file:
        lines = [line.strip() for line in dict.fromkeys(file) if line.count(" ") + 1 >= shortest]
    taken = []
    while lines and words > 0:
        taken.append(lines.pop())
        words -= 1.18 * (taken[-1].count(" ") + 1)
    paragraphs = (taken[start : start + _PARAGRAPH] for start in range(0, len(taken), _PARAGRAPH))
    return "".join("\n".join(own) + "\n\n" for own in paragraphs)


def count_words(conllu):
    return sum(line.partition("\t")[0].isdigit() for line in conllu.split("\n"))


def run(command, cores=1, keep_output=True, **environment):
    """On the first `cores`."""
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL,
        encoding="utf-8",
        env=os.environ | environment,
        preexec_fn=lambda: os.sched_setaffinity(0, chosen),
    ) as process:
        output = process.stdout.read() if keep_output else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Usage(time.perf_counter() - start, cpu_seconds, usage.ru_maxrss / 1024, output)

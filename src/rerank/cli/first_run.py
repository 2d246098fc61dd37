"""The first run after installing, which has to compile the kernels."""

import atexit
import subprocess
import sys

from numba.core import event


class _Watcher(event.Listener):
    due = True

    def on_start(self, _: event.Event) -> None:
        if self.due:
            self.due = False
            print("rerank: compiling, once only; it takes half a minute", file=sys.stderr)
            _start_helper()

    def on_end(self, _: event.Event) -> None:
        """The end needs no notice."""


def watch() -> None:
    """Say why the run waits, if it does, and put a second core to the work."""
    event.register("numba:compile", _Watcher())


def _start_helper() -> None:
    import joblib

    if joblib.cpu_count() > 1:
        silent = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        helper = subprocess.Popen([sys.executable, "-P", "-m", __name__], **silent)  # type: ignore[call-overload]
        atexit.register(helper.terminate)


def _compile_ahead() -> None:
    """The hashed parsers come last in a run, which will find them in numba's cache."""
    from rerank import storage
    from rerank.parsers.dependency.registry import PARSERS
    from rerank.treebanks.sentence import Sentence, Word, uncollected

    folder = storage.BUNDLED / "de"
    with uncollected():
        for name in ("sparse", "easy_first"):
            parameters = storage.read_component(folder, storage.read_manifest(folder), name)
            chart = PARSERS[name](parameters).chart([Sentence([Word(1, "a")])])
            chart.score(chart.nbest(1))


if __name__ == "__main__":
    _compile_ahead()

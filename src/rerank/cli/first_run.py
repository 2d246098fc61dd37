"""The first run after installing, which has to compile the kernels."""

import atexit
import gc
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
    """What comes last in a run, which will then find it in numba's cache."""
    from rerank import merging, storage
    from rerank.model import Model
    from rerank.parsers.dependency.registry import PARSERS
    from rerank.treebanks.sentence import Sentence, Word

    gc.disable()
    model, sentences = Model(storage.BUNDLED / "de"), [Sentence([Word(1, "a")])]
    easy_first = PARSERS["easy_first"](model.component("easy_first")).chart(sentences)
    lists = merging.merge([easy_first] * 3, 1)
    model.dependency_model.reranker("balanced").scores(sentences, lists)
    PARSERS["sparse"](model.component("sparse")).chart(sentences).score(easy_first.nbest(1))


if __name__ == "__main__":
    _compile_ahead()

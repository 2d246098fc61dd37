"""Showing how far training has come: a bar on a terminal, a line now and then in a log."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

_LOG_EVERY = 30


def _clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


class Meter:
    """Tracks stages whose rough costs are known in advance."""

    def __init__(self, *, quiet: bool) -> None:
        self._costs: dict[str, float] = {}
        self._done = 0.0
        self._console = Console(stderr=True, quiet=quiet, highlight=False, markup=False)
        self._start = time.monotonic()

    def expect(self, costs: dict[str, float]) -> None:
        """Add stages, or correct their costs."""
        self._costs |= costs

    def say(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    def _status(self, work: float) -> tuple[float, str]:
        share = (self._done + work) / max(sum(self._costs.values()), 1e-9)
        elapsed = time.monotonic() - self._start
        left = f"about {_clock(elapsed / share - elapsed)}" if share > 0.02 else "unknown time"
        return share, f"{_clock(elapsed)} gone, {left} left"

    @contextmanager
    def stage(self, name: str, remaining: float, share: Callable[[], float]) -> Iterator[None]:
        """Show a stage, of which an earlier run left `remaining`; `share` of that is done."""
        cost = self._costs[name] = self._costs[name] * remaining
        columns = (
            TextColumn(name),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.description}"),
        )
        terminal = self._console.is_terminal
        bar = Progress(*columns, console=self._console, transient=True, auto_refresh=False)
        task, stop = bar.add_task("", total=1), threading.Event()

        def watch() -> None:
            while not stop.wait(0.5 if terminal else _LOG_EVERY):
                whole, times = self._status(cost * share())
                if terminal:
                    bar.update(task, completed=whole, description=times, refresh=True)
                else:
                    self.say(f"{name}: {whole:.0%} of all, {times}")

        watcher = threading.Thread(target=watch, daemon=True)
        if terminal:
            bar.start()
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()
            if terminal:
                bar.stop()
        self._done += cost
        outcome = f"done, {self._status(0)[1]}" if remaining else "kept from an earlier run"
        self.say(f"{name}: {outcome}")

"""Notices and progress. They go to standard error, which leaves results alone on standard output."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from rich.console import Console, Group
from rich.live import Live
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    Task,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.progress_bar import ProgressBar
from rich.text import Text

BAR_DELAY = 2.0  # seconds before a terminal shows a `waiting` bar
FIRST_LINE, LINE_EVERY = 5.0, 60.0  # seconds before a log gets its first line of progress, and between lines

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    console.print(message)


@contextmanager
def silenced() -> Iterator[None]:
    before, console.quiet = console.quiet, True
    try:
        yield
    finally:
        console.quiet = before


class _Bars:
    """The open progress bars. A terminal shows them in one live display, since a console can have only one."""

    def __init__(self) -> None:
        self.open: list[Progress] = []  # outermost first
        self._shown: list[Progress] = []
        self._live: Live | None = None
        self._lock = threading.Lock()

    def show(self, bar: Progress) -> None:
        with self._lock:
            self._shown.append(bar)
            if self._live is None:
                self._live = Live(console=console, get_renderable=self._picture, refresh_per_second=2, transient=True)
                self._live.start(refresh=True)

    def close(self, bar: Progress) -> None:
        with self._lock:
            self.open.remove(bar)
            self._shown = [other for other in self._shown if other is not bar]
            if self._live and not self._shown:
                self._live.stop()
                self._live = None

    def _picture(self) -> Group:
        return Group(*self._shown)


_bars = _Bars()


def _bar(*, counted: bool) -> Progress:
    counts = (
        [MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True)] if counted else [TimeElapsedColumn()]
    )
    title, note = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[note]}"))
    # A step can outlast the default window of half a minute.
    return Progress(title, BarColumn(), *counts, note, console=console, speed_estimate_period=24 * 3600)


def _as_line(task: Task) -> str:
    if not (task.total and task.completed):
        return f"{task.description}: {duration(task.elapsed or 0)} so far."
    left = f", about {duration(task.time_remaining)} left" if task.time_remaining else ""
    return f"{task.description}: {task.completed:,.0f} of {task.total:,.0f}{left}."


@contextmanager
def _displayed(bar: Progress, delay: float) -> Iterator[None]:
    """A terminal shows the bar after the delay. A log gets a line for the innermost bar now and then."""
    ended = threading.Event()

    def watch() -> None:
        if console.is_interactive:
            if not ended.wait(delay):
                _bars.show(bar)
            return
        pause = FIRST_LINE
        while not ended.wait(pause):
            if _bars.open[-1] is bar:
                say(_as_line(bar.tasks[0]))
                pause = LINE_EVERY

    _bars.open.append(bar)
    watcher = threading.Thread(target=watch, daemon=True)
    try:
        watcher.start()
        yield
    finally:
        ended.set()
        if watcher.is_alive():
            watcher.join()
        _bars.close(bar)


@contextmanager
def progress(title: str, total: int | None, done: int = 0, *, show: bool = True) -> Iterator[Callable[..., None]]:
    """Show a bar with the time left. Yields its `update`, which takes `advance`, `completed`, `total` and `note`."""
    if console.quiet or not show:
        yield lambda **_: None
        return
    bar = _bar(counted=True)
    task = bar.add_task(title, total=total, completed=done, note="")
    with _displayed(bar, delay=0):
        yield partial(bar.update, task)
    console.print(bar)


@contextmanager
def waiting(title: str, total: int | None = None, *, show: bool = True) -> Iterator[Callable[..., None]]:
    """Like `progress`, for work that is often quick. Nothing shows unless it takes a few seconds, and no bar stays."""
    if console.quiet or not show:
        yield lambda **_: None
        return
    bar = _bar(counted=total is not None)
    task = bar.add_task(title, total=total, note="")
    with _displayed(bar, delay=BAR_DELAY):
        yield partial(bar.update, task)


class State(NamedTuple):
    done: int
    total: int
    line: str
    running: list[str]


@contextmanager
def showing(state: Callable[[], State]) -> Iterator[Callable[[], None]]:
    """Show a bar and the running jobs on a terminal. A log gets a line each minute, and when the result is called.

    It has a console of its own, so it keeps updating while the jobs themselves are `silenced`.
    """
    own = Console(stderr=True, markup=False, highlight=False, emoji=False, quiet=console.quiet)

    def picture() -> Group:
        now = state()
        lines = (Text(line, no_wrap=True, overflow="ellipsis") for line in [now.line, *(f"  {n}" for n in now.running)])
        return Group(ProgressBar(now.total, now.done, width=40), Text(), *lines)

    def tell() -> None:
        now = state()
        own.print(f"{now.line}." + f" Running {'; '.join(now.running)}" * bool(now.running), soft_wrap=True)

    def tick() -> None:
        while not ended.wait(LINE_EVERY):
            tell()

    if own.is_interactive:
        with Live(console=own, get_renderable=picture, refresh_per_second=1, transient=True, redirect_stdout=False):
            yield lambda: None
    else:
        ended = threading.Event()
        threading.Thread(target=tick, daemon=True).start()
        try:
            yield tell
        finally:
            ended.set()
    tell()


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} seconds" if seconds >= 1.5 else "1 second"

"""Notices and the one progress bar. Both go to standard error, which leaves results alone on standard output."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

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


@contextmanager
def progress(title: str, total: int | None, done: int = 0, *, show: bool = True) -> Iterator[Callable[..., None]]:
    """Show a bar with the time left. Yields its `update`, which takes `advance`, `total` and `note`."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[note]}", markup=False),
        console=console,
        refresh_per_second=2,
        # A table's cell or an image step can outlast the default window of half a minute.
        speed_estimate_period=24 * 3600,
        disable=console.quiet or not show,
    )
    with bar:
        task = bar.add_task(title, total=total, completed=done, note="")
        yield lambda **change: bar.update(task, **change)


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} seconds"

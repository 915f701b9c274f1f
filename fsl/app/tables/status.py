"""Which cells of a table are running, and how long the rest will take."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from fsl.app.reports.scores import Outcome
from fsl.app.results import METRICS, read_metrics
from fsl.app.settings.grids import as_words
from fsl.app.settings.schema import RunConfig
from fsl.app.settings.table import Cell, Plan
from fsl.app.tables.costs import costs, is_timed, likely_steps
from fsl.console import State, duration
from fsl.errors import FslError


def _saved(folder: Path) -> tuple[int, float]:
    """The step of the run's last save, and how many seconds ago that was."""
    with suppress(FslError, OSError):
        age = time.time() - (folder / METRICS).stat().st_mtime
        return int(max((row["step"] for row in read_metrics(folder)), default=0)), max(age, 0)
    return 0, 0


class Running(NamedTuple):
    seconds: float  # since it started or resumed
    first_step: int
    step: int  # at its last save
    since_save: float


def _seconds(run: Any) -> float:
    return sum(run["seconds"].values())


class Status:
    """The time left is the cells' estimated costs, scaled by the real pace of their row, or else of all rows so far."""

    def __init__(self, plan: Plan, cells: Mapping[Path, Cell], jobs: int, outcomes: Sequence[Outcome]) -> None:
        self.cells, self.jobs = cells, jobs
        self.configs = {folder: cell.config for folder, cell in cells.items() if cell.config}
        self.running: dict[Path, tuple[float, int]] = {}  # since when, and from which step
        self.took: dict[str, list[tuple[float, float]]] = defaultdict(list)  # by row: seconds, and their cost
        self.tell: Callable[[], None] = lambda: None
        self.failed = 0
        self._lock = threading.Lock()  # The display reads from its own thread.
        done = [(cell, cell.config, run) for cell, run in zip(plan.cells, outcomes, strict=True) if cell.config and run]
        done = [each for each in done if isinstance(each[2], dict)]
        expected = costs([*(config for _, config, _ in done), *self.configs.values()])
        for cell, _, run in done:
            self.took[cell.row].append((_seconds(run), next(expected)))
        self.left = dict(zip(self.configs, expected, strict=True))

    def start(self, config: RunConfig) -> None:
        folder = Path(str(config.out))
        with self._lock:
            self.running[folder] = (time.monotonic(), _saved(folder)[0])
        self.tell()

    def end(self, folder: Path, outcome: Outcome) -> None:
        with self._lock:
            began, expected = self.running.pop(folder, None), self.left.pop(folder)
            if isinstance(outcome, dict):
                seconds = time.monotonic() - began[0] if began and not began[1] else _seconds(outcome)
                self.took[self.cells[folder].row].append((seconds, expected))
            self.failed += isinstance(outcome, str)

    def now(self) -> State:
        with self._lock:
            running = {
                folder: Running(time.monotonic() - at, first, *_saved(folder))
                for folder, (at, first) in self.running.items()
            }
            seconds, done = self._seconds_left(running), len(self.cells) - len(self.left)
        line = f"{done:,} of {len(self.cells):,} runs done" + f", {self.failed} failed" * bool(self.failed)
        if done < len(self.cells):
            line += f", about {duration(seconds)} left" if seconds is not None else ", time left not yet known"
        names = [self._name(folder, run.step, run.seconds) for folder, run in running.items()]
        return State(done, len(self.cells), line, names)

    def _name(self, folder: Path, step: int, spent: float) -> str:
        cell = self.cells[folder]
        parts = [f"{cell.row} on {cell.dataset}", cell.column.label, as_words(cell.point), f"seed {cell.seed}"]
        parts += [f"step {step:,} of {self.configs[folder].trainer.max_steps:,}"] * bool(step)
        return ", ".join(filter(None, parts)) + f" ({duration(spent)})" * (spent >= 2)

    def _seconds_left(self, running: Mapping[Path, Running]) -> float | None:
        took = {row: list(pairs) for row, pairs in self.took.items()}
        for folder, (spent, first, step, since_save) in running.items():
            if step > first and spent > since_save:
                share = (step - first) / max(likely_steps(self.configs[folder]), step)
                took.setdefault(self.cells[folder].row, []).append((spent - since_save, share * self.left[folder]))
        every = [pair for pairs in took.values() for pair in pairs]
        if not every and not all(map(is_timed, self.configs.values())):
            return None

        def pace(pairs: Sequence[tuple[float, float]]) -> float:
            return sum(seconds for seconds, _ in pairs) / sum(expected for _, expected in pairs) if pairs else 1

        usual, paces = pace(every), {row: pace(pairs) for row, pairs in took.items()}
        each = {folder: expected * paces.get(self.cells[folder].row, usual) for folder, expected in self.left.items()}
        for folder, (spent, first, *_) in running.items():
            to_do = 1 - first / max(likely_steps(self.configs[folder]), first + 1)
            each[folder] = max(each[folder] * to_do - spent, spent / 10)  # An overdue cell still has some time left.
        return max([sum(each.values()) / self.jobs, *each.values()])

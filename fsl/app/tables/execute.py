"""Bringing a table's folder up to date: finding each cell's run, and computing those that are missing."""

import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import joblib

from fsl.app.reports.scores import Outcome
from fsl.app.results import read_results
from fsl.app.settings.schema import RunConfig
from fsl.app.settings.table import CONTROL, Cell, Plan
from fsl.app.tables.costs import forecast
from fsl.app.tables.pool import Ended, Pool, several_ranks
from fsl.app.tables.status import Status
from fsl.console import say, showing, waiting
from fsl.named import is_importable

MOST_JOBS = 4  # by default; each takes a gigabyte or two
CLUSTER_JOBS = 16
FIRST_ROWS = ("smile", CONTROL)  # These quick rows are what a reader wants first.


def execute(plan: Plan, out: Path, pool: Pool, so_far: Callable[[list[Outcome]], None] | None = None) -> list[Outcome]:
    """For each of `plan.cells`, its results or the reason why it was not run. `so_far` is called at each change."""
    table, configs = plan.table, [cell.config for cell in plan.cells if cell.config]
    in_workers = not table.launcher and all(
        is_importable(part.target) and not several_ranks(each) for each in configs for part in each.parts.values()
    )
    # Only a worker can count the GPUs, so this is a guess.
    jobs = min(_jobs(plan, 0, light=all(each.threads == 1 for each in configs)), len(configs))
    for line in forecast(plan, jobs):
        say(line)
    for _ in range(jobs if jobs > 1 and in_workers and "torch" not in sys.modules else 0):
        pool.start()
    with waiting("Loading PyTorch and Lightning"):
        pool.call("load")
    found, gpus, light = pool.call("survey", configs, out / "cells")

    places = iter(found)
    outcomes: list[Outcome] = []
    missing: dict[Path, list[int]] = {}  # the cells that wait for each folder
    for i, cell in enumerate(plan.cells):
        place: Any = next(places) if cell.config else cell.problem
        outcomes.append(place if isinstance(place, str) else _results(place[0]) if place[1] else None)
        if outcomes[i] is None:
            missing.setdefault(place[0], []).append(i)
    if not missing:
        return outcomes

    jobs = _jobs(plan, len(gpus), light=light)
    threads = max(1, joblib.cpu_count() // jobs) if jobs > 1 and not table.launcher else None
    cells = {folder: plan.cells[at[0]] for folder, at in missing.items()}
    jobs = min(jobs, len(cells)) if in_workers or table.launcher else 1
    status = Status(plan, cells, jobs, outcomes)
    # After the first rows, the longest cells start first. One that started last would leave the other jobs idle.
    order = [folder for row in FIRST_ROWS for folder, cell in cells.items() if cell.row == row]
    order += sorted((folder for folder in cells if cells[folder].row not in FIRST_ROWS), key=lambda f: -status.left[f])
    queue = [_placed(cells[folder], folder, threads) for folder in order]
    if gpus:  # A worker gets its GPU when it starts.
        pool.close()
    if table.launcher:
        from fsl.app.tables.cluster import run_on_cluster

        ended = run_on_cluster(queue, jobs, table, out / "submitit")
    else:
        ended = pool.run(queue, jobs, gpus, status.start) if jobs > 1 or len(pool) else _here(queue, pool, status)
    if so_far:
        so_far(outcomes)
        say(f"The table so far is kept in {out / 'partial.md'}")
    with showing(status.now) as tell, closing(ended):
        status.tell = tell
        for config, problem in ended:
            folder = Path(str(config.out))
            # A cell that finished counts, even if its process or its job died afterwards.
            whole = problem is None or pool.call("is_finished", config)
            outcome = (whole and _results(folder)) or problem or "It left no results."
            for i in missing[folder]:
                outcomes[i] = outcome
            status.end(folder, outcome)
            if so_far:
                so_far(outcomes)
    return outcomes


def _jobs(plan: Plan, gpus: int, *, light: bool) -> int:
    usual = CLUSTER_JOBS if plan.table.launcher else max(gpus, min(joblib.cpu_count(), MOST_JOBS) if light else 1)
    return plan.table.jobs or usual


def _placed(cell: Cell, folder: Path, threads: int | None) -> RunConfig:
    assert cell.config is not None
    return cell.config.model_copy(update={"out": str(folder), "threads": cell.config.threads or threads})


def _here(configs: Sequence[RunConfig], pool: Pool, status: Status) -> Generator[Ended, None, None]:
    for config in configs:
        status.start(config)
        yield config, pool.call("run_alone", config)


def _results(folder: Path) -> Outcome:
    results = read_results(folder)
    return results and {**results, "out": str(folder)}

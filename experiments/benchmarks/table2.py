"""Table 2 on cora70 beside fsl 0.1.0: a shortened run of each cell, and its extrapolation to the full schedule.

Both versions run each cell in turn, with the full recipe, for the same share of the steps that it usually takes.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from experiments.benchmarks.release import BASELINE, Timing, both_versions
from experiments.benchmarks.timing import Ratio
from fsl.app.settings.table import plan
from fsl.app.settings.table_config import compose_table
from fsl.app.tables.costs import likely_steps
from fsl.console import say

SHARE = 0.04
POOLS, TABLE_POOLS = (5, 10, 15, 20), (5, 20)  # for G-Meta, and for the table
WARM_UP = 1  # steps; the first one builds the caches


class Cell(NamedTuple):
    method: str
    pool: int
    full_steps: int
    validation_interval: int
    timings: dict[str, Timing]


def steps_alone(cell: Cell, timing: Timing) -> float:
    return sum(timing.steps)


def whole_run(cell: Cell, timing: Timing) -> float:
    return timing.total


def extrapolated(cell: Cell, timing: Timing) -> float:
    """The run's time, plus the steps and the validations that it left out, at the rates measured."""
    if not timing.steps:  # It has nothing to train, or it shares another cell's training.
        return timing.total
    steps = cell.full_steps - (len(timing.steps) + 1)
    validations = 1 + cell.full_steps // cell.validation_interval - len(timing.validations)
    return timing.total + steps * float(np.mean(timing.steps[WARM_UP:])) + validations * timing.validations[-1]


def _cells() -> Iterator[Cell]:
    table = compose_table({"table": "smile_table2", "datasets": "cora70", "train_tasks": POOLS[0], "seeds": 1})
    configs = {cell.row: cell.config for cell in plan(table).cells if cell.config}
    with both_versions() as versions:
        for method, config in configs.items():
            full = likely_steps(config)
            steps = min(full, max(round(SHARE * full), WARM_UP + 2))
            for pool in POOLS if method == "g_meta" else TABLE_POOLS:
                words = [f"method={method}", "data=cora70", f"task.train_tasks={pool}", f"trainer.max_steps={steps}"]
                timings = {side: run(words) for side, run in versions.items()}
                cell = Cell(method, pool, full, config.trainer.val_check_interval, timings)
                each = (
                    f"{t.total:.1f} s, {extrapolated(cell, t):.0f} s in full, {t.accuracy:.2%}"
                    for t in timings.values()
                )
                say(f"{method} on {pool} tasks, now and before: {'; '.join(each)}")
                yield cell


def _ratio(work: str, cells: list[Cell], seconds: Callable[[Cell, Timing], float]) -> Ratio:
    ours, theirs = (np.array([sum(seconds(cell, cell.timings[side]) for cell in cells)]) for side in ("ours", "theirs"))
    return Ratio(work, BASELINE, ours, theirs)


def ratios() -> Iterator[Ratio]:
    cells = list(_cells())
    table = [cell for cell in cells if cell.pool in TABLE_POOLS]
    g_meta, tlp, x_fnc = ([cell for cell in cells if cell.method == name] for name in ("g_meta", "tlp", "x_fnc"))
    others = [cell for cell in table if cell.method not in ("g_meta", "tlp", "x_fnc")]
    accuracies = np.array([[timing.accuracy for timing in cell.timings.values()] for cell in cells])
    differences = 100 * np.ptp(accuracies, axis=1)
    scores = (
        f"Test accuracy is equal in {(differences < 0.005).sum()} of all {len(cells)} runs, "
        f"and differs by at most {differences.max():.2f} points"
    )
    shortened, full = f"shortened to {SHARE:.0%} of the steps", "extrapolated to the full schedule"
    yield _ratio(f"G-Meta's training steps over the four pool sizes, {shortened}", g_meta, steps_alone)
    yield _ratio(f"TLP's training steps, {shortened}", tlp, steps_alone)
    yield _ratio(f"Table 2 on cora70 with 5 and 20 tasks and one seed, {shortened}. {scores}", table, whole_run)
    yield _ratio(f"That table, {full}", table, extrapolated)
    yield _ratio(f"G-Meta's runs over the four pool sizes, {full}", g_meta, extrapolated)
    yield _ratio(f"TLP's runs, {full}", tlp, extrapolated)
    yield _ratio(f"X-FNC's runs, {full}", x_fnc, extrapolated)
    yield _ratio(f"The other methods' runs, {full}", others, extrapolated)

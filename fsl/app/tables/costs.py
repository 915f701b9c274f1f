"""How long cells will take, roughly, from the timings in configs/costs.yaml."""

import time
from collections.abc import Iterable, Iterator
from functools import cache
from statistics import median
from typing import Any

import yaml

from fsl.app.settings.schema import RunConfig
from fsl.app.settings.table import Plan, plan
from fsl.app.settings.table_config import compose_table
from fsl.console import duration
from fsl.errors import FslError
from fsl.files import shipped

LONG = 600  # seconds; for a shorter table, we do not suggest the quick form
SET_UP = 0.5  # seconds that any run spends outside its steps and episodes


@cache
def _timings() -> dict[str, Any]:
    return yaml.safe_load((shipped("configs") / "costs.yaml").read_text(encoding="utf-8"))


@cache
def reference_time() -> float:
    """The time of a fixed loop. Its ratio to the stored one scales the stored timings to this CPU."""
    start = time.thread_time()
    sum(i * i for i in range(10**6))
    return max(time.thread_time() - start, 1e-3)


def is_timed(config: RunConfig) -> bool:
    return config.data.kind in _timings()


def episodes_a_step(config: RunConfig) -> int:
    return min(filter(None, [config.task.per_step, config.task.train_tasks]), default=1)


def likely_steps(config: RunConfig) -> int:
    """With early stopping, a run ends one patience after its best step. If that step is not known, we guess it."""
    trainer = config.trainer
    if not config.patience:
        return trainer.max_steps
    patience = config.patience * trainer.val_check_interval
    return min(trainer.max_steps, _timings()["best_step"].get(config.method.target, patience) + patience)


def _cost(config: RunConfig, steps: int) -> float:
    """In seconds if `is_timed`, and otherwise only for comparing cells. A method with no timing gets the median."""
    timings, task = _timings(), config.task
    medians = [median(each) for each in zip(*timings["graph"].values(), strict=True)]
    # A method's time on a graph says nothing about its time on images.
    train, score = timings.get(config.data.kind, {}).get(config.method.target, medians)
    scored = (1 + steps // config.trainer.val_check_interval) * task.val_episodes + (task.test_episodes or 0)
    seconds = SET_UP + steps * episodes_a_step(config) * train + scored * score
    return seconds * reference_time() / timings["reference_time"]


def costs(configs: Iterable[RunConfig]) -> Iterator[float]:
    """Each run's estimated time. Where runs share one training, it counts for the first of them."""
    trained = set()
    for config in configs:
        shared = config.method.target in _timings()["trained_once"]
        key = shared and config.model_dump_json(exclude={"task": {"train_tasks"}, "test_data": True})
        yield _cost(config, 0 if shared and key in trained else likely_steps(config))
        trained.add(key)


def _whole(planned: Plan, jobs: int) -> float | None:
    configs = [cell.config for cell in planned.cells if cell.config]
    each = list(costs(configs))
    return max(sum(each) / jobs, *each) if all(map(is_timed, configs)) else None


def forecast(planned: Plan, jobs: int) -> Iterator[str]:
    """The lines that state a table's size and likely time, before any data is fetched."""
    table, seconds = planned.table, _whole(planned, jobs)
    size = f"{table.name} has {len(planned.cells):,} run{'s' * (len(planned.cells) != 1)}, with budget={table.budget}."
    if seconds is None:
        yield f"{size} Their time will show once they run."
    else:
        yield f"{size} All of them take roughly {duration(seconds)} on this CPU, {jobs} at a time, plus start-up."
    if table.budget == "quick" or (seconds is not None and seconds < LONG):
        return
    try:
        quick = seconds and _whole(plan(compose_table({**table.asked, "budget": "quick"})), jobs)
    except FslError:  # It has no quick form.
        return
    if not seconds or (quick and quick < 0.9 * seconds):
        takes = f" takes roughly {duration(quick)}" if quick else " has shorter schedules"
        yield f'The quick form{takes}: add budget=quick (with make: ARGS="budget=quick").'

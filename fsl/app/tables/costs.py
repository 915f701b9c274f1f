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

LONG = 600  # seconds; for a shorter table, the quick form is not worth naming
# A run that can stop early is taken to last three times its patience, or Table 2's usual number of steps if more.
PATIENCES, USUAL_STEPS = 3, 700


@cache
def _timings() -> dict[str, Any]:
    return yaml.safe_load((shipped("configs") / "costs.yaml").read_text(encoding="utf-8"))


@cache
def yardstick() -> float:
    """The seconds of a fixed piece of work, by which the timings carry over to this CPU."""
    start = time.thread_time()
    sum(i * i for i in range(10**6))
    return max(time.thread_time() - start, 1e-3)


def is_timed(config: RunConfig) -> bool:
    return config.data.kind in _timings()


def episodes_a_step(config: RunConfig) -> int:
    return min(filter(None, [config.task.per_step, config.task.train_tasks]), default=1)


def likely_steps(config: RunConfig) -> int:
    trainer = config.trainer
    tiring = PATIENCES * (config.patience or trainer.max_steps) * trainer.val_check_interval
    return min(trainer.max_steps, max(tiring, USUAL_STEPS))


def _cost(config: RunConfig, steps: int) -> float:
    """In seconds if `is_timed`, and otherwise in no unit. A method with no timing is taken for a middling one."""
    timings, task = _timings(), config.task
    methods = timings.get(config.data.kind, timings["graph"])
    middling = [median(each) for each in zip(*methods.values(), strict=True)]
    train, score = methods.get(config.method.target, middling)
    scored = (1 + steps // config.trainer.val_check_interval) * task.val_episodes + (task.test_episodes or 0)
    return (steps * episodes_a_step(config) * train + scored * score) * yardstick() / timings["yardstick"]


def costs(configs: Iterable[RunConfig]) -> Iterator[float]:
    """Where one training serves every size of pool, the first cell pays for it."""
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
    """What to say before any data is fetched."""
    table, seconds = planned.table, _whole(planned, jobs)
    size = f"{table.name} has {len(planned.cells):,} cells, with budget={table.budget}."
    if seconds is None:
        yield f"{size} Their time will show once they run."
    else:
        yield f"{size} All of them take roughly {duration(seconds)} on this CPU, {jobs} at a time."
    if table.budget == "quick" or (seconds is not None and seconds < LONG):
        return
    try:
        quick = seconds and _whole(plan(compose_table({**table.asked, "budget": "quick"})), jobs)
    except FslError:  # It has no quick form.
        return
    if not seconds or (quick and quick < 0.9 * seconds):
        takes = f" takes roughly {duration(quick)}" if quick else " has shorter schedules"
        yield f'The quick form{takes}: add budget=quick (with make: ARGS="budget=quick").'

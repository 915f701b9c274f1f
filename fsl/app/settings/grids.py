"""Grids of settings. A grid is rejected if two of its values would give the same run."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from fsl.app.settings.identity import identity, without
from fsl.app.settings.schema import RunConfig
from fsl.errors import FslError
from fsl.files import digest

Grid = dict[str, list[Any]]  # the values of each key
Point = dict[str, Any]


def as_grid(values: Mapping[str, Any], prefix: str) -> Grid:
    grid = {}
    for key, given in values.items():
        if not isinstance(given, list | tuple) or not given:
            raise FslError(f"{prefix}{key}={given} is not a list of values. Give several, as in 0.001,0.01,0.1.")
        if len(set(map(as_text, given))) < len(given):
            raise FslError(f"{prefix}{key}={as_text(given)} has a value twice. Leave one out.")
        real = any(isinstance(value, float) for value in given)
        grid[key] = [float(value) if real and type(value) is int else value for value in given]
    return grid


def points(grid: Grid) -> list[Point]:
    """Every combination, with the last key changing fastest."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def as_text(value: Any) -> str:
    """Format a value as a user would type it on the command line."""
    if isinstance(value, float) and float(f"{value:g}") == value:
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def as_words(point: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={as_text(value)}" for key, value in point.items())


def effect(config: RunConfig) -> str:
    """Hash the settings that affect a run. Configs with equal hashes give the same run."""
    run, optimizer = identity(config, ""), config.optimizer
    run |= {"steps": config.trainer.max_steps, "time": config.trainer.max_time}
    run |= {"files": [(data.path, data.split) for data in (config.data, config.test_data) if data]}
    unused = ["optimizer.momentum"] * (not optimizer.has_momentum)
    unused += ["optimizer.halve_every"] * (optimizer.schedule != "halve")
    unused += ["optimizer", "patience", "trainer.val_check_interval"] * (config.trainer.max_steps == 0)
    if config.backbone:
        unused += ["augment"] * (config.backbone.mode == "frozen" or config.trainer.max_steps == 0)
        unused += ["pretrain"] * (config.backbone.mode == "end_to_end")
    return digest(without(run, "trainer.log_every_n_steps", *unused))


def check_grid(name: str, runs: Sequence[tuple[Point, RunConfig]]) -> None:
    """Raise FslError if two values of a key give the same runs, as two momentums do when no run uses SGD or Muon."""
    for key in runs[0][0]:
        effects: dict[str, list[str]] = defaultdict(list)
        for point, config in runs:
            effects[as_text(point[key])].append(effect(config))
        if len({tuple(each) for each in effects.values()}) < len(effects):
            raise FslError(
                f"{key}={','.join(effects)} would repeat the same run of {name}, because the key has no effect here. "
                "Vary another key."
            )

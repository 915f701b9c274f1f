"""Plan a grid search over one method's settings. It is a table with a row per point, scored on validation classes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsl.app.settings.classes import method_name
from fsl.app.settings.compose import compose_run
from fsl.app.settings.grids import Grid, Point, as_grid, as_text, as_words, points
from fsl.app.settings.groups import KINDS, Groups
from fsl.app.settings.keys import flatten
from fsl.app.settings.table import CONTROL, Plan, plan
from fsl.app.settings.table_config import below, table_from
from fsl.arguments import Record, setting
from fsl.errors import FslError

# The keys that may be tuned. The others define the task, so scores under different values are not comparable.
TUNABLE: tuple[str, ...] = (
    "method.",
    "optimizer.",
    "encoder.",
    "backbone.",
    "augment.",
    "pretrain.",
    "patience",
    "svd_width",
)
TUNABLE += ("trainer.max_steps", "trainer.val_check_interval", "trainer.gradient_clip_")
TUNABLE += ("task.per_step", "task.train_way", "task.train_query")
RATES = (0.1, 0.3, 1, 3, 10)  # the default grid, as multiples of the method's learning rate
MOST_POINTS = 1000
HEADER = "# @package _global_\n# Written by fsl.tune.\n"


class TuneKeys(Record):
    """`fsl.tune` also accepts the keys of `fsl.table` that set where and how often to run, and passes on any key of
    `fsl.run`.

    A method setting that you give a single value is also written into the tuned method. `logger` is `none` unless you
    set it.
    """

    method: str = setting(..., "The method to tune")
    data: str | None = setting(None, "The data set to tune on. Use `datasets` for several")
    grid: dict[str, Any] = setting(
        {},
        "`grid.KEY=A,B` gives the values to try for a key of the method, optimiser, schedule or backbone. By "
        "default, `optimizer.lr` is tried from a tenth to ten times the method's value",
    )
    name: str | None = setting(
        None,
        "The name of the tuned method, `METHOD_tuned` by default. Its YAML file is written to `config_dir`, or else "
        "to `configs` in `out`",
    )


@dataclass(frozen=True)
class Search:
    method: str
    kind: str
    grid: Grid
    points: dict[str, Point]  # by row
    plan: Plan
    fixed: dict[str, Any]  # the method's settings that were given one value
    name: str  # of the tuned method
    config_dir: Path

    @property
    def file(self) -> Path:
        return self.config_dir / "method" / self.kind / f"{self.name}.yaml"


def compose_search(overrides: Mapping[str, Any]) -> Search:
    values = dict(overrides)
    _check_keys(values)
    method = method_name(values.pop("method"), values.get("config_dir"))
    name = str(values.pop("name", None) or f"{method}_tuned")
    if "data" in values:
        values["datasets"] = values.pop("data")
    grid = as_grid(below(values, "grid"), "grid.")
    tree: dict[str, Any] = {"name": name, "title": f"Tuning {method}", "methods": [method]}
    tree["out"] = str(Path("runs") / name)
    tree["settings"] = {"logger": "none", "task.test_episodes": None}

    table = table_from(dict(tree), values)
    for pair in (dataset for dataset in table.datasets if ":" in dataset):
        raise FslError(f"Tuning does not use the second data set of {pair}. Name only the first.")
    first = {**table.settings, "method": method, "data": table.datasets[0], "budget": table.budget}
    config = compose_run(first)
    grid = grid or {"optimizer.lr": [float(f"{config.optimizer.lr * times:.3g}") for times in RATES]}
    _check_grid(grid)
    plan(table_from(tree | {"grid": {method: grid}, "seeds": 1}, values))  # Rejects a grid that changes nothing.

    rows = {as_words(point): point for point in points(grid)}
    tree["rows"] = {row: {"title": row, "settings": {"method": method, **point}} for row, point in rows.items()}
    planned = plan(table_from(tree | {"methods": list(rows)}, values))
    fixed = {key: value for key, value in table.settings.items() if key.startswith(TUNABLE)}
    folder = Path(table.config_dir or Path(str(planned.table.out)) / "configs")
    search = Search(method, config.data.kind, grid, rows, planned, fixed, name, folder)
    _check_name(search)
    return search


def _check_keys(values: Mapping[str, Any]) -> None:
    if not values.get("method") or isinstance(values["method"], list | tuple):
        raise FslError("Name the one method to tune, with method=.")
    if ("data" in values) == ("datasets" in values) or not (values.get("data") or values.get("datasets")):
        raise FslError("Name the data to tune on, with either data= or datasets=.")
    for key in values.keys() & {"test_data", "task.test_episodes", "task.queries", "task.all_protocols"}:
        if values[key] is not None:
            raise FslError(f"Tuning scores only validation classes, so it takes no {key}=. Leave it out.")
    for key in values:
        if key in ("table", "methods", "add") or key.startswith("sweep"):
            raise FslError(f"{key}= is for fsl.table. Tuning takes method= and grid.KEY=A,B,C.")


def _check_grid(grid: Grid) -> None:
    size = 1
    for key, values in grid.items():
        size *= len(values)
        if not key.startswith(TUNABLE) or key in ("method.name", "method._target_", "pretrain.val_episodes"):
            raise FslError(f"grid.{key} is not a setting of the method. Tune keys such as method.* and optimizer.*.")
    if not 1 < size <= MOST_POINTS:
        raise FslError(f"The grid has {size:,} point(s). Give it between 2 and {MOST_POINTS:,}.")


def _check_name(search: Search) -> None:
    """Check the tuned method's name. It may overwrite only a file that an earlier search wrote."""
    if not re.fullmatch(r"[A-Za-z]\w*", search.name, re.ASCII) or search.name in ("all", CONTROL, search.method):
        raise FslError(f"name={search.name} cannot name the tuned method. Use a new word of letters, digits and _.")
    ours = any(search.name in Groups().options(f"method/{kind}") for kind in KINDS)
    if ours or (search.file.exists() and not search.file.read_bytes().startswith(HEADER.encode())):
        raise FslError(f"There is already a method {search.name}, which fsl.tune did not write. Set another name=.")


def edges(grid: Grid, point: Point) -> list[str]:
    """Return a warning for each chosen number that is the lowest or highest in its grid, unless it is zero."""
    lines = []
    for key, values in grid.items():
        numbers = all(type(value) in (int, float) for value in values)
        if numbers and len(values) > 1 and point[key] in (min(values), max(values)) and point[key] != 0:
            end, further = ("highest", "higher") if point[key] == max(values) else ("lowest", "lower")
            lines.append(
                f"{key}={as_text(point[key])} lies at the edge of its grid: it is the {end} value. "
                f"Add {further} ones and run again; finished runs are kept."
            )
    return lines


def tuned_method(search: Search, point: Point) -> dict[str, Any]:
    """Return the config of the tuned method. The chosen settings apply under both budgets."""
    groups, group = Groups(search.plan.table.config_dir), f"method/{search.kind}"
    base = groups.compose("config", kind=search.kind, method=f"{search.kind}/{search.method}")
    tree = groups.added(group, search.method) or {"defaults": [f"/{group}/{search.method}@_global_", "_self_"]}
    chosen, quick = search.fixed | point, dict(flatten(base.get("quick", {})))
    values = {"about.title": f"{base['about']['title'] or search.method}, tuned", "about.preset": True}
    values |= {"method.name": search.name, **chosen}
    for key, value in (values | {f"quick.{key}": chosen[key] for key in chosen.keys() & quick}).items():
        *parents, last = key.split(".")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[last] = value
    return tree


def words_to_use(search: Search, point: Point) -> dict[str, Any]:
    """Return the settings to use with the tuned method: the experiment, encoder, backbone and budget that it was tuned
    with, and any tuned values that those would override.
    """
    table = search.plan.table
    values: dict[str, Any] = {
        key: table.settings[key] for key in ("exp", "encoder", "backbone") if key in table.settings
    }
    values |= {"budget": "quick"} if table.budget == "quick" else {}
    values |= {"config_dir": str(search.config_dir)}
    others = {key: value for key, value in table.settings.items() if not key.startswith(TUNABLE)}
    got = dict(flatten(compose_run(others | values | {"method": search.name, "data": table.datasets[0]}).plain()))
    return values | {key: value for key, value in (search.fixed | point).items() if got.get(key) != value}

"""Plan a table: list its rows and columns, and compose the config of every run in it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from fsl.app.published import published_rows
from fsl.app.settings.classes import method_name
from fsl.app.settings.compose import compose_run, image_settings
from fsl.app.settings.grids import Point, as_text, check_grid, points
from fsl.app.settings.groups import Groups
from fsl.app.settings.identity import without
from fsl.app.settings.keys import flatten
from fsl.app.settings.schema import About, RunConfig
from fsl.app.settings.table_config import TableConfig
from fsl.errors import FslError, unknown
from fsl.files import shipped

CONTROL = "nearest_mean"
LEVELS = ("low", "middle", "high")


class Column(NamedTuple):
    label: str
    settings: tuple[tuple[str, Any], ...]


@dataclass(frozen=True)
class Cell:
    """One run of a table: one seed of one entry. If it cannot be composed, `config` is None and `problem` says why."""

    dataset: str
    row: str
    column: Column
    seed: int
    config: RunConfig | None
    problem: str | None = None
    point: Point = field(default_factory=dict)  # its values from the row's grid


@dataclass(frozen=True)
class Plan:
    table: TableConfig
    titles: dict[str, str]  # by row, in display order
    rivals: list[str]  # the rows that are ranked for bold and underline
    columns: list[Column]
    cells: list[Cell]


def plan(table: TableConfig) -> Plan:
    groups = Groups(table.config_dir)
    if not table.datasets or not table.methods:
        raise FslError("A table needs at least one name in each of datasets= and methods=.")
    names = [groups.check("data", name, "data set") for pair in table.datasets for name in pair.split(":", 1)]
    kind = groups.read("data", names[0])["kind"]
    rows, columns = _rows(table, kind, names[0]), _columns(table)
    for row in table.grid.keys() - {*rows, *table.dropped}:
        raise FslError(f"grid.{row} would not be run: the table has no such row. Its rows are {', '.join(rows)}.")
    cells = [
        _cell(table, dataset, row, column, seed, point)
        for dataset, column, row, seed in product(table.datasets, columns, rows, range(table.seeds))
        for point in _point(table, row, column)
    ]
    configs = {cell.row: cell.config for cell in cells if cell.config}
    if not configs:  # Every cell failed, so the command itself is wrong.
        raise FslError(cells[0].problem)
    _check_settings(table, configs)
    _check_variation(table, [cell for cell in cells if (cell.dataset, cell.seed) == (table.datasets[0], 0)])

    def title(row: str) -> str:
        about = configs[row].about if row in configs else About()
        name = table.rows[row].title if row in table.rows else about.title or row
        for key, values in table.grid.get(row, {}).items():
            name += f", {key} = {' / '.join(map(as_text, values))}"
        return name + " (control)" * (row == CONTROL) + " (ours)" * about.ours

    def is_addition(row: str) -> bool:
        """Whether the row is fsl's addition to a paper's table, and so is not ranked. A user's method is ranked."""
        method = table.rows[row].settings.get("method", row) if row in table.rows else row
        built_in = (shipped("configs") / "method" / kind / f"{method}.yaml").exists()
        return row == CONTROL or (built_in and row in configs and configs[row].about.ours)

    rivals = [row for row in rows if not (table.published and is_addition(row))]
    return Plan(table, {row: title(row) for row in rows}, rivals, columns, cells)


def _rows(table: TableConfig, kind: str, data: str) -> list[str]:
    """Return the row names in order. `data` is one of the table's data sets, so the cells reuse cached configs."""
    given = dict.fromkeys([*table.methods, *table.add])
    rows = [row if row in table.rows else method_name(row, table.config_dir) for row in given]
    classes = [row for name, row in zip(given, rows, strict=True) if name != row]
    for row in (row for row in classes if classes.count(row) > 1 or row in table.rows):
        raise FslError(f"Two rows would be called {row}. Rename one of them.")
    groups = Groups(table.config_dir)
    if "all" in rows:
        order = published_rows(table.published)
        found = [
            name
            for name in groups.options(f"method/{kind}")
            if not groups.compose("config", kind=kind, data=data, method=f"{kind}/{name}")["about"]["preset"]
        ]
        found.sort(key=lambda name: order.index(name) if name in order else len(order))
        rows = [*found, *(row for row in rows if row != "all")]
    methods = {*groups.options("method/graph"), *groups.options("method/image")}
    for row in rows:
        if row not in {*table.rows, *methods}:
            raise unknown("method", row, {*table.rows, *methods})
        if row not in methods and _own(table, row).get("method") == row:
            raise FslError(f"rows.{row} does not say what to run. Give its settings a method.")
    for row in table.rows.keys() - {*rows, *table.dropped, CONTROL}:
        raise FslError(f"rows.{row} would not be run. Add {row} to the table's methods.")
    return list(dict.fromkeys([*(row for row in rows if row != CONTROL), CONTROL]))


def _levels(table: TableConfig) -> Sequence[str]:
    """Return the names of a grid's columns."""
    grids = table.grid.values()
    if all([len(values) for values in grid.values()] == [len(LEVELS)] for grid in grids):
        return LEVELS
    return [f"setting {i + 1}" for i in range(max(len(points(grid)) for grid in grids))]


def _columns(table: TableConfig) -> list[Column]:
    axes: list[list[tuple[str, str, Any]]] = [
        [(f"{n} tasks" if n else "fresh tasks", "task.train_tasks", n) for n in table.train_tasks],
        [(f"{n}-shot", "task.shot", n) for n in table.shots],
    ]
    if sweep := table.sweep:
        axes.append([(sweep.name(v), sweep.key, tuple(v) if isinstance(v, list) else v) for v in sweep.values])
    if table.grid:
        axes.append([(level, "grid", level) for level in _levels(table)])
    return [
        Column(", ".join(label for label, _, _ in choice), tuple((key, value) for _, key, value in choice))
        for choice in product(*filter(None, axes))
    ]


def _point(table: TableConfig, row: str, column: Column) -> list[Point]:
    """Return the row's grid point for this column, or no point if the row's grid has fewer points than that."""
    if row not in table.grid:
        return [{}]
    at = _levels(table).index(dict(column.settings)["grid"])
    return points(table.grid[row])[at : at + 1]


def _own(table: TableConfig, row: str) -> dict[str, Any]:
    """Return a row's settings. Its method defaults to the experiment's, or else to the row's name."""
    if row not in table.rows:
        return {"method": row}
    own = dict(flatten(table.rows[row].settings))
    return own if "exp" in own | table.settings else {"method": row} | own


def _holds_features(table: TableConfig, dataset: str) -> bool:
    return Groups(table.config_dir).read("data", dataset.partition(":")[0])["format"] == "features"


def _cell(table: TableConfig, dataset: str, row: str, column: Column, seed: int, point: Point) -> Cell:
    source, _, target = dataset.partition(":")
    shared = {"wandb.group": table.name, "wandb.pictures": False, **table.settings}
    shared |= {key: list(v) if isinstance(v, tuple) else v for key, v in column.settings if key != "grid"}
    if row == CONTROL:  # Score it under every protocol, to compare with the transductive rows.
        shared.setdefault("task.all_protocols", True)
        shared = without(shared, "encoder")
    if (image_keys := image_settings(shared)) and _holds_features(table, dataset):
        # These keys are for the table's images. If it has none, `compose_run` rejects those that the user typed.
        has_images = not all(_holds_features(table, each) for each in table.datasets)
        shared = without(shared, *(key for key in image_keys if has_images or key not in table.asked))
    own = _own(table, row) | point
    values = {**shared, **own, "data": source, "test_data": target or None, "seed": seed, "budget": table.budget}
    try:
        # A method.* key applies only to the rows whose method has it.
        late = {key: values.pop(key) for key in shared if key.startswith("method.") and key not in own}
        config = compose_run(values)
        if not config.about.has_weights and "encoder" not in values:  # Use the same features as nearest_mean.
            values = ({"backbone.mode": "frozen"} if config.backbone else {"encoder": "propagated"}) | values
            config = compose_run(values)
        if late:
            defaults = dict(flatten(config.plain()))
            config = compose_run(values | {key: value for key, value in late.items() if key in defaults})
        return Cell(dataset, row, column, seed, config, point=point)
    except FslError as error:
        return Cell(dataset, row, column, seed, None, str(error), point)


def _check_settings(table: TableConfig, configs: Mapping[str, RunConfig]) -> None:
    """Check that each shared key affects at least one row. Rows may override the keys in the table's YAML."""
    known = {key for config in configs.values() for key, _ in flatten(config.plain())}
    for key in [*table.settings, *([table.sweep.key] if table.sweep else [])]:
        if key.startswith("method.") and key not in known:
            raise FslError(f"Unknown key '{key}': no method in this table has it.")
        if key in table.asked and (rows := configs.keys() - {CONTROL}) and all(key in _own(table, row) for row in rows):
            raise FslError(f"{key} would be ignored: each row of this table sets its own. Leave it out.")


def _lines(cells: Sequence[Cell], key: str) -> Iterator[list[tuple[Point, RunConfig]]]:
    """Yield each row's runs along the axis `key`, with the other axes at their first values."""
    for row in dict.fromkeys(cell.row for cell in cells):
        mine = [(cell, dict(cell.column.settings)) for cell in cells if cell.row == row]
        line = [(cell, at) for cell, at in mine if at | {key: None} == mine[0][1] | {key: None}]
        if broken := [cell for cell, _ in line if cell.problem]:
            # A sweep may not apply to a row at all. If it fails for only some values, those values are wrong.
            if broken[0].point or len(broken) < len(line):
                raise FslError(f"{row}: {broken[0].problem}")
            continue
        yield [(cell.point if key == "grid" else {key: at[key]}, cell.config) for cell, at in line if cell.config]


def _check_variation(table: TableConfig, cells: Sequence[Cell]) -> None:
    """Check that a grid changes the runs of each of its rows, and that a sweep changes those of at least one row."""
    for line in _lines(cells, "grid") if table.grid else ():
        check_grid(line[0][1].method.name, line)
    if table.sweep:
        lines, errors = list(_lines(cells, table.sweep.key)), []
        for line in lines:
            try:
                check_grid(line[0][1].method.name, line)
            except FslError as error:
                errors.append(error)
        if errors and len(errors) == len(lines):
            raise errors[0]

"""Compose a table's config from its YAML file and the user's settings. A key that has no effect is rejected."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import ConfigDict, Field, PositiveInt, field_validator

from fsl.app.settings.grids import Grid, as_grid, as_text
from fsl.app.settings.groups import Groups
from fsl.app.settings.keys import flatten, validate
from fsl.arguments import Record, listed, path_setting, setting
from fsl.errors import FslError, unknown
from fsl.files import shipped

PLURALS = {"data": "datasets", "test_data": "datasets", "method": "methods", "seed": "seeds"}
# Run keys that a table sets itself, mapped to the table key to use instead.
TAKEN = PLURALS | {"budget": "budget", "out": "out", "checkpoint": "checkpoint"}
AXES = {"task.train_tasks": "train_tasks", "task.shot": "shots"}
CELL_KEYS = ("methods", "add", "train_tasks", "shots", "launcher")  # for a table that trains

Scalar = bool | int | float | str | None


class RowConfig(Record):
    title: str
    settings: dict[str, Any] = {}


class Sweep(Record):
    key: str = setting(..., "A key that gets a column for each of `sweep.values`")
    label: str | None = setting(None, 'A format string for the column headings, such as `"{:g} hops"`')
    values: list[Scalar | list[Scalar]] = setting(..., "The values of `sweep.key`")

    def name(self, value: Any) -> str:
        try:
            return self.label.format(value) if self.label else f"{self.key}={as_text(value)}"
        except (ValueError, TypeError, LookupError, AttributeError):
            raise FslError(f"sweep.label={self.label} cannot show {value}. Put {{}} where the value goes.") from None


class Submitit(Record):
    """Cluster settings. Any other argument of submitit's `update_parameters` is also accepted."""

    model_config = ConfigDict(extra="allow")

    timeout_min: PositiveInt = setting(
        240,
        "The time limit of a job, in minutes. Any other argument of submitit's `update_parameters` is also accepted "
        "as `submitit.NAME`",
    )
    slurm_partition: str | None = setting(None, "The SLURM partition")
    slurm_account: str | None = setting(None, "The SLURM account")
    slurm_constraint: str | None = setting(None, "The SLURM node constraint")
    slurm_gres: str | None = setting(None, "The SLURM generic resources, such as GPUs")
    slurm_qos: str | None = setting(None, "The SLURM quality of service")


class TableConfig(Record):
    """Any other key of `fsl.run` is passed to every run in the table. A `method.*` key is passed only to the methods
    that have it.
    """

    name: str = setting(
        ...,
        "Set in a table's YAML file: the name of its folder, LaTeX labels and W&B group. The default is the "
        "file's name",
    )
    title: str = setting(..., "Set in a table's YAML file: its caption")
    kind: Literal["scores", "relations", "statistics", "theory"] = setting(
        "scores",
        "Set in a table's YAML file: `scores` for accuracies, `statistics` for SMILE's Table 1, `theory` for SMILE's "
        "bounds, or `relations` for TRPN's Fig. 3",
    )
    datasets: list[str] = setting(
        [], "The data sets, in place of the table's own. `source:target` trains on one and tests on the other"
    )
    methods: list[str] = setting(
        ["all"],
        "The rows, in place of the table's own. `all` means every method but those with `about.preset`, such as the "
        "ablations and the heads designed for other data. A `nearest_mean` row is always added",
    )
    add: list[str] = setting([], "Extra rows, each a method's name or the import path of its class")
    dropped: list[str] = Field([], exclude=True)  # the YAML's methods, which `methods=` may have replaced
    asked: dict[str, Any] = Field({}, exclude=True)  # the settings that the user gave
    train_tasks: list[PositiveInt | None] = setting(
        [], "The numbers of training tasks, in place of the table's own. Each gets a column"
    )
    shots: list[PositiveInt] = setting([], "The numbers of shots, in place of the table's own. Each gets a column")
    sweep: Sweep | None = None
    grid: dict[str, Grid] = setting(
        {},
        "`grid.METHOD.KEY=A,B` runs one row with several values of a key. Each combination of values gets a column, "
        "and the rows are not ranked",
    )
    rows: dict[str, RowConfig] = setting(
        {},
        "Set in a table's YAML file: rows with settings of their own, as `NAME: {title: …, settings: {method: …}}`. "
        "Each name must also be in `methods`",
    )
    settings: dict[str, Any] = setting({}, "Set in a table's YAML file: keys of `fsl.run` for every run")
    published: str | None = setting(
        None,
        "Set in a table's YAML file: the file in `experiments/published` whose figures are shown beside the "
        "measured ones",
    )
    figure: Literal["dots", "lines"] = setting(
        "dots", "Set in a table's YAML file: the style of its plot, `dots` or `lines`"
    )
    note: str = setting("", "Set in a table's YAML file: the first note under the table")
    seeds: PositiveInt = setting(3, "The number of seeds, counted from 0")
    jobs: PositiveInt | None = setting(
        None,
        "The number of worker processes, which are spread over the visible GPUs. By default there is one per GPU, or "
        "for graphs one per core, up to four. SMILE and the control run first, and then the slowest methods",
    )
    budget: Literal["full", "quick"] = setting("full", "`full`, or `quick` for the method's shortened schedule")
    out: str | None = path_setting(None, "The table's folder. By default it is `runs/NAME`")
    checkpoint: str | None = path_setting(
        None, "The trained run that `trpn_relations` plots, or whose bounds `smile_theory` computes"
    )
    launcher: Literal["slurm", "local"] | None = setting(
        None,
        "`slurm` submits the runs [to a cluster](devices.md#slurm). `local` uses the same launcher on this "
        "machine, as a trial",
    )
    submitit: Submitit = Submitit()
    table: str | None = setting(
        None,
        "A built-in [table](#choices), or one in the `table/` folder of your `config_dir`. Write it as `+table=`",
        exclude=True,
    )
    quick: dict[str, Any] = setting(
        {}, "Set in a table's YAML file: keys that override the table's own when `budget=quick`", exclude=True
    )

    _lists = field_validator("datasets", "methods", "add", "train_tasks", "shots", mode="before")(listed)

    @property
    def config_dir(self) -> str | None:
        return self.settings.get("config_dir")


# The top-level keys that a command can set. The others can be set only in a table's YAML file.
USER_KEYS = (*CELL_KEYS, "table", "datasets", "grid", "seeds", "jobs", "budget", "out", "checkpoint")


def compose_table(overrides: Mapping[str, Any]) -> TableConfig:
    """Compose the table that `overrides` names. Keys that are not table keys are passed to every run."""
    values, groups = dict(overrides), Groups(overrides.get("config_dir"))
    if "table" not in values:
        raise FslError(f"Name a table with +table=. Choose from: {', '.join(groups.options('table'))}.")
    name = groups.check("table", values.pop("table"), "table")
    return table_from({"name": name, "title": name, **groups.read("table", name)}, values)


def table_from(tree: dict[str, Any], overrides: Mapping[str, Any]) -> TableConfig:
    """Apply `overrides` to `tree`, the contents of a table's YAML file, and validate the result."""
    values = dict(overrides)
    for key, axis in AXES.items():
        if key in values and axis in values:
            raise FslError(f"{key} and {axis} set the same thing. Leave one out.")
        if key in values:
            values[axis] = values.pop(key)

    quick, settings = _section(tree, "quick"), dict(flatten(_section(tree, "settings")))
    listed_first = listed(tree.get("methods", []))
    if values.get("budget", tree.get("budget")) == "quick":
        settings |= flatten(_section(quick, "settings"))
        tree |= quick
    if not isinstance(tree.get("rows", {}), dict):
        raise FslError("rows must hold each row's name, with its title and settings below it.")
    grid = dict(flatten(_section(tree, "grid")))
    own = [*listed_first, *listed(tree.get("methods", ["all"]))]
    tree["dropped"] = own + [key.partition(".")[0] for key in grid] * ("all" in own and "methods" in values)
    settings = {key: value for key, value in settings.items() if AXES.get(key) not in values}
    tree["grid"] = _grids(grid | below(values, "grid"))
    tree |= {key: values.pop(key) for key in USER_KEYS if key in values}
    tree["sweep"] = _section(tree, "sweep") | below(values, "sweep") or None
    tree["submitit"] = _section(tree, "submitit") | below(values, "submitit")
    table = validate(TableConfig, tree | {"settings": settings | values, "asked": {"table": tree["name"], **overrides}})
    _check_kind(table, overrides)
    _check_sources(table, overrides)
    return table


def _section(tree: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(section := tree.pop(key, None) or {}, dict):
        raise FslError(f"{key}={section} is not valid. It must be a mapping of keys to values.")
    return section


def below(values: dict[str, Any], section: str) -> dict[str, Any]:
    """Remove the keys of one section from `values`, and return them without the section's prefix."""
    if section in values:
        raise FslError(f"{section} is a group of settings. Set one of them, as {section}.NAME=VALUE; see --help.")
    return {key.partition(".")[2]: values.pop(key) for key in [*values] if key.startswith(f"{section}.")}


def _grids(values: Mapping[str, Any]) -> dict[str, Grid]:
    grids: dict[str, Grid] = {}
    for path, given in as_grid(values, "grid.").items():
        row, _, key = path.partition(".")
        if not key:
            raise FslError(f"grid.{path} names no key. Write it as grid.METHOD.KEY.")
        grids.setdefault(row, {})[key] = given
    return grids


def _check_kind(table: TableConfig, overrides: Mapping[str, Any]) -> None:
    trains = table.kind == "scores" or (table.kind == "theory" and not table.checkpoint)
    unused = [key for key in ("sweep", "grid") if getattr(table, key) and table.kind != "scores"]
    unused += [key for key in (*CELL_KEYS, *AXES) if key in overrides and not trains]
    unused += ["datasets"] * ("datasets" in overrides and not trains and table.kind != "statistics")
    unused += ["checkpoint"] * (bool(table.checkpoint) and table.kind in ("scores", "statistics"))
    if unused:
        raise FslError(f"{table.name} takes no {unused[0]}=. Leave it out.")
    if table.submitit.model_fields_set and not table.launcher:
        raise FslError("submitit.* settings are for a cluster. Add launcher=slurm, or leave them out.")
    papers = [path.stem for path in (shipped("experiments") / "published").glob("*.csv")]
    if table.published and table.published not in papers:
        raise unknown("published table", table.published, papers)


def _check_sources(table: TableConfig, overrides: Mapping[str, Any]) -> None:
    """Check that a key which the table varies or sets itself is not also set elsewhere."""
    varied = {key: axis for key, axis in AXES.items() if getattr(table, axis)}
    rows = {name: dict(flatten(row.settings)) for name, row in table.rows.items()}
    places: dict[str, Mapping[str, Any]] = {"the table's settings": table.settings}
    if table.sweep:
        places = {"sweep": as_grid({table.sweep.key: table.sweep.values}, "sweep.")} | places
    places |= {f"rows.{name}": settings for name, settings in rows.items()}
    places |= {f"grid.{name}": grid for name, grid in table.grid.items()}
    for place, keys in places.items():
        for key in keys:
            if key in TAKEN and not (key == "method" and place.startswith("rows.")):
                raise FslError(f"A table has no {key}={as_text(keys[key])}. Use {TAKEN[key]}=.")
            if key in varied:
                raise FslError(f"{key} is set by both {varied[key]} and {place}. Leave one out.")
        if place == "sweep":
            varied |= dict.fromkeys(keys, place)
    running = {*table.methods, *table.add}
    for name, grid in table.grid.items():
        for key in grid.keys() & {*rows.get(name, ()), *overrides} if {name, "all"} & running else ():
            raise FslError(f"{key} has one value, and also several in grid.{name}. Leave one out.")

"""The jobs behind the commands and the Python API. Settings are checked before torch is imported."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fsl.app.results import Results
from fsl.app.settings.compose import compose_run
from fsl.app.settings.predict import PredictConfig, compose_predict
from fsl.app.settings.schema import RunConfig
from fsl.app.settings.table import Plan, plan
from fsl.app.settings.table_config import TableConfig, compose_table
from fsl.app.settings.terms import KEYS
from fsl.app.settings.tune import compose_search
from fsl.console import waiting
from fsl.errors import using_terms
from fsl.files import locked

Saved = dict[str, Any] | None


def _checkpoint(overrides: Mapping[str, Any]) -> Saved:
    if overrides.get("checkpoint") is None:
        return None
    with waiting("Loading PyTorch"):
        from fsl.app.runs import checkpoints

    return checkpoints.load(Path(overrides["checkpoint"]))


@using_terms(KEYS)
def configure(overrides: Mapping[str, Any]) -> tuple[RunConfig, Saved]:
    """Return a run's config, and the checkpoint that it names, if any."""
    saved = _checkpoint(overrides)
    return compose_run(overrides, saved and saved["fsl"]["config"]), saved


@using_terms(KEYS)
def configure_predict(overrides: Mapping[str, Any]) -> tuple[PredictConfig, Saved]:
    saved = _checkpoint(overrides)
    return compose_predict(overrides, saved and saved["fsl"]["config"]), saved


@using_terms(KEYS)
def predict(overrides: Mapping[str, Any]) -> dict[str, Any]:
    config, saved = configure_predict(overrides)
    from fsl.app.predict import job

    return job.predict(config, saved)


def run(overrides: Mapping[str, Any]) -> Results:
    """Return the contents of results.json, with the run's folder under "out"."""
    config, saved = configure(overrides)
    from fsl.app.runs import start

    return start.run(config, saved)


@using_terms(KEYS)
def table(overrides: Mapping[str, Any], *, show: bool = False) -> dict[str, Any]:
    """Return the rows of table.csv under "rows", skipped runs under "problems", and the folder under "out"."""
    config = compose_table(overrides)
    planned = plan(config) if config.kind in ("scores", "theory") and not config.checkpoint else None
    return _build(config, planned, show)


@using_terms(KEYS)
def tune(overrides: Mapping[str, Any], *, show: bool = False) -> dict[str, Any]:
    """Run the search's table, and return the results of `table` and `choose` together."""
    search = compose_search(overrides)
    from fsl.app.tables.choose import choose

    outcome = _build(search.plan.table, search.plan, show)
    return outcome | choose(search, outcome["rows"])


def _build(config: TableConfig, planned: Plan | None, show: bool) -> dict[str, Any]:
    from fsl.app.reports import formats
    from fsl.app.tables.build import build

    out = Path(config.out or Path("runs") / config.name)
    with locked(out, wait=False):
        built = build(config, planned, out)
    if show and built.text_table:
        formats.show(built.text_table)
    return {"rows": built.rows, "problems": built.problems, "out": str(out)}

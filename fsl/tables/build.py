"""Each kind of table, from its config to the files in its folder."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from fsl.errors import FslError
from fsl.files import write_text
from fsl.reports import figures, formats, scores, sheet
from fsl.reports.csv_text import as_csv
from fsl.settings.compose import compose_run
from fsl.settings.table import CONTROL, Plan, TableConfig
from fsl.tables.execute import execute, present_datasets
from fsl.tables.relations import relation_matrices
from fsl.tables.statistics import statistics
from fsl.tables.theory import theory
from fsl.training import checkpoints


class Built(NamedTuple):
    sheet: sheet.Sheet | None
    rows: list[dict[str, Any]]
    problems: list[str]


def build(table: TableConfig, plan: Plan | None, out: Path) -> Built:
    """`plan` is None for a table that trains nothing. Hold the folder's lock."""
    # If this attempt is cut short, no earlier table may pass for its result.
    for name in ("table.md", "table.tex", "table.csv", "figure.png", "figure.pdf"):
        (out / name).unlink(missing_ok=True)
    if table.kind == "relations":
        built = _relations(table, out)
    elif table.kind == "statistics":
        rows = statistics(table)
        built = _listing(table, rows, [f"{row['data']}. {row['reason']}" for row in rows if row["reason"]])
    elif plan is None:
        built = _listing(table, [theory(Path(str(table.checkpoint)))], [])
    else:
        built = _theory(plan, out) if table.kind == "theory" else _scores(plan, out)
    if built.sheet:
        write_text(out / "table.md", formats.markdown(built.sheet))
        write_text(out / "table.tex", formats.latex(built.sheet))
        write_text(out / "table.csv", as_csv(built.rows))
    return built


def _scores(plan: Plan, out: Path) -> Built:
    places = scores.collect(plan, execute(plan, out))
    if plan.table.figure and any(place.runs for place in places):
        figures.save(figures.plot_table(plan, places), out / "figure")
    problems = [f"Not run: {line}" for line in sheet.failures(places)]
    if set(plan.table.datasets) - {place.dataset for place in places if place.runs}:
        kind = next(cell.config.data.kind for cell in plan.cells if cell.config)
        here = f"datasets={','.join(present_datasets(kind))}"
        problems.append(f'To run on the data that is present, add {here} (with make: ARGS="{here}").')
    return Built(sheet.lay_out(plan, places), list(formats.records(places)), problems)


def _theory(plan: Plan, out: Path) -> Built:
    plan = replace(plan, cells=[cell for cell in plan.cells if cell.row != CONTROL])  # It has no weights to bound.
    outcomes = execute(plan, out)
    rows = [theory(Path(results["out"])) for results in outcomes if not isinstance(results, str)]
    return _listing(plan.table, rows, list(dict.fromkeys(each for each in outcomes if isinstance(each, str))))


def _listing(table: TableConfig, rows: list[dict[str, Any]], failures: list[str]) -> Built:
    problems = [f"Not run: {line}" for line in failures]
    return Built(sheet.listing(table.title, rows, [table.note, *problems]) if rows else None, rows, problems)


def _relations(table: TableConfig, out: Path) -> Built:
    if table.checkpoint is None:
        raise FslError(f"{table.name} draws a trained TRPN run. Name it with checkpoint=.")
    saved = checkpoints.load(Path(table.checkpoint))
    config = compose_run({**table.settings, "checkpoint": table.checkpoint, "train": False}, saved["fsl"]["config"])
    title = f"{table.title}: the first test episode of {(config.test_data or config.data).name}"
    figures.save(figures.plot_relations(relation_matrices(config, saved), title), out / "figure")
    return Built(None, [], [])

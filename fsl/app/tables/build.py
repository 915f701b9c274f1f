"""Each kind of table, from its config to the files in its folder.

PyTorch is imported only for the kinds that need it here, and Matplotlib only once the cells have run.
"""

import os
import sys
from collections.abc import Sequence
from contextlib import closing, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from fsl.app.reports import formats, layout, records, scores
from fsl.app.reports.csv_text import as_csv
from fsl.app.reports.latex import latex
from fsl.app.reports.page import REPORT, report_page
from fsl.app.settings.table import CONTROL, Plan
from fsl.app.settings.table_config import TableConfig
from fsl.app.tables.execute import FIRST_ROWS, execute
from fsl.app.tables.pool import Pool
from fsl.console import console
from fsl.errors import FslError
from fsl.files import write_text

PARTIAL = "partial.md"
FILES: tuple[str, ...] = ("table.md", "table.tex", "table.csv", "comparisons.csv", REPORT, PARTIAL)
FILES += ("figure.png", "figure.pdf", "curves.png", "curves.pdf")
WRITTEN = ".table-files"  # lists which of FILES a table wrote, and so may delete


class Built(NamedTuple):
    text_table: layout.TextTable | None
    rows: list[dict[str, Any]]
    problems: list[str]
    pngs: dict[str, bytes]  # by their W&B keys


def build(table: TableConfig, plan: Plan | None, out: Path) -> Built:
    """`plan` is None for a table that trains nothing. The caller must hold the folder's lock."""
    _clear(out)
    with closing(Pool()) as pool:
        if plan is None:
            built = _untrained(table, out)
        else:
            built = _theory(plan, out, pool) if table.kind == "theory" else _scores(plan, out, pool)
        if built.text_table and built.rows:
            write_text(out / "table.md", formats.markdown(built.text_table))
            write_text(out / "table.tex", latex(built.text_table, table.name))
            write_text(out / "table.csv", as_csv(built.rows))
        if built.text_table:
            write_text(out / REPORT, report_page(built.text_table, built.pngs, table.model_dump(mode="json")))
        (out / PARTIAL).unlink(missing_ok=True)
        write_text(out / WRITTEN, "\n".join(name for name in FILES if (out / name).exists()))
        cell = next((cell.config for cell in plan.cells if cell.config), None) if plan else None
        if cell and cell.logger == "wandb":
            pool.call("log_table", table.model_dump(mode="json"), cell, built.rows, built.pngs, out)
    return built


def _clear(out: Path) -> None:
    """Remove the earlier table, so that no one takes it for the result of an interrupted attempt."""
    ours = (out / WRITTEN).read_text().split() if (out / WRITTEN).exists() else []
    if foreign := [name for name in FILES if os.path.lexists(out / name) and name not in ours]:
        raise FslError(f"{out} holds {foreign[0]}, which no table of fsl wrote. Set another out=, or move the file.")
    write_text(out / WRITTEN, "\n".join(FILES))
    for name in FILES:
        (out / name).unlink(missing_ok=True)


class _Partial:
    """Keeps partial.md up to date, and prints the first rows once they are done, if other cells are still to come."""

    def __init__(self, plan: Plan, out: Path) -> None:
        self.plan, self.out = plan, out
        self.first = [i for i, cell in enumerate(plan.cells) if cell.row in FIRST_ROWS]

    def __call__(self, outcomes: Sequence[scores.Outcome]) -> None:
        text_table = layout.lay_out(self.plan, scores.collect(self.plan, outcomes))
        done = sum(outcome is not None for outcome in outcomes)
        title = f"{text_table.title} (unfinished: {done:,} of {len(outcomes):,} runs)"
        write_text(self.out / PARTIAL, formats.markdown(text_table._replace(title=title)))
        first = [outcomes[i] for i in self.first]
        if None not in first and any(isinstance(outcome, dict) for outcome in first) and done < len(outcomes):
            self._print_first_rows(first)
            self.first = []

    def _print_first_rows(self, outcomes: Sequence[scores.Outcome]) -> None:
        titles = {row: title for row, title in self.plan.titles.items() if row in FIRST_ROWS}
        plan = replace(self.plan, titles=titles, cells=[self.plan.cells[i] for i in self.first])
        blocks = layout.lay_out(plan, scores.collect(plan, outcomes)).blocks
        if not console.quiet:
            with redirect_stdout(sys.stderr):  # Standard output is for the finished table.
                formats.show(
                    layout.TextTable("Results so far. The remaining methods run next, slowest first.", blocks, [])
                )


def _scores(plan: Plan, out: Path, pool: Pool) -> Built:
    aggregates = scores.collect(plan, execute(plan, out, pool, _Partial(plan, out)))
    from fsl.app.reports import figures

    scores.judge(plan, aggregates)
    if comparisons := list(records.comparisons(aggregates)):
        write_text(out / "comparisons.csv", as_csv(comparisons))
    pngs = {}
    if any(aggregate.runs for aggregate in aggregates):
        pngs["table/figure"] = figures.save(figures.plot_table(plan, aggregates), out / "figure")
    if curves := figures.plot_curves(plan, aggregates):
        pngs["table/curves"] = figures.save(curves, out / "curves")
    problems = [f"Not run: {line}" for line in layout.failures(aggregates)]
    if set(plan.table.datasets) - {aggregate.dataset for aggregate in aggregates if aggregate.runs}:
        kind = next(cell.config.data.kind for cell in plan.cells if cell.config)
        here = f"datasets={','.join(pool.call('present_datasets', kind))}"
        problems.append(f'To run on the data that is present, add {here} (with make: ARGS="{here}").')
    return Built(layout.lay_out(plan, aggregates), list(records.scores(plan, aggregates)), problems, pngs)


def _theory(plan: Plan, out: Path, pool: Pool) -> Built:
    from fsl.app.tables.theory import theory

    plan = replace(plan, cells=[cell for cell in plan.cells if cell.row != CONTROL])  # It has no weights to bound.
    outcomes = execute(plan, out, pool)
    rows = [theory(Path(results["out"])) for results in outcomes if isinstance(results, dict)]
    return _listing(plan.table, rows, list(dict.fromkeys(each for each in outcomes if isinstance(each, str))))


def _untrained(table: TableConfig, out: Path) -> Built:
    from fsl.app.tables.relations import relations
    from fsl.app.tables.statistics import statistics
    from fsl.app.tables.theory import theory

    if table.kind == "relations":
        return Built(layout.TextTable(table.title, [], []), [], [], {"trpn/relations": relations(table, out)})
    if table.kind == "statistics":
        rows = statistics(table)
        return _listing(table, rows, [f"{row['data']}. {row['reason']}" for row in rows if row["reason"]])
    return _listing(table, [theory(Path(str(table.checkpoint)))], [])


def _listing(table: TableConfig, rows: list[dict[str, Any]], failures: list[str]) -> Built:
    problems = [f"Not run: {line}" for line in failures]
    return Built(layout.listing(table.title, rows, [table.note, *problems]) if rows else None, rows, problems, {})

"""The jobs behind the commands and the Python API. Settings are checked before torch is imported."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fsl.errors import FslError
from fsl.files import locked, write_text
from fsl.results import Results
from fsl.settings.compose import compose_run
from fsl.settings.schema import RunConfig
from fsl.settings.table import TableConfig, compose_table, plan


def configure(overrides: Mapping[str, Any]) -> tuple[RunConfig, dict[str, Any] | None]:
    """A run's config, and the checkpoint that it names, if any."""
    if overrides.get("checkpoint") is None:
        return compose_run(overrides), None
    from fsl.training import checkpoints

    saved = checkpoints.load(Path(overrides["checkpoint"]))
    return compose_run(overrides, saved["fsl"]["config"]), saved


def run(overrides: Mapping[str, Any]) -> Results:
    """What results.json holds, and its folder under "out"."""
    config, saved = configure(overrides)
    from fsl.training import run as runner

    results, folder = runner.run(config, saved)
    return {**results, "out": str(folder)}


def table(overrides: Mapping[str, Any], *, show: bool = False) -> dict[str, Any]:
    """The rows of table.csv under "rows", what was not run under "problems", and the folder under "out"."""
    config = compose_table(overrides)
    out = Path(config.out or Path("runs") / config.name)
    if config.kind == "relations":
        _relations(config, out)
        return {"rows": [], "problems": [], "out": str(out)}
    if config.checkpoint:
        raise FslError(f"{config.name} trains its own cells, and takes no checkpoint=. Leave it out.")
    planned = plan(config)
    from fsl.reports import figures, formats, scores, sheet
    from fsl.tables.execute import execute, present_datasets

    with locked(out, wait=False):
        # If this attempt is cut short, no earlier table may pass for its result.
        for name in ("table.md", "table.tex", "table.csv", "figure.png", "figure.pdf"):
            (out / name).unlink(missing_ok=True)
        places = scores.collect(planned, execute(planned, out))
        laid_out, rows = sheet.lay_out(planned, places), list(formats.records(places))
        write_text(out / "table.md", formats.markdown(laid_out))
        write_text(out / "table.tex", formats.latex(laid_out))
        write_text(out / "table.csv", formats.as_csv(rows))
        if config.figure and any(place.runs for place in places):
            figures.save(figures.plot_table(planned, places), out / "figure")
    if show:
        formats.show(laid_out)
    problems = [f"Not run: {line}" for line in sheet.failures(places)]
    if set(config.datasets) - {place.dataset for place in places if place.runs}:
        kind = next(cell.config.data.kind for cell in planned.cells if cell.config)
        here = f"datasets={','.join(present_datasets(kind))}"
        problems.append(f'To run on the data that is present, add {here} (with make: ARGS="{here}").')
    return {"rows": rows, "problems": problems, "out": str(out)}


def _relations(config: TableConfig, out: Path) -> None:
    if config.checkpoint is None:
        raise FslError(f"{config.name} draws a trained TRPN run. Name it with checkpoint=.")
    scoring, saved = configure({**config.settings, "checkpoint": config.checkpoint, "train": False})
    from fsl.reports import figures
    from fsl.tables.relations import relation_matrices

    assert saved is not None
    title = f"{config.title}: the first test episode of {(scoring.test_data or scoring.data).name}"
    figure = figures.plot_relations(relation_matrices(scoring, saved), title)
    with locked(out, wait=False):
        figures.save(figure, out / "figure")

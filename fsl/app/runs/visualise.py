"""Draw a finished run's pictures for W&B and report.html."""

from pathlib import Path

from matplotlib.figure import Figure

from fsl.app.reports import figures, pictures
from fsl.app.reports.layout import run_table
from fsl.app.reports.page import REPORT, report_page
from fsl.app.results import Results, read_metrics
from fsl.app.runs import checkpoints
from fsl.app.runs.build import RunData, restore_method
from fsl.app.runs.pictures import draw
from fsl.app.runs.tracking import RunLogger
from fsl.files import write_text


def visualise(results: Results, folder: Path, data: RunData, logger: RunLogger | None) -> None:
    drawn = {key: figures.png(figure) for key, figure in _pictures(results, folder, data).items()}
    if logger and drawn:
        logger.log_pictures(drawn)
    if data.config.report:
        history = read_metrics(folder)
        curves = {"curves": figures.png(figures.plot_history(history))} if len(history) > 1 else {}
        write_text(folder / REPORT, report_page(run_table(results), curves | drawn, results["config"]))


def _pictures(results: Results, folder: Path, data: RunData) -> dict[str, Figure]:
    """Return the figures by their W&B keys. A run that was not tested has none."""
    config = data.config
    if not results["test"]:
        return {}
    method = restore_method(checkpoints.load(Path(config.checkpoint or folder)), data).eval()
    drawn = {"test/confusion": pictures.plot_confusion(results["confusion"])}
    return drawn | draw(method, config, data.source, data.target)

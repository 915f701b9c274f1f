"""Plot scores and training curves."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fsl.app.reports.scores import Aggregate
from fsl.app.results import read_metrics
from fsl.app.settings.table import CONTROL, Plan
from fsl.files import replacing

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000")
MARKERS = "osD^vP<>X"
# Embed TrueType fonts, because publishers reject Type 3. Do not parse maths, because a title may contain $.
STYLE: dict[Any, Any] = {"pdf.fonttype": 42, "pdf.use14corefonts": False, "text.parse_math": False}


@rc_context(STYLE)
def _drawn(figure: Figure, **options: Any) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The font lacks some scripts.
        figure.savefig(file, **options)
    return file.getvalue()


def png(figure: Figure) -> bytes:
    return _drawn(figure, format="png", dpi=110)


def save(figure: Figure, stem: Path) -> bytes:
    """Write the figure as PNG and PDF, and return the PNG's bytes."""
    with replacing(stem.with_suffix(".png")) as file:
        file.write(picture := png(figure))
    with replacing(stem.with_suffix(".pdf")) as file:
        file.write(_drawn(figure, format="pdf", metadata={"CreationDate": None}))
    return picture


def _panels(titles: Sequence[str], height: float, *, same_y: bool) -> tuple[Figure, list[Axes]]:
    rows = -(-len(titles) // 4)
    columns = -(-len(titles) // rows)
    figure = Figure(figsize=(max(8, 3.2 + 3.4 * columns), 0.6 + height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, sharey=same_y, squeeze=False).flat)
    for spare in axes[len(titles) :]:
        spare.remove()
    for ax, title in zip(axes, titles, strict=False):
        ax.set_title(title.replace(":", " → "), fontsize=10)
        ax.grid(alpha=0.3)
        ax.set_axisbelow(True)
    return figure, axes[: len(titles)]


def _style(i: int, row: str = "") -> dict[str, Any]:
    return {"color": "0.5" if row == CONTROL else COLOURS[i % len(COLOURS)], "marker": MARKERS[i % len(MARKERS)]}


@rc_context(STYLE)
def plot_table(plan: Plan, aggregates: Sequence[Aggregate]) -> Figure:
    """Plot accuracy, with a panel per data set, or per query protocol if there is only one data set."""
    most = 1 if len(plan.table.datasets) > 1 else None
    panels = list(
        dict.fromkeys(
            (aggregate.dataset, protocol) for aggregate in aggregates for protocol in aggregate.protocols[:most]
        )
    )
    lines = plan.table.figure == "lines"
    height = 3.6 if lines else 1.2 + len(plan.titles) * (0.16 + 0.06 * len(plan.columns))
    figure, axes = _panels([f"{dataset}, {protocol}" for dataset, protocol in panels], height, same_y=True)
    legend: dict[str, Any] = {}
    for ax, (dataset, protocol) in zip(axes, panels, strict=True):
        scores = np.full((len(plan.titles), len(plan.columns), 2), np.nan)  # the mean and its half-width
        for aggregate in aggregates:
            if aggregate.dataset == dataset and protocol in aggregate.protocols:
                at = list(plan.titles).index(aggregate.row), plan.columns.index(aggregate.column)
                scores[at] = 100 * np.array(aggregate.pooled(protocol, "accuracy")[:2])
        legend |= (_lines if lines else _dots)(ax, plan, scores)
    for ax in axes:  # With few seeds, an interval can extend beyond 0 or 100.
        low, high = ax.get_ylim() if lines else ax.get_xlim()
        (ax.set_ylim if lines else ax.set_xlim)(max(low, 0), min(high, 100.5))
    over = f"across {plan.table.seeds} seeds" if plan.table.seeds > 1 else "within one seed"
    (figure.supylabel if lines else figure.supxlabel)(f"Accuracy (%), 95% interval {over}", fontsize=10)
    if any(legend):
        figure.legend(list(legend.values()), list(legend), loc="outside right center", frameon=False)
    figure.suptitle(f"{plan.table.title} (budget={plan.table.budget})")
    return figure


def _lines(ax: Axes, plan: Plan, scores: np.ndarray) -> dict[str, Any]:
    """Draw a line for each row, across the columns."""
    ax.set_xticks(range(len(plan.columns)), [column.label.replace(" ", "\n") for column in plan.columns])
    return {
        title: ax.errorbar(range(len(plan.columns)), *scores[i].T, capsize=2, **_style(i, row))
        for i, (row, title) in enumerate(plan.titles.items())
    }


def _dots(ax: Axes, plan: Plan, scores: np.ndarray) -> dict[str, Any]:
    """Draw the rows down the axis, with a dot for each column. This stays readable with many rows."""
    rows, step = np.arange(len(plan.titles)), 0.7 / len(plan.columns)
    ax.set_yticks(rows, plan.titles.values())
    ax.set_ylim(len(rows) - 0.5, -0.5)
    return {
        column.label: ax.errorbar(mean, rows - 0.35 + (i + 0.5) * step, xerr=width, ls="", ms=4, **_style(i))
        for i, (column, (mean, width)) in enumerate(zip(plan.columns, scores.transpose(1, 2, 0), strict=True))
    }


def _series(history: Sequence[Mapping[str, float]], key: str, scale: float = 1) -> np.ndarray:
    return np.array([(row["step"], scale * row[key]) for row in history if key in row]).reshape(-1, 2).T


@rc_context(STYLE)
def plot_curves(plan: Plan, aggregates: Sequence[Aggregate]) -> Figure | None:
    """Plot validation accuracy by step, for the first seed and first column of each row that trains."""
    trained = [p for p in aggregates if p.column == plan.columns[0] and p.runs and p.runs[0]["steps"]]
    if not (datasets := list(dict.fromkeys(aggregate.dataset for aggregate in trained))):
        return None
    figure, axes = _panels(datasets, 4, same_y=True)
    legend: dict[str, Any] = {}
    for aggregate in trained:
        curve = _series(read_metrics(Path(aggregate.runs[0]["out"])), "val/accuracy", 100)
        style = _style(list(plan.titles).index(aggregate.row))
        (legend[plan.titles[aggregate.row]],) = axes[datasets.index(aggregate.dataset)].plot(
            *curve, ms=3, lw=1, **style
        )
    figure.supxlabel("Step", fontsize=10)
    figure.supylabel("Validation accuracy (%)", fontsize=10)
    figure.legend(list(legend.values()), list(legend), loc="outside right center", frameon=False)
    figure.suptitle(", ".join(filter(None, ["Validation during training, seed 0", plan.columns[0].label])))
    return figure


def plot_history(history: Sequence[Mapping[str, float]]) -> Figure:
    """Plot one run's metrics.csv."""
    keys = list(dict.fromkeys(key for row in history for key in row))
    starts = {
        "Training loss": "train/loss",
        "Validation (%)": "val/",
        "Learning rate": "train/lr",
        "Steps per second": "train/steps_per_second",
    }
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    for ax, (title, start) in zip(figure.subplots(2, 2, sharex=True).flat, starts.items(), strict=True):
        for i, key in enumerate(key for key in keys if key.startswith(start)):
            curve = _series(history, key, 100 if start == "val/" else 1)
            ax.plot(*curve, label=key, ms=3 if curve.shape[1] < 50 else 0, lw=1, **_style(i))
        ax.set(ylabel=title)
        ax.grid(alpha=0.3)
        if len(ax.lines) > 1:
            ax.legend(frameon=False, fontsize=9)
    figure.supxlabel("Step", fontsize=10)
    return figure

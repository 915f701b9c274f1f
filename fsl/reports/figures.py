"""Tables and relation matrices as pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from fsl.files import replacing
from fsl.reports.scores import Place
from fsl.settings.table import CONTROL, Plan

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072B2", "#56B4E9", "#D55E00", "#E69F00", "#009E73", "#CC79A7", "#F0E442")
MARKERS = "osD^vP<>X"


def save(figure: Figure, stem: Path) -> None:
    with replacing(stem.with_suffix(".png")) as file:
        figure.savefig(file, format="png", dpi=130)
    with replacing(stem.with_suffix(".pdf")) as file:
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})


def plot_table(plan: Plan, places: Sequence[Place]) -> Figure:
    """Accuracy across the table's columns: a panel for each data set and query protocol."""
    panels = list(dict.fromkeys((place.dataset, protocol) for place in places for protocol in place.protocols))
    figure = Figure(figsize=(3.2 + 4 * len(panels), 4), layout="constrained")
    axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    legend = {}
    for ax, (dataset, protocol) in zip(axes, panels, strict=True):
        for i, (row, title) in enumerate(plan.titles.items()):
            mine = [p for p in places if (p.dataset, p.row) == (dataset, row) and protocol in p.protocols]
            if not mine:
                continue
            x = np.array([plan.columns.index(place.column) for place in mine])
            mean, width = 100 * np.array([place.pooled(protocol, "accuracy") for place in mine]).T
            colour = "0.45" if row == CONTROL else COLOURS[i % len(COLOURS)]
            if plan.table.figure == "bars":
                step = 0.8 / len(plan.titles)
                legend[title] = ax.bar(x - 0.4 + (i + 0.5) * step, mean, step, yerr=width, color=colour)
            else:
                marker = MARKERS[i % len(MARKERS)]
                legend[title] = ax.errorbar(x, mean, width, color=colour, marker=marker, capsize=2)
        ax.set_xticks(range(len(plan.columns)), [column.label.replace(", ", "\n") for column in plan.columns])
        ax.set_title(f"{dataset.replace(':', ' → ')}, {protocol}", fontsize=10)
        ax.grid(axis="y", alpha=0.3)
        ax.set_axisbelow(True)
    axes[0].set_ylabel("Accuracy (%), with its 95% interval")
    figure.legend(legend.values(), legend.keys(), loc="outside right center", frameon=False)
    figure.suptitle(f"{plan.table.title} (budget={plan.table.budget})")
    return figure


def plot_relations(matrices: Mapping[str, np.ndarray], title: str) -> Figure:
    """TRPN's Fig. 3: matrices of queries against images, with chances from 0 to 1."""
    figure = Figure(figsize=(8, 1 + 1.7 * len(matrices)), layout="constrained")
    axes = figure.subplots(len(matrices), 1, sharex=True)
    for ax, (name, matrix) in zip(axes, matrices.items(), strict=True):
        picture = ax.imshow(matrix, vmin=0, vmax=1, cmap="cividis", aspect="auto")
        ax.set(title=name, ylabel="Query")
        ax.locator_params(integer=True)
    axes[-1].set_xlabel("Labelled support, class by class")
    figure.colorbar(picture, ax=axes, label="Chance of sharing a class")
    figure.suptitle(title)
    return figure

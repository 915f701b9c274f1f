"""Draw docs/curves.png from the stored end-to-end runs: python -m experiments.curves."""

import numpy as np
from matplotlib.figure import Figure

from experiments.measure import CURVE, RESULTS
from fsl.app.reports.figures import COLOURS, MARKERS, png

PICTURE = RESULTS.parents[1] / "docs" / "curves.png"
PANELS = {
    "CIFAR-FS": {"TRPN": "trpn_cifar_fs", "ProtoNet": "protonet_cifar_fs"},
    "miniImageNet at 42 pixels": {"TRPN": "trpn_mini_42"},
}
CHANCE = 20


def plot() -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for ax, (title, runs) in zip(figure.subplots(1, len(PANELS), sharey=True), PANELS.items(), strict=True):
        for i, (method, name) in enumerate(runs.items()):
            steps, accuracy = np.loadtxt(RESULTS / name / CURVE, delimiter=",", skiprows=1, unpack=True)
            ax.plot(steps, accuracy, label=method, color=COLOURS[i], marker=MARKERS[i], ms=3, lw=1)
        ax.axhline(CHANCE, color="0.5", ls=":", label="Chance")
        ax.set(title=title, xlabel="Step")
        ax.grid(alpha=0.3)
        ax.legend(frameon=False, loc=(0.7, 0.1))
    figure.supylabel("Validation accuracy (%), 5-way 1-shot", fontsize=10)
    return figure


if __name__ == "__main__":
    PICTURE.write_bytes(png(plot()))

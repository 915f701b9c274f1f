"""Measure how much class names improve the accuracy, with and without examples.

  python -m experiments.label_names

It prints Markdown. The labeller's settings were chosen on seeds from 100 up, and this uses seeds 0 to 4.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from experiments.label_sets import Labelled, steel_photos
from fsl import ImageLabeller, TableLabeller
from fsl.files import data_dir, shipped

DRAWS, SHOTS, PHOTOS = 5, (0, 1, 5), 1000


def cifar_photos() -> list[Any]:
    """The first photos of each CIFAR-FS validation class, interleaved."""
    classes = json.loads((shipped("configs") / "splits" / "cifar_fs.json").read_bytes())["val"]
    folders = [sorted((data_dir() / "cifar100" / name).iterdir()) for name in classes]
    return [folders[i % len(folders)][i // len(folders)] for i in range(PHOTOS)]


def accuracy(labeller: Any, numbers: np.ndarray, truth: np.ndarray, shots: int) -> float:
    """The accuracy of a prepared labeller, in percent. Examples are drawn by class number, so names do not matter."""
    data, right = Labelled(numbers, labeller, np.empty(0)), []
    for seed in range(DRAWS if shots else 1):
        known = data.draw(shots, seed)
        labeller.relabel(np.where(known, truth, np.array(None)))
        right.append((labeller.transduction_ == truth)[~known].mean())
    return 100 * float(np.mean(right))


def _rows(title: str, kind: Any, items: Any, labels: Sequence[str]) -> None:
    names, numbers = np.unique(np.array(labels, object), return_inverse=True)
    codes = np.array([f"c{number}" for number in range(len(names))], object)
    for how, classes, truth in (
        ("None", None, numbers),
        ("As `classes`", names.tolist(), names[numbers]),
        ("`c0`, `c1`, … as `classes`", codes.tolist(), codes[numbers]),
    ):
        labeller = kind(classes=classes).prepare(items)
        cells = [f"{accuracy(labeller, numbers, truth, shots):.1f}" if shots or classes else "–" for shots in SHOTS]
        print(f"| {title} | {how} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    print("| Data | Names | No example | 1 example per class | 5 per class |\n| --- | --- | ---: | ---: | ---: |")
    banking = pd.read_csv(data_dir() / "own" / "banking77.csv")
    _rows("banking77", TableLabeller, banking[["text"]], banking["label"].tolist())
    for title, photos in (("CIFAR-FS's validation classes", cifar_photos()), ("steel", steel_photos())):
        _rows(title, ImageLabeller, photos, [photo.parent.name for photo in photos])


if __name__ == "__main__":
    main()

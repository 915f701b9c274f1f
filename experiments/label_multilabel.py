"""Measure multi-label F1 on nlupp_banking, and compare it with the labeller's own estimate.

  python -m experiments.label_multilabel

It prints Markdown. The labeller's settings were chosen on seeds from 100 up, and this uses seeds 0 to 4.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from fsl import TableLabeller
from fsl.files import data_dir

DRAWS = 5


def prepared() -> tuple[TableLabeller, list[list[str]]]:
    frame = pd.read_csv(data_dir() / "own" / "nlupp_banking.csv", keep_default_na=False)
    truth: list[list[str]] = [cell.split(";") if cell else [] for cell in frame["labels"]]
    return TableLabeller(multilabel=True).prepare(frame[["text"]]), truth


def scores(labeller: TableLabeller, truth: list[list[str]], count: int, seeds: Sequence[int]) -> np.ndarray:
    """Micro- and macro-F1 on the unlabelled items, and their estimates, in percent."""
    binary, figures = MultiLabelBinarizer().fit(truth), []
    for seed in seeds:
        known = np.random.default_rng(seed).permutation(len(truth)) < count
        labeller.relabel([each if given else None for each, given in zip(truth, known, strict=True)])
        true, ours = (binary.transform(each)[~known] for each in (truth, labeller.transduction_))
        found = [f1_score(true, ours, average=average, zero_division=0) for average in ("micro", "macro")]
        figures.append([found[0], labeller.estimate_.micro, found[1], labeller.estimate_.macro])
    return 100 * np.mean(figures, axis=0)


def main() -> None:
    print("| Random items labelled | Micro-F1 | Estimated | Macro-F1 | Estimated |\n|" + " ---: |" * 5)
    labeller, truth = prepared()
    for count in (50, 100, 200, 400):
        cells = " | ".join(f"{figure:.1f}" for figure in scores(labeller, truth, count, range(DRAWS)))
        print(f"| {count} | {cells} |", flush=True)


if __name__ == "__main__":
    main()

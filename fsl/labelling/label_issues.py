"""Find given labels that are probably wrong, from their cross-validated probabilities."""

from typing import Any, NamedTuple

import numpy as np

ODDS = 4  # A label is flagged if another class is this many times as likely when the label is held out.


class LabelIssue(NamedTuple):
    position: int  # among the fitted items
    label: Any
    likelier: Any
    probability: float  # of the likelier class


def find_label_issues(
    positions: np.ndarray, labels: np.ndarray, held_out: np.ndarray, classes: np.ndarray
) -> list[LabelIssue]:
    """Return the flagged labels, most suspect first. `held_out` has a row of probabilities, or NaN, for each label."""
    own, best = held_out[np.arange(len(labels)), labels], held_out.max(axis=1)
    rows, names = np.flatnonzero(best >= ODDS * own), classes.tolist()
    return [
        LabelIssue(int(positions[row]), names[labels[row]], names[held_out[row].argmax()], float(best[row]))
        for row in rows[(own / best)[rows].argsort(kind="stable")]
    ]

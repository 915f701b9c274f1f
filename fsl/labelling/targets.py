"""Convert labels between the caller's format and the model's."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from fsl.errors import FslError, term
from fsl.labelling.inputs import InputError, as_label_sets, as_labels


def encode_labels(
    y: Any, usable: np.ndarray, allowed: Collection[Any] | None, *, multilabel: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sorted classes, each item's class index or −1, and the indicator matrix of the labelled items.

    With `multilabel`, an item's class index identifies its combination of labels.
    """
    if multilabel:
        sets = [each if keep else None for each, keep in zip(as_label_sets(y, len(usable)), usable, strict=True)]
        labels = pd.factorize(pd.Series(sets, dtype=object))[0]
        pairs = [(row, name) for row, each in enumerate(each for each in sets if each is not None) for name in each]
        rows, given = np.array([row for row, _ in pairs], int), pd.Series([name for _, name in pairs], dtype=object)
    else:
        cells = as_labels(y, len(usable), minus_one=-1 not in (allowed or ())).where(usable)
        labels, given = np.where(cells.isna(), -1, 0), cells.dropna()
        rows = np.arange(len(given))
    names = pd.factorize(given, sort=True)[1] if allowed is None else pd.Index([*allowed], object)
    if ((columns := names.get_indexer(given)) < 0).any():
        raise InputError(f"The label {given[columns < 0].iloc[0]!r} is not among {term('classes')}. Add or correct it.")
    if not multilabel:
        labels[labels >= 0] = columns
    has = np.zeros(((labels >= 0).sum(), len(names)), bool)
    has[rows, columns] = True
    numeric = all(isinstance(name, int | float | np.number | np.bool_) for name in names)
    return np.array(names.tolist()) if numeric else names.to_numpy(object), labels, has


def too_few_labels(classes: np.ndarray, has: np.ndarray, *, multilabel: bool) -> FslError | None:
    """Return the error to raise if there are too few labels to fit, or None."""
    if multilabel and len(np.unique(has, axis=0)) < 2:
        return InputError("With multilabel, at least two items need labels that differ. Label more.")
    if not multilabel and len(classes) < 2:
        found = f"only the class '{classes[0]}'" if len(classes) else "no labels"
        note = " (−1 marks an unlabelled item)" * (len(classes) == 1 and not isinstance(classes[0], str))
        return InputError(f"The data has {found}{note}. Label examples of at least two classes.")
    return None


def as_lists(classes: np.ndarray, has: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Return a list of classes for each item, or None for an item that is not `kept`."""
    lists = (classes[row].tolist() if keep else None for row, keep in zip(has, kept, strict=True))
    return np.fromiter(lists, object, len(has))


def compare_labels(
    predicted: np.ndarray, y: Any, classes: np.ndarray, *, multilabel: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask of the items that have a label in `y`, and a mask of the correct predictions."""
    if multilabel:
        sets = as_label_sets(y, len(predicted))
        right = [
            prediction is not None and {*prediction} == each for prediction, each in zip(predicted, sets, strict=True)
        ]
        return np.array([each is not None for each in sets], bool), np.array(right, bool)
    truth = as_labels(y, len(predicted), minus_one=-1 not in classes.tolist())
    return truth.notna().to_numpy(), truth.notna().to_numpy() & (predicted.astype(object) == truth.to_numpy())

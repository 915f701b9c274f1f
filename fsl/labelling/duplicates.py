"""Find duplicates among the labelled items. Split across folds, they would leak each other's labels."""

from collections.abc import Sequence

import numpy as np

from fsl.labelling.estimate import near_duplicates
from fsl.labelling.space import Space
from fsl.labelling.views import View, sample

NARROW = 32  # In a view with fewer columns than this, duplicates must be exactly equal.


def find_duplicates(views: Sequence[View], labelled: np.ndarray) -> np.ndarray:
    """Return a group id for each item in the mask `labelled`. Duplicates share an id.

    If most unlabelled items also duplicate an example, as in a table of a few categories, repeats are part of the task,
    and every item gets its own id.
    """
    rows, others = np.flatnonzero(labelled), np.flatnonzero(~labelled)
    found = _group_ids(views, rows) if len(rows) else rows
    if len(np.unique(found)) < len(found) and len(others):
        both = _group_ids(views, np.concatenate([rows, others[sample(len(others), 500)]]))
        if np.isin(both[len(rows) :], both[: len(rows)]).mean() > 0.5:
            return np.arange(len(rows))
    return found


def _group_ids(views: Sequence[View], rows: np.ndarray) -> np.ndarray:
    """Graph views are compared too: nodes with equal features and different neighbours are not duplicates."""
    views = [view for view in views if view.plain or view.linked]
    groups = near_duplicates(Space.neutral(views, rows).directions())
    # With few columns, rows are parallel by chance, so require exact equality.
    narrow = [view.values[rows] for view in views if view.plain and view.values.shape[1] < NARROW]
    return np.unique(np.column_stack([groups, *narrow]), axis=0, return_inverse=True)[1] if narrow else groups

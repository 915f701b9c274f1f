"""Outlier detection. An outlier is further from every class mean than the examples are from their nearest one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import t as student

from fsl.errors import FslError, term
from fsl.labelling.views import View, chunks


@dataclass(frozen=True, eq=False)
class Gate:
    """The outlier detector behind `reject`. Saved labellers store the names of this class and its fields."""

    factors: np.ndarray  # the scale of each plain view
    means: np.ndarray  # (way, width)
    usual: np.ndarray  # the sorted leave-one-out distances of the examples, with duplicates counted once

    @classmethod
    def fit(cls, views: Sequence[View], factors: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> "Gate":
        if not len(labelled := np.flatnonzero(labels >= 0)):
            return cls(factors, np.zeros((0, 0)), np.zeros(0))
        distinct = labelled[np.unique(groups * (labels.max() + 1) + labels[labelled], return_index=True)[1]]
        x, y = _joined(views, factors, distinct), np.unique(labels[distinct], return_inverse=True)[1]
        counts = np.bincount(y)
        means = np.stack([x[y == c].mean(axis=0) for c in range(len(counts))])
        distances, own = _distances(x, means), counts[y]
        distances[np.arange(len(y)), y] *= own / np.maximum(own - 1, 1)  # leave-one-out correction
        return cls(factors, means, np.sort(distances.min(axis=1)[own > 1]))

    def is_inlier(self, views: Sequence[View], reject: float) -> np.ndarray:
        """Return a mask of the inliers. `reject` is the expected fraction of valid items that are rejected."""
        if len(self.usual) < 2:
            raise FslError(f"{term('reject')} needs a class with two different examples. Label more, or leave it out.")
        count, spread = len(self.usual), self.usual.std(ddof=1)
        # Use the conformal quantile. With too few examples for that, extrapolate with Student's t.
        if beyond := int(reject * (count + 1)):
            limit = self.usual[-beyond]
        else:
            limit = max(self.usual[-1], self.usual.mean() + student.isf(reject, count - 1) * spread)
        parts = (_joined(views, self.factors, rows) for rows in chunks(views[0].values.shape[0]))
        return np.concatenate([(_distances(x, self.means).min(axis=1) <= limit + 1e-3) & x.any(axis=1) for x in parts])


def _joined(views: Sequence[View], factors: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    return np.hstack([factor * view.values[rows] for factor, view in zip(factors, views, strict=True)])


def _distances(x: np.ndarray, means: np.ndarray) -> np.ndarray:
    return np.sqrt(((x**2).sum(axis=1)[:, None] - 2 * x @ means.T + (means**2).sum(axis=1)).clip(0))

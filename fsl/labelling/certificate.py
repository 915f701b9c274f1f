"""Choose a confidence threshold with a guaranteed precision, from a random sample that was not used in the fit.

This is fixed-sequence testing (Angelopoulos et al. 2021, "Learn then Test"). Thresholds are tested in an order that
does not depend on the sample's labels, until one fails. No correction for multiple testing is then needed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import binom

from fsl.errors import FslError
from fsl.labelling.views import View, sample

RISK = 0.05  # the probability that the accepted predictions miss the requested precision


@dataclass(frozen=True)
class Certificate:
    precision: float
    threshold: float | None  # Predictions with a higher confidence are accepted. If None, none are.
    sample: int  # the number of items in the sample
    share: float  # the fraction of the sample that is accepted
    more: int  # the minimum number of further labels needed, if the sample is too small to accept anything
    # whether it applies to a graph's fitted nodes. `predict` uses another model, without edges.
    uses_edges: bool = False

    def accepts(self, confidence: np.ndarray) -> np.ndarray:
        return confidence > (np.inf if self.threshold is None else self.threshold)


def certify(confidence: np.ndarray, right: np.ndarray, precision: float) -> Certificate:
    """Find the threshold from the `confidence` of the sample's predictions (0 if rejected) and which are `right`."""
    if not isinstance(precision, float) or not 0 < precision < 1:
        raise FslError(f"precision={precision} is not valid. Give a share between 0 and 1, such as 0.95.")
    order = (-confidence).argsort(kind="stable")
    confidence, mistakes = np.append(confidence[order], 0), np.append(0, (~right[order]).cumsum())
    # A threshold cannot separate predictions with equal confidence.
    sizes = 1 + np.flatnonzero(confidence[:-1] > confidence[1:] + 1e-6)
    allowed = binom.ppf(RISK, sizes, 1 - precision) - 1
    # Of the sizes that allow the same number of mistakes, the smallest is the likeliest to pass.
    tested = (allowed >= 0) & ((np.diff(allowed, prepend=-1) > 0) | (sizes == sizes.max(initial=0)))
    sizes, allowed, size = sizes[tested], allowed[tested], 0
    if len(sizes):
        # One early mistake would end the sequence, so start at the size that the confidences say is likeliest to pass.
        expected = (1 - confidence).cumsum()[sizes - 1] / sizes
        start = binom.cdf(allowed, sizes, expected).argmax()
        for candidate, most in zip(sizes[start:], allowed[start:], strict=True):
            if mistakes[candidate] > most:
                break
            size = int(candidate)
    threshold = float(confidence[size] + 5e-7) if size else None
    more = max(min_sample_size(precision) - len(right), 0)
    return Certificate(precision, threshold, len(right), size / max(len(right), 1), more)


def min_sample_size(precision: float) -> int:
    """The smallest sample that can certify `precision`. All its predictions must then be correct."""
    return math.ceil(math.log(RISK) / math.log(precision))


@dataclass(frozen=True, eq=False)
class Seen:
    """Short signatures of the labelled items, to detect a sample that overlaps with the training labels."""

    marks: np.ndarray  # (labelled items, 3) signatures
    repeated: float  # the fraction of other items that equal a labelled item by chance

    @classmethod
    def fit(cls, views: Sequence[View], labelled: np.ndarray) -> "Seen":
        marks, others = _signatures(views, np.flatnonzero(labelled)), np.flatnonzero(~labelled)
        if len(others):
            return cls(marks, float(_is_among(_signatures(views, others[sample(len(others), 5000)]), marks).mean()))
        return cls(marks, float((KDTree(marks).query(marks, 2)[0][:, 1] < 1e-4).mean()))

    def check_unseen(self, views: Sequence[View]) -> None:
        """Raise an error if more of these items were labelled in the fit than chance explains."""
        found = _is_among(_signatures(views, np.arange(views[0].values.shape[0])), self.marks)
        if binom.sf(found.sum() - 1, len(found), self.repeated) < 1e-3:
            raise leaked_sample_error(np.flatnonzero(found))


def leaked_sample_error(items: np.ndarray) -> FslError:
    return FslError(
        f"The labeller was fitted on the labels of {len(items)} item(s) of the sample, such as item {items[0]}, so "
        "they cannot test it. Draw the sample from the other items."
    )


def _signatures(views: Sequence[View], rows: np.ndarray) -> np.ndarray:
    """A random projection of the items' own features to 3 dimensions."""
    rng, marks = np.random.default_rng(0), np.zeros((len(rows), 3))
    for view in views:
        if view.plain or view.optional:
            marks += view.values[rows] @ rng.standard_normal((view.values.shape[1], 3))
    return marks


def _is_among(marks: np.ndarray, known: np.ndarray) -> np.ndarray:
    return KDTree(known).query(marks)[0] < 1e-4

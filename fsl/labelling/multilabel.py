"""Multi-label classification: the same weighted views and Gaussian process, with one output for each label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from fsl.episodes.seeds import generator
from fsl.labelling.experts import MAX_WEIGHT_LABELS, view_scales
from fsl.labelling.gaussian_process import KernelSolver, fit_weights_to_targets, prefers_kernel_solver, regress
from fsl.labelling.multiview import UNLABELLED, Labels
from fsl.labelling.names import examples_of
from fsl.labelling.space import Space, means_of
from fsl.labelling.views import View, chunks, sample

FOLDS = 10
SLOPE, MIDPOINT = 10.0, 0.4  # the prior slope and midpoint of the sigmoid that maps a score to a probability
MIDPOINT_STD = 0.03  # the standard deviation of the prior on each label's own midpoint


class F1(NamedTuple):
    micro: float
    macro: float  # over the labels that have an example
    held_out: int
    by_class: list[dict[str, Any] | None]  # precision, recall, f1 and held_out; None for a label with no example


@dataclass(frozen=True, eq=False)
class SeveralModel:
    """The fitted multi-label model. Saved labellers store the names of this class and its fields."""

    means: list[np.ndarray]  # each view's mean
    weights: np.ndarray  # each view's kernel weight
    coefficients: np.ndarray  # (width, labels), which give the logits
    intercept: np.ndarray  # (labels,)
    thresholds: np.ndarray  # (labels,): the probability at which each label is assigned

    def space(self, views: Sequence[View], rows: np.ndarray | slice) -> Space:
        return Space.of(views, rows, self.means, self.weights)

    def probabilities(self, views: Sequence[View]) -> np.ndarray:
        """Return (items, labels) probabilities. Each row is computed independently."""
        parts = [self.space(views, rows).times(self.coefficients) for rows in chunks(views[0].values.shape[0])]
        return expit(np.concatenate(parts) + self.intercept).astype(np.float32)


@dataclass(frozen=True, eq=False)
class MultilabelFit:
    model: SeveralModel
    shares: np.ndarray  # each view's fraction of the total weight
    held_out: np.ndarray  # (labelled items, labels) cross-validated probabilities, or NaN

    def estimate(self, labels: Labels) -> F1 | None:
        if not (held := ~np.isnan(self.held_out[:, 0])).any() or not (truth := labels.has[held]).any():
            return None
        given = self.held_out[held] >= self.model.thresholds
        hits, true, found = (each.sum(axis=0).tolist() for each in (given & truth, truth, given))
        by_class = [
            {
                "precision": hit / predicted if predicted else None,
                "recall": hit / count,
                "f1": 2 * hit / (count + predicted),
                "held_out": count,
            }
            if count
            else None
            for hit, count, predicted in zip(hits, true, found, strict=True)
        ]
        macro = float(np.mean([each["f1"] for each in by_class if each]))
        return F1(2 * sum(hits) / (sum(true) + sum(found)), macro, int(held.sum()), by_class)


def fit(views: Sequence[View], labels: Labels, seed: int) -> MultilabelFit:
    labelled, unlabelled = np.flatnonzero(labels.classes >= 0), np.flatnonzero(labels.classes < 0)
    count, named = len(labelled), np.flatnonzero(labels.names)
    examples, ones = examples_of(views, labelled, named), np.ones(len(views))
    means = means_of(examples, slice(None))
    known = Space.of(examples, slice(None), means, ones)
    scales = view_scales(
        views, known, Space.of(views, unlabelled[sample(len(unlabelled), UNLABELLED)], means, ones), len(labels.names)
    )
    # Drop the smoothed views: they pull an unseen combination of labels towards one that an example has.
    scales *= [not view.smoothed for view in views]
    y = np.vstack([labels.has, np.eye(len(labels.names))[named]], dtype=np.float32)
    base_rates = y.mean(axis=0)
    y -= base_rates

    distinct = np.unique(labels.duplicates, return_index=True)[1]
    distinct, priors = (
        distinct[sample(len(distinct), MAX_WEIGHT_LABELS, seed)],
        np.array([view.prior for view in views]),
    )
    kernels = np.stack([block.gram() for block in known[distinct].blocks]) * scales[:, None, None]
    targets = y[distinct] - y[distinct].mean(axis=0)
    weights, noise = fit_weights_to_targets(kernels, targets / (targets.std() or 1), y.shape[1], priors / priors.max())
    weights *= scales > 0
    known, noises = (
        known.weighted(weights * scales),
        noise / np.append(labels.weights, labels.names[named]),
    )
    solver = KernelSolver(known, noises, y) if prefers_kernel_solver(known, y.shape[1]) else None

    def coefficients(train: np.ndarray) -> np.ndarray:
        return solver.regress(train) if solver else regress(known[train], noises[train], y[train])

    scores = np.full(labels.has.shape, np.nan)
    fold = np.append(generator(seed, "folds").permutation(count)[labels.duplicates] % FOLDS, np.full(len(named), -1))
    for i in np.unique(fold[:count]) if labels.representative and len({*fold[:count]}) > 1 else ():
        scores[fold[:count] == i] = known[fold == i].times(coefficients(fold != i)) + base_rates
    held = ~np.isnan(scores[:, 0])
    slope, midpoints = _fit_platt(scores[held], labels.has[held])
    held_out = expit(slope * (scores - midpoints))
    thresholds = np.full(len(midpoints), _threshold(held_out[held], labels.has[held]))
    final = np.float32(slope) * coefficients(np.ones(len(y), bool))
    model = SeveralModel(means, known.weights, final, slope * (base_rates - midpoints), thresholds)
    return MultilabelFit(model, weights / (weights.sum() or 1), held_out)


def _fit_platt(scores: np.ndarray, truth: np.ndarray) -> tuple[float, np.ndarray]:
    """Platt scaling with one shared slope, and a midpoint for each label that is shrunk towards a shared one."""

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        log_slope, shared, own = values[0], values[1], values[2:]
        slope = SLOPE * np.exp(log_slope)
        logits = slope * (scores - MIDPOINT - 0.2 * shared - MIDPOINT_STD * own)
        errors = expit(logits) - truth
        gradient = [(errors * logits).sum(), -0.2 * slope * errors.sum(), *(-MIDPOINT_STD * slope * errors.sum(axis=0))]
        return (np.logaddexp(0, logits) - truth * logits).sum() + values @ values / 2, gradient + values

    bounds = [(-6, 2), *[(None, None)] * (1 + truth.shape[1])]
    found = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(SLOPE * np.exp(found[0])), MIDPOINT + 0.2 * found[1] + MIDPOINT_STD * found[2:]


def _threshold(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """For calibrated probabilities, the best threshold is half the F1 that it gives (Lipton et al. 2014)."""
    threshold = 0.5
    for _ in range(5 if truth.any() else 0):
        given = probabilities >= threshold
        threshold = max((given & truth).sum() / (given.sum() + truth.sum()), 0.2)
    return float(threshold)

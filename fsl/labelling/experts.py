"""The experts: the base classifiers whose scores `multiview` combines.

A Gaussian process and a soft k-means classifier work on the weighted views. `tabular` adds two more for tabular data.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from fsl.episodes.seeds import generator
from fsl.labelling.gaussian_process import KernelSolver, fit_view_weights, prefers_kernel_solver, regress, targets
from fsl.labelling.space import Space
from fsl.labelling.tabular import TREES, TREES_PER_FOLD, Tabular
from fsl.labelling.views import View

MAX_WEIGHT_LABELS = 300  # the maximum number of labels used to fit the view weights
# Up to this many labels, each fold refits the view weights, which would otherwise inflate the estimate.
REFIT_WEIGHTS_UP_TO = 120
LARGE_FIT = 500_000  # Optional views are dropped when labels times classes reaches this.
TABULAR_CLASSES = 50  # The tabular experts are used up to this many classes.
# Soft k-means: iterations, inverse temperature, and the weight that pulls a centroid back to its examples
ROUNDS, SHARPNESS, ANCHOR = 4, 15.0, 0.3
MIN_WEIGHT = 0.01  # A view with a smaller fraction of the total weight is dropped.
# The initial weights of the Gaussian process, k-means, logistic regression and forest, before calibration
EXPERT_PRIORS = np.array([1, 2.5, 0, 0], np.float32)
TABULAR_EXPERT_PRIORS = np.array([0.15, 0.2, 1.2, 0.9], np.float32)


@dataclass(frozen=True, eq=False)
class Experts:
    weights: np.ndarray  # each view's kernel weight in the Gaussian process
    coefficients: np.ndarray  # (width, way)
    sharp_weights: np.ndarray  # the view weights for k-means, squared because a weak view only adds noise to centroids
    centres: np.ndarray  # (width, way)
    tabular: Tabular | None = None

    def scores(self, space: Space) -> np.ndarray:
        """Return (experts, items, way) scores."""
        sharp = space.weighted(self.sharp_weights)
        scores = [space.weighted(self.weights).times(self.coefficients), sharp.times(self.centres) / sharp.lengths]
        return np.stack(scores + (self.tabular.scores(space.joined(self.tabular.views)) if self.tabular else []))


class Trainer:
    """Fits the experts on any subset of the labels.

    `known` holds the examples, one for each entry of `duplicates`, optionally followed by the class names as extra
    examples. The view weights are fitted on the real examples only.

    Attributes:
        weights: the weight of each view, fitted on all the labels.
        tabular_weight: from 0 to 1, how much of that weight is on numeric, categorical and date columns.
        expert_priors: the initial weight of each expert, before calibration.
    """

    def __init__(
        self,
        views: Sequence[View],
        known: Space,
        y: np.ndarray,
        duplicates: np.ndarray,
        sample_weights: np.ndarray,
        unlabelled: Space,
        seed: int,
    ) -> None:
        self.known, self.y, self.sample_weights, self.unlabelled, self.seed = known, y, sample_weights, unlabelled, seed
        priors, way = np.array([view.prior for view in views]), y.max() + 1
        self.priors, self.weight_rows = (
            priors / priors.max(),
            _weight_fitting_rows(y[: len(duplicates)], duplicates, seed),
        )
        self.scales = view_scales(views, known, unlabelled, way)
        self.kernels = np.stack([block.gram() for block in known[self.weight_rows].blocks]) * self.scales[:, None, None]
        self.weights, self.noise = self._fit_weights(np.ones(len(y), bool))
        weighted, self.solver = known.weighted(self.weights * self.scales), None
        if len(y) > REFIT_WEIGHTS_UP_TO and prefers_kernel_solver(weighted, way):
            self.solver = KernelSolver(weighted, self.noise / sample_weights, targets(y, way))

        self.tabular = [i for i, view in enumerate(views) if view.tabular and way <= TABULAR_CLASSES]
        by_group = {views[i].group: views[i].tabular for i in self.tabular}
        degrees = np.array([0 if view.linked else by_group.get(view.group, 0) for view in views])
        self.tabular_weight = float(degrees @ self.weights / (self.weights.sum() or 1)) ** 2
        if self.tabular_weight < MIN_WEIGHT:
            self.tabular = []
        expert_priors = (1 - self.tabular_weight) * EXPERT_PRIORS + self.tabular_weight * TABULAR_EXPERT_PRIORS
        self.expert_priors = expert_priors.astype(np.float32) if self.tabular else EXPERT_PRIORS[:2]

    def _fit_weights(self, train: np.ndarray) -> tuple[np.ndarray, float]:
        kept = train[self.weight_rows]
        weights, noise = fit_view_weights(
            self.kernels[:, kept][:, :, kept], self.y[self.weight_rows][kept], self.priors
        )
        return _drop_small(weights * (self.scales > 0)), noise

    def experts(self, train: np.ndarray, *, final: bool) -> Experts:
        """Fit on the labels in the mask `train`. Unless `final`, a smaller forest is used, for speed."""
        few, y, counts = len(train) <= REFIT_WEIGHTS_UP_TO, self.y[train], self.sample_weights[train]
        weights, noise = self._fit_weights(train) if few and not train.all() else (self.weights, self.noise)
        space, sharp = self.known[train].weighted(weights * self.scales), _drop_small(weights**2) * self.scales
        if self.solver:
            coefficients = self.solver.regress(train)
        elif few:
            coefficients = KernelSolver(space, noise / counts, targets(y, y.max() + 1)).regress(np.ones(len(y), bool))
        else:
            coefficients = regress(space, noise / counts, targets(y, y.max() + 1))
        sharp /= (weights**2).sum() or 1
        centres = _soft_kmeans(space.weighted(sharp), y, counts, self.unlabelled.weighted(sharp))
        tabular = None
        if self.tabular:
            trees = TREES if final else TREES_PER_FOLD
            tabular = Tabular.fit(self.tabular, space.joined(self.tabular), y, counts, trees, self.seed)
        return Experts(space.weights, coefficients, sharp, centres, tabular)


def view_scales(views: Sequence[View], known: Space, unlabelled: Space, way: int) -> np.ndarray:
    """Return the factor that gives each view a mean squared norm of 1, or 0 for a view that is not used."""
    variances = np.array([block.squares.mean() for block in known.blocks])
    used = (variances > 1e-7) & np.array([not view.optional or len(known) * way < LARGE_FIT for view in views])
    if len(unlabelled):  # If only the examples are similar in a view, scaling by them would inflate the rest.
        variances = np.maximum(variances, [0.1 * block.squares.mean() for block in unlabelled.blocks])
    return np.where(used, 1 / np.maximum(variances, 1e-7), 0).astype(np.float32)


def _drop_small(weights: np.ndarray) -> np.ndarray:
    return np.where(weights < MIN_WEIGHT * weights.sum(), 0, weights)


def _weight_fitting_rows(y: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """Choose the labels on which to fit the view weights, with one from each group of duplicates.

    With many classes, it takes several examples from a few classes, because only pairs within a class are informative.
    """
    if not len(y):
        return np.zeros(0, int)
    rng = generator(seed, "weighed")
    rows = rng.permutation(np.unique(groups * (y.max() + 1) + y, return_index=True)[1])
    by_class = rows[y[rows].argsort(kind="stable")]
    rank = np.arange(len(rows)) - np.searchsorted(y[by_class], y[by_class])
    return np.sort(by_class[np.lexsort((rng.permutation(y.max() + 1)[y[by_class]], rank // 10))[:MAX_WEIGHT_LABELS]])


def _soft_kmeans(known: Space, y: np.ndarray, counts: np.ndarray, unlabelled: Space) -> np.ndarray:
    """Spherical soft k-means (Ren et al. 2018), with unequal class sizes and centroids tied to their examples."""

    def unit(columns: np.ndarray) -> np.ndarray:
        return columns / (np.linalg.norm(columns, axis=0) + 1e-12)

    sums = known.transposed_times(
        (y[:, None] == np.arange(y.max() + 1)) * (counts[:, None] / known.lengths).astype(np.float32)
    )
    centres = first = unit(sums)
    lengths = unlabelled.lengths
    sizes = np.zeros(centres.shape[1], np.float32)
    for _ in range(ROUNDS if len(unlabelled) else 0):
        assignments = softmax(SHARPNESS * unlabelled.times(centres) / lengths + sizes, axis=1)
        sizes = np.log(assignments.mean(axis=0) + 0.02 / len(sizes))
        centres = unit(unit(sums + unlabelled.transposed_times(assignments / lengths)) + ANCHOR * first)
    return centres

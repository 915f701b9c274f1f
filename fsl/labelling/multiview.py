"""`multiview`, the default method: multiple kernel learning over the views, followed by a calibrated ensemble.

1. The marginal likelihood of a Gaussian process sets the weight of each view.
2. Two experts score the classes in the weighted views: the posterior mean of the process, and the cosine similarity
   to class centroids refined on the unlabelled items. Tabular data gets two more experts.
3. Cross-validation sets the weight of each expert and calibrates the confidence.
4. The class proportions are estimated from the unlabelled items.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from fsl.episodes.seeds import generator
from fsl.labelling.calibration import IDENTITY_PLATT, calibrate, fit_ceiling, fit_platt, rescaled
from fsl.labelling.estimate import Estimate, class_proportions, estimate, folds, offset_for_names, with_precision
from fsl.labelling.experts import Experts, Trainer
from fsl.labelling.names import examples_of
from fsl.labelling.space import Space, means_of
from fsl.labelling.views import Matrix, View, chunks, sample

UNLABELLED, UNLABELLED_PER_CLASS, MAX_UNLABELLED = 2000, 25, 8000  # the sample size for soft k-means
# A column gets a fallback if it has this weight, and is missing in this much more of the unlabelled items.
FALLBACK_WEIGHT, FALLBACK_MISSING = 0.1, 0.1
REPEATS = 4  # refits that measure stability, when each class has one example
STABILITY_DISCOUNT = 0.8  # scales the logits in that case, because predictions can be stable and wrong
# The confidence ceilings when no label can be held out, for the least and the most stable predictions
DEFAULT_CEILING, STABLE_CEILING = 0.4, 0.85


@dataclass(frozen=True, eq=False)
class Model:
    """The fitted model. Saved labellers store the names of this class and its fields."""

    means: list[np.ndarray]  # each view's mean
    experts: Experts
    factors: np.ndarray  # each expert's weight in the logits
    offset: np.ndarray  # (way,): added to the logits, for the class prior
    platt: np.ndarray  # the slope and the intercept that rescale the confidence
    ceiling: float  # the maximum confidence, on a scale from 0 (chance) to 1
    fallback: "Fallback | None" = None

    def space(self, views: Sequence[View], rows: np.ndarray | slice) -> Space:
        return Space.of(views, rows, self.means, self.experts.weights)

    def logits(self, space: Space) -> np.ndarray:
        return np.tensordot(self.factors.astype(float), self.experts.scores(space), 1) + self.offset

    def probabilities(self, views: Sequence[View]) -> np.ndarray:
        """Return (items, way) probabilities. Each row is computed independently."""
        result = np.empty((views[0].values.shape[0], len(self.offset)), np.float32)
        for rows in chunks(len(result)):
            # Use float64: in float32, rounding in a matrix product depends on the row's position in the batch.
            precise = [replace(view, values=view.values[rows].astype(float)) for view in views]
            logits = self.logits(self.space(precise, slice(None)))
            result[rows] = rescaled(softmax(logits, axis=1), self.platt, self.ceiling)
        if fallback := self.fallback:
            lacking = _is_missing(views[fallback.view].values, self.means[fallback.view])
            result[lacking] = fallback.model.probabilities([views[i] for i in fallback.kept])[lacking]
        return result


@dataclass(frozen=True, eq=False)
class Fallback:
    """A second model, for the items in which one view is missing."""

    view: int
    kept: list[int]  # the views that it uses
    model: Model


@dataclass(frozen=True, eq=False)
class Labels:
    """The training labels, and what is known about them."""

    classes: np.ndarray  # each item's class, or −1. With multilabel, each combination of labels is a class.
    has: np.ndarray  # (labelled items, way) indicator matrix
    names: np.ndarray  # (way,): the sample weight of each class's name, as an extra example
    duplicates: np.ndarray  # a group id for each labelled item, shared by duplicates
    weights: np.ndarray  # the sample weight of each labelled item, with a mean of 1
    representative: bool = True  # whether cross-validation says anything about the unlabelled items


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    shares: np.ndarray  # each view's fraction of the total weight
    held_out: np.ndarray  # (labels, way) cross-validated probabilities, or NaN
    predicted: np.ndarray  # (labels,) cross-validated classes, corrected for `proportions`, or −1
    proportions: np.ndarray  # the class proportions among the unlabelled items

    def estimate(self, labels: Labels) -> Estimate | None:
        if not (held := self.predicted >= 0).any():
            return None
        predicted, truth, groups = (
            self.predicted[held],
            labels.classes[labels.classes >= 0][held],
            labels.duplicates[held],
        )
        found = estimate(predicted == truth, truth, groups, self.proportions, int((labels.classes < 0).sum()))
        return with_precision(found, predicted, truth, groups, self.proportions)


def fit(views: Sequence[View], labels: Labels, seed: int) -> Fit:
    """Fit the model, and a fallback if it relies on a column that is missing far more often in unlabelled items."""
    found = _fit(views, labels, seed)
    labelled, unlabelled = np.flatnonzero(labels.classes >= 0), np.flatnonzero(labels.classes < 0)
    some = unlabelled[sample(len(unlabelled), UNLABELLED, seed)]
    for i in (-found.shares).argsort(kind="stable").tolist() if len(some) and labels.has.any(axis=0).all() else ():
        kept = [j for j, view in enumerate(views) if view.group != views[i].group or view.linked]
        if not (views[i].plain and kept) or 1 - found.shares[kept].sum() < FALLBACK_WEIGHT:
            continue
        lacking, labelled_lacking = (
            _is_missing(views[i].values[rows], found.model.means[i]).mean() for rows in (some, labelled)
        )
        if lacking >= 2 * labelled_lacking + FALLBACK_MISSING:
            without = fit([views[j] for j in kept], labels, seed)
            # For the estimate, hide the column from the same fraction of each class's examples.
            rank = labels.classes[labelled].argsort(kind="stable").argsort()
            hidden = (rank + 0.5) * lacking % 1 < lacking
            return replace(
                found,
                model=replace(found.model, fallback=Fallback(i, kept, without.model)),
                predicted=np.where(hidden, without.predicted, found.predicted),
            )
    return found


def _is_missing(values: Matrix, mean: np.ndarray) -> np.ndarray:
    """Which rows share no feature with the examples, whose `mean` is given. They are empty, or of another category."""
    return np.logical_not(np.asarray(values)[:, mean != 0].any(axis=1))


def _fit(views: Sequence[View], labels: Labels, seed: int) -> Fit:
    labelled, unlabelled = np.flatnonzero(labels.classes >= 0), np.flatnonzero(labels.classes < 0)
    y, groups, way = labels.classes[labelled], labels.duplicates, len(labels.names)
    some = unlabelled[
        sample(len(unlabelled), int(np.clip(UNLABELLED_PER_CLASS * way, UNLABELLED, MAX_UNLABELLED)), seed)
    ]
    # Centre on the examples. Centring on all items would put a dominant class at the origin.
    examples = examples_of(views, labelled, named := np.flatnonzero(labels.names))
    means, ones = means_of(examples, slice(None)), np.ones(len(views))
    known, others = Space.of(examples, slice(None), means, ones), Space.of(views, some, means, ones)
    weights = np.append(labels.weights, labels.names[named])
    trainer = Trainer(views, known, np.append(y, named), groups, weights, others, seed)

    held_out, by_fold = np.full((len(trainer.expert_priors), len(y), way), np.nan, np.float32), []
    # Skip cross-validation if many classes have only a name, because it cannot measure those.
    for train, held in folds(y, groups, seed) if labels.representative and labels.has.any(axis=0).mean() > 0.9 else ():
        experts = trainer.experts(np.append(train, np.ones(len(named), bool)), final=False)
        held_out[:, held] = experts.scores(known[np.flatnonzero(held)])
        by_fold.append(experts.scores(others))
    held = ~np.isnan(held_out[0, :, 0])

    experts = trainer.experts(np.ones(len(known), bool), final=True)
    scores = experts.scores(others if len(some) else known)
    factors = trainer.expert_priors / (scores.std(axis=2).mean(axis=1) + 1e-6)
    counts = np.bincount(y, labels.weights, way)
    # A class that has only a name gets the mean count.
    counts = np.where(counts > 0, counts, counts.sum() / max(np.count_nonzero(counts), 1) or 1)
    given = proportions = counts / counts.sum()
    offset, platt, ceiling = np.log(given), IDENTITY_PLATT, DEFAULT_CEILING
    if held.any():
        factors = calibrate(held_out[:, held], y[held], offset, factors).astype(np.float32)
    logits = np.tensordot(factors, held_out, 1)
    unscaled = softmax(logits + offset, axis=1)
    if held.any():
        platt = fit_platt(unscaled[held], y[held])
        distinct = np.flatnonzero(held)[np.unique(groups[held], return_index=True)[1]]
        ceiling = fit_ceiling(unscaled[distinct], y[distinct])
        if len(some):
            accuracy = (logits[held].argmax(axis=1) == y[held]).mean()
            fits = [np.tensordot(factors, each, 1) for each in (scores, *by_fold)]
            proportions, offset = class_proportions(fits, given, accuracy, trainer.tabular_weight)
    elif labels.representative and len(some) >= 3 * way:
        temperature, ceiling = _stability(views, others, np.tensordot(factors, scores, 1), seed)
        if len(named):
            offset = offset_for_names(temperature * np.tensordot(factors, scores, 1), given)
        factors = factors * temperature

    return Fit(
        Model(means, experts, factors.astype(np.float32), offset.astype(np.float32), platt, ceiling),
        trainer.weights / (trainer.weights.sum() or 1),
        rescaled(unscaled, platt, ceiling),
        np.where(held, (logits + offset).argmax(axis=1), -1),
        proportions,
    )


def _stability(views: Sequence[View], items: Space, logits: np.ndarray, seed: int) -> tuple[float, float]:
    """Return a factor for the `logits` and a confidence ceiling, when no label can be held out.

    The predictions serve as pseudo-labels, and the fit is repeated with a random item of each class as its only
    example. Well-separated clusters give the same predictions again, and noise does not.
    """
    rng, pseudo_labels = generator(seed, "stability"), logits.argmax(axis=1)
    classes, pseudo_labels = np.unique(pseudo_labels, return_inverse=True)
    if (way := len(classes)) < 2:
        return 1.0, DEFAULT_CEILING
    repeats = []
    for _ in range(REPEATS):
        order = rng.permutation(len(pseudo_labels))
        examples, y = order[np.unique(pseudo_labels[order], return_index=True)[1]], np.arange(way)
        recentred = items.centred_on(examples)
        trainer = Trainer(views, recentred[examples], y, y, np.ones(way), recentred, seed)
        scores = trainer.experts(np.ones(way, bool), final=False).scores(recentred)
        repeats.append(np.tensordot(trainer.expert_priors / (scores.std(axis=2).mean(axis=1) + 1e-6), scores, 1))
    again, truth = np.concatenate(repeats), np.tile(pseudo_labels, REPEATS)
    factor = calibrate(again[None], truth, np.zeros(way), np.ones(1))[0]
    agreement = (again.argmax(axis=1) == truth).mean()
    return STABILITY_DISCOUNT * float(factor), DEFAULT_CEILING + (STABLE_CEILING - DEFAULT_CEILING) * max(
        float(way * agreement - 1) / (way - 1), 0
    )

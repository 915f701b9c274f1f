"""Calibrate confidences on held-out labels: temperature scaling, then Platt scaling, then a ceiling.

The last two steps act on the normalised confidence, which is 0 when the top probability is 1 / way and 1 when it is 1.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit
from scipy.stats import beta

from fsl.labelling.views import sample

FACTOR_STD = 0.7  # the standard deviation of the prior on each expert's log-factor, about their mean
PLATT_STD = 0.25  # the standard deviation of the priors on Platt scaling's slope and shift
CEILING_SLOPE = 0.2  # the slope of the confidence below the ceiling. It is positive so that the ranking is kept.
BOUND_WEIGHT = 0.25  # how far the ceiling moves from the observed precision towards its lower bound
MIN_CEILING = 0.1  # keeps the ceiling above 0, so that predictions can still be ranked
IDENTITY_PLATT = np.array([1.0, 0.0])


def calibrate(scores: np.ndarray, truth: np.ndarray, offset: np.ndarray, initial: np.ndarray) -> np.ndarray:
    """Fit one factor for each expert, so that the weighted sum of `scores` plus `offset` gives calibrated logits.

    `scores` is (experts, items, way). This is temperature scaling (Guo et al. 2017). It uses Platt's smoothed targets,
    because a few correct predictions are weak evidence. A weak prior keeps the ratios of the factors near those of
    `initial`.
    """
    rows = sample(len(truth), 2000)
    scores, truth, way = scores[:, rows] * initial[:, None, None], truth[rows], scores.shape[2]
    smoothing = 1 / (len(truth) + 2)
    targets = np.where(truth[:, None] == np.arange(way), 1 - smoothing, smoothing / (way - 1))

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        logits = log_softmax(np.tensordot(np.exp(logs), scores, 1) + offset, axis=1)
        deviation = logs - logs.mean()
        gradient = np.tensordot(scores, np.exp(logits) - targets) * np.exp(logs) + deviation / FACTOR_STD**2
        return ((deviation**2).sum() / 2 / FACTOR_STD**2 - (targets * logits).sum()) / len(truth), gradient / len(truth)

    found = minimize(
        loss, np.zeros(len(initial)), jac=True, method="L-BFGS-B", bounds=[(-5, 7)] * len(initial), tol=1e-6
    )
    return initial * np.exp(found.x)


def _normalised_confidence(probabilities: np.ndarray) -> np.ndarray:
    """Each row's top probability, rescaled so that chance is 0 and certainty is 1."""
    way = probabilities.shape[1]
    return ((way * probabilities.max(axis=1) - 1) / (way - 1)).clip(1e-6, 1 - 1e-6)


def fit_platt(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Fit Platt scaling to held-out predictions: a slope and an intercept for the logit of the confidence.

    With many classes, a temperature is not enough: confident predictions stay overconfident while uncertain ones are
    underconfident.
    """
    confidence, right, chance = (
        _normalised_confidence(probabilities),
        probabilities.argmax(axis=1) == truth,
        1 / probabilities.shape[1],
    )
    odds, middle = logit(confidence.astype(float)), logit(np.clip(confidence.mean(), 0.05, 0.95))

    def loss(platt: np.ndarray) -> float:
        wrong = (1 - chance) * expit(-(middle + platt[0] * (odds - middle) + platt[1]))
        prior = (((platt - IDENTITY_PLATT) / PLATT_STD) ** 2).sum() / 2
        return prior - np.log(np.where(right, 1 - wrong, wrong) + 1e-12).sum()

    slope, shift = minimize(loss, IDENTITY_PLATT, bounds=[(0.2, 3), (-3, 3)], tol=1e-6).x
    return np.array([slope, shift + middle * (1 - slope)])


def fit_ceiling(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """Return the highest normalised confidence that the held-out predictions support.

    It lies between the precision of the most confident predictions and the lower end of its 95% Clopper–Pearson
    interval. A confidence of 0.95 needs that lower end to reach 90%, which takes 36 correct predictions in a row.
    """
    order, way = (-probabilities.max(axis=1)).argsort(kind="stable"), probabilities.shape[1]
    right, count = (probabilities.argmax(axis=1) == truth)[order].cumsum(), np.arange(1, len(truth) + 1)
    observed, bound = right / count, np.nan_to_num(beta.ppf(0.025, right, count - right + 1))
    supported = np.minimum(observed - BOUND_WEIGHT * (observed - bound), np.maximum(0.94, (observed + bound) / 2))
    # A threshold cannot separate predictions with equal confidence.
    ends = np.diff(probabilities.max(axis=1)[order], append=0) < -1e-9
    return float(max((way * supported[ends].max(initial=0) - 1) / (way - 1), MIN_CEILING))


def rescaled(probabilities: np.ndarray, platt: np.ndarray, ceiling: float) -> np.ndarray:
    """Apply Platt scaling and the `ceiling` to each row, without changing the order of its classes.

    A row is mixed with the uniform distribution to lower its confidence, or with its one-hot prediction to raise it.
    """
    confidence = _normalised_confidence(probabilities)[:, None]
    target = expit(platt[0] * logit(confidence) + platt[1]).astype(probabilities.dtype)
    target = np.minimum(target, ceiling * (1 - CEILING_SLOPE * (1 - target)))
    kept, way = np.minimum(target / confidence, (1 - target) / (1 - confidence)), probabilities.shape[1]
    towards = np.where(target < confidence, 1 / way, probabilities.argmax(axis=1)[:, None] == np.arange(way))
    return kept * probabilities + (1 - kept) * towards.astype(probabilities.dtype)

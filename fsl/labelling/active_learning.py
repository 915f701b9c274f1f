"""Helpers for interactive labelling: explore new regions, estimate the accuracy, and apply rejected predictions."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv


def pick_novel(candidates: np.ndarray, known: np.ndarray, count: int) -> list[int]:
    """Pick `count` rows of `candidates` that represent the regions far from every `known` row.

    All rows have unit length. This is greedy facility location: each pick maximises the gain in the candidates'
    similarity to their nearest known item. A dense unlabelled region is therefore picked before a single outlier.
    """
    similarity = candidates @ candidates.T
    covered = (known @ candidates.T).max(axis=0, initial=0)
    picked: list[int] = []
    for _ in range(min(count, len(candidates))):
        gains = (similarity - covered).clip(0).sum(axis=1)
        gains[picked] = -1
        picked.append(int(gains.argmax()))
        covered = np.maximum(covered, similarity[picked[-1]])
    return picked


class SampledAccuracy(NamedTuple):
    accuracy: float
    low: float  # the 95% interval
    high: float
    sampled: int


def sampled_accuracy(right: Sequence[bool], accepted_since: Sequence[int], left: int) -> SampledAccuracy:
    """Estimate the accuracy on the `left` unlabelled items from a random sample.

    The interval is that of Clopper and Pearson (1934). When the user accepts predictions in bulk, correct items leave
    the pool and the errors stay, so the error rate of the rest grows. Each sampled item is therefore weighted down by
    the number of predictions `accepted_since` it was drawn.
    """
    size = float(sum(left / (left + accepted) for accepted in accepted_since))
    wrong = min(len(right) - sum(right), size)
    low = betaincinv(size - wrong, wrong + 1, 0.025) if wrong < size else 0
    high = betaincinv(size - wrong + 1, wrong, 0.975) if wrong else 1
    return SampledAccuracy(1 - wrong / size, float(low), float(high), len(right))


def rule_out(
    labels: Sequence[str | None],
    probabilities: np.ndarray,
    classes: Sequence[str],
    rejected: Mapping[int, Collection[str]],
) -> tuple[list[str | None], np.ndarray]:
    """Set the probability of each row's `rejected` classes to 0, and predict the best remaining class.

    The probabilities are not renormalised, because the item may belong to none of the remaining classes.
    """
    labels, probabilities = list(labels), probabilities.copy() if rejected else probabilities
    for row, names in rejected.items():
        allowed = np.array([name not in names for name in classes], bool)
        probabilities[row, ~allowed] = 0
        if labels[row] in names:
            labels[row] = classes[int(np.where(allowed, probabilities[row], -1).argmax())] if allowed.any() else None
    return labels, probabilities

"""Cross-validation folds, the class proportions of the unlabelled items, and the accuracy estimate."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from fsl.episodes.seeds import generator
from fsl.labelling.views import chunks

FOLDS = 5
DUPLICATE_COSINE = (
    0.995  # the cosine similarity above which two items are duplicates, such as a photo and its thumbnail
)
PSEUDO_COUNTS = 0.05  # pseudo-counts for each real item, which keep a class's proportion above 0
NAME_VARIANCE = 0.5  # the variance of a class's log-size that the wording of its name can explain
Z = 1.96
PRECISION = ("precision", "precision_low", "precision_high")


class Estimate(NamedTuple):
    accuracy: float  # the classes' recalls, weighted by their proportions among the unlabelled items
    low: float  # the 95% interval
    high: float
    held_out: int
    near_chance: bool
    # One dict for each class, or None if none of its examples was held out. "accuracy", "low" and "high" give
    # its recall. It also has "held_out", and may have "precision", "precision_low" and "precision_high".
    by_class: list[dict[str, Any] | None]


def near_duplicates(directions: np.ndarray) -> np.ndarray:
    """For each row of unit length, return the index of its first near-duplicate, which may be the row itself."""
    first = np.arange(len(directions))
    # Duplicates are close in any projection, so sort by a random one and compare only nearby rows.
    order = (directions @ generator("copies").standard_normal(directions.shape[1], np.float32)).argsort(kind="stable")
    for rows in chunks(len(order), 1024):
        near = np.sort(order[max(rows.start - 1024, 0) : rows.stop + 1024])
        same = directions[order[rows]] @ directions[near].T > DUPLICATE_COSINE
        first[order[rows]] = np.where(same.any(axis=1), near[same.argmax(axis=1)], order[rows])
    while (first[first] < first).any():
        first = np.minimum(first, first[first])
    return first


def folds(labels: np.ndarray, groups: np.ndarray, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield stratified (train, test) masks. A group is held out as a whole, and every class stays in training."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = generator(seed, "folds").permutation(len(first))
    fold = (shuffled[labels[first[shuffled]].argsort(kind="stable")].argsort() % FOLDS)[group]
    for i in range(FOLDS):
        unseen_class = ~np.isin(labels, labels[fold != i])
        if (held := (fold == i) & ~np.isin(group, group[unseen_class])).any():
            yield ~held, held


def _em_proportions(logits: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Estimate the class proportions from `logits` that exclude the prior, by EM (Saerens et al. 2002)."""
    likelihoods, proportions, pseudo_count = (
        softmax(logits, axis=1),
        start.astype(np.float32),
        PSEUDO_COUNTS * len(logits) + 2 * len(start),
    )
    for _ in range(30):
        counts = proportions * ((1 / (likelihoods @ proportions)) @ likelihoods)
        proportions = ((counts + pseudo_count * start) / (len(logits) + pseudo_count)).astype(np.float32)
    return proportions


def _balancing_prior(logits: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Find the class prior under which the mean predicted probabilities equal the `given` proportions."""
    prior, likelihoods = given, softmax(logits.astype(float), axis=1)
    for _ in range(8):  # Sinkhorn's iteration
        prior = given / ((1 / (likelihoods @ prior)) @ likelihoods / len(likelihoods) + 1e-9)
    return prior


def offset_for_names(logits: np.ndarray, given: np.ndarray) -> np.ndarray:
    """The logit offset for a fit that uses class names and has no label to hold out.

    A broad name attracts more items than a narrow one. Small differences in predicted class size are attributed to this
    and removed, and large ones are kept.
    """
    change = np.log(_balancing_prior(logits, given) / given)
    return np.log(given) + change * min(
        NAME_VARIANCE / (change.var() + 1e-9), len(logits) / (len(logits) + 5 * len(given))
    )


def class_proportions(
    logits: list[np.ndarray], given: np.ndarray, accuracy: float, tabular_weight: float
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate the class proportions of the unlabelled items, and the logit offset that corrects for them.

    `logits` holds their logits from the full fit, followed by those from each fold. A class may attract many items
    because it is large, or because of sampling noise in its few examples. The jackknife variance over the folds
    measures that noise, and the estimate is shrunk towards the `given` proportions accordingly, as in the James–Stein
    estimator. If the held-out `accuracy` is near chance, it is shrunk completely.

    `tabular_weight`, from 0 to 1, is the model's reliance on tabular columns. There, classes overlap and are seldom
    balanced, so both corrections are weakened.
    """
    found, *others = (_em_proportions(each, given) for each in logits)
    noise = (len(others) - 1) * np.sqrt(others).var(axis=0).sum() + len(given) / 4 / len(logits[0])
    signal = max(0, 1 - (1 + 3 * tabular_weight) * noise / (((np.sqrt(found) - np.sqrt(given)) ** 2).sum() + 1e-12))
    signal *= np.clip((accuracy * len(given) - 1) / (len(given) - 1) / 0.4, 0, 1) ** 2
    prior, items = _balancing_prior(logits[0], given), len(logits[0])
    # Balance less when there are few items, which could all be of one class.
    prior = given * (prior / given) ** ((1 - tabular_weight) * items / (items + 5 * len(given)))
    return signal * found + (1 - signal) * given, signal * np.log(found) + (1 - signal) * np.log(prior)


def _wilson(share: float, count: float) -> tuple[float, float]:
    half = Z * np.sqrt(share * (1 - share) * count + Z**2 / 4)
    low, high = ((share * count + Z**2 / 2 + side) / (count + Z**2) for side in (-half, half))
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def estimate(right: np.ndarray, truth: np.ndarray, groups: np.ndarray, proportions: np.ndarray, items: int) -> Estimate:
    """Estimate the accuracy on `items` items with these class `proportions`, from which held-out labels are `right`."""
    inverse_size = 1 / np.bincount(groups)[groups]  # A group of duplicates counts as one item.
    counts = np.bincount(truth, inverse_size, len(proportions))
    seen = counts > 0
    recall = np.bincount(truth, inverse_size * right, len(proportions)) / np.where(seen, counts, 1)
    balanced, chance = float(recall[seen].mean()), 1 / len(proportions)
    accuracy = float((proportions @ np.where(seen, recall, balanced)).clip(0, 1))
    # Kish's effective sample size, reduced a little because the unlabelled items are a sample too.
    size = 1 / ((proportions**2 / np.maximum(counts, 1)).sum() + (1 / items if items else 0))
    near_chance = _wilson(balanced, counts.sum())[0] <= chance and balanced < chance + (1 - chance) / 3
    by_class = [
        dict(zip(("accuracy", "low", "high", "held_out"), (share, *_wilson(share, count), round(count)), strict=True))
        | dict.fromkeys(PRECISION)
        if count
        else None
        for share, count in zip(recall.clip(0, 1).tolist(), counts.tolist(), strict=True)
    ]
    return Estimate(accuracy, *_wilson(accuracy, min(size, counts.sum())), len(truth), near_chance, by_class)


def with_precision(
    found: Estimate, predicted: np.ndarray, truth: np.ndarray, groups: np.ndarray, proportions: np.ndarray
) -> Estimate:
    """Add each class's precision to the estimate, for items with these class `proportions`.

    A rare class can have high recall and low precision, because a few errors on a common class outnumber its members.
    """
    inverse_size = 1 / np.bincount(groups)[groups]
    counts = np.bincount(truth, inverse_size, len(proportions))
    item_weights = (
        inverse_size * proportions[truth] / counts[truth]
    )  # the fraction of all items that each label represents
    false_positives = np.bincount(predicted, item_weights * (predicted != truth), len(proportions))
    shares, squares = proportions * (counts > 0), proportions**2 * (counts > 0) / np.maximum(counts, 1)
    by_class = list(found.by_class)
    for c, each in enumerate(by_class):
        others = shares.sum() - shares[c]
        if each is None or others < 1e-9 or not (each["accuracy"] or false_positives[c]):
            continue
        rate = min(false_positives[c] / others, 1)
        least, most = _wilson(rate, others**2 / max(squares.sum() - squares[c], 1e-12))
        pairs = ((each["accuracy"], rate), (each["low"], most), (each["high"], least))
        values = [
            float(proportions[c] * recall / (proportions[c] * recall + (1 - proportions[c]) * false))
            for recall, false in pairs
        ]
        by_class[c] = each | dict(zip(PRECISION, values, strict=True))
    return found._replace(by_class=by_class)

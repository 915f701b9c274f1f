"""Choose the items to label next: margin sampling, with k-means for diversity."""

import warnings
from collections.abc import Callable

import numpy as np

from fsl.labelling.views import chunks

POOL = 10  # uncertain candidates for each suggestion
CLUSTERS = 500  # Suggestions beyond this number are chosen by uncertainty alone.


def margins(probabilities: np.ndarray) -> np.ndarray:
    """The difference between each row's two highest probabilities."""
    best = [np.partition(probabilities[rows], -2, axis=1)[:, -2:] for rows in chunks(len(probabilities))]
    return np.diff(np.concatenate(best), axis=1)[:, 0]


def diverse(ranked: np.ndarray, directions: Callable[[np.ndarray], np.ndarray], count: int, seed: int) -> np.ndarray:
    """Pick `count` positions from `ranked`: cluster its first items, and take the one nearest to each centroid."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    if not 0 < count < len(ranked):
        return ranked[:count]
    clusters = min(count, CLUSTERS)
    pool = directions(ranked[: POOL * clusters])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Duplicates leave clusters empty.
        means = KMeans(clusters, n_init=1, max_iter=10, random_state=seed % 2**32).fit(pool)
    by_distance = np.linalg.norm(pool - means.cluster_centers_[means.labels_], axis=1).argsort(kind="stable")
    picked = np.sort(by_distance[np.unique(means.labels_[by_distance], return_index=True)[1]])
    return np.concatenate([ranked[picked], np.delete(ranked, picked)])[:count]

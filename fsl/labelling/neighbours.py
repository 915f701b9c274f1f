"""Smooth features over a k-nearest-neighbour graph, for data that has no edges."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch

from fsl.labelling.views import View, chunks, sample, times, unit

ANCHORS = 6000  # Neighbours are searched among at most this many items, which keeps the cost linear.
NEIGHBOURS, STEPS, RESTART = 7, 8, 0.2
LANDMARKS, GAMMA = 768, 1.25
SAME_COSINE = 0.9999  # An anchor with a higher cosine similarity is taken to be the item itself.


@dataclass(frozen=True, eq=False)
class Smoother:
    """Averages a vector with its nearest anchors: a sample of the fitted items, smoothed over their own kNN graph.

    Fitted and new items are transformed in the same way, so a prediction does not depend on the batch.
    """

    anchors: np.ndarray
    smoothed: np.ndarray
    landmarks: np.ndarray
    whitening: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray) -> "Smoother":
        anchors = np.unique(vectors[sample(len(vectors), ANCHORS)], axis=0)
        links = _knn_graph(anchors, anchors)
        links = _row_normalised(links + links.T)
        smoothed = anchors
        for _ in range(STEPS - 1):
            smoothed = RESTART * anchors + (1 - RESTART) * times(links, smoothed)
        landmarks = unit(smoothed[sample(len(anchors), LANDMARKS)])
        values, directions = np.linalg.eigh(_kernel(landmarks, landmarks))
        return cls(anchors, smoothed, landmarks, directions / np.sqrt(values.clip(0) + np.float32(0.01)))

    def view(self, group: str, vectors: np.ndarray) -> View:
        near = times(_row_normalised(_knn_graph(vectors, self.anchors)), self.smoothed)
        moved = unit(RESTART * vectors + (1 - RESTART) * near)
        features = np.empty((len(moved), len(self.landmarks)), np.float32)
        for rows in chunks(len(moved)):  # the Nyström kernel approximation (Williams and Seeger 2001)
            features[rows] = _kernel(moved[rows], self.landmarks) @ self.whitening
        return View(f"nearest neighbours' {group}", group, features, 1.0, smoothed=True)


def _kernel(vectors: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """exp(GAMMA · cosine) − 1, rescaled. Subtracting 1 keeps a missing item at zero."""
    return np.expm1(GAMMA * vectors @ landmarks.T) / np.float32(np.expm1(GAMMA))


def _knn_graph(vectors: np.ndarray, anchors: np.ndarray) -> sp.csr_array:
    count, parts = min(NEIGHBOURS, len(anchors)), []
    for rows in chunks(len(vectors), 1024):
        cosines = torch.from_numpy(vectors[rows] @ anchors.T)
        near, which = cosines.masked_fill_(cosines > SAME_COSINE, 0).topk(count)
        bounds = np.arange(0, near.numel() + 1, count)
        parts.append(
            sp.csr_array((near.clamp_min(0).numpy().ravel() ** 3, which.numpy().ravel(), bounds), cosines.shape)
        )
    return sp.vstack(parts, format="csr")


def _row_normalised(links: sp.csr_array) -> sp.csr_array:
    return sp.csr_array(sp.diags_array(1 / np.maximum(links.sum(axis=1), 1e-6), dtype=np.float32) @ links)

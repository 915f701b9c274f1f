"""Views computed from a graph's edges."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from torch import Tensor

from fsl.encoders.sparse import constant
from fsl.errors import FslError
from fsl.labelling.views import COMPONENTS, CPU, Matrix, View, leading, principal, times, unit

STEPS, RESTART, SELF_WEIGHT = 10, 0.3, 0.5  # as in the method `diffusion`
DIRECTED_PRIOR = 0.02  # a low prior for in- and out-neighbours, since undirected edges are often listed one way
WIDTH, SMALL_WIDTH, LARGE = 256, 128, 200_000  # feature widths. Graphs above LARGE nodes use the smaller.


def adjacency_of(edges: Any, ids: pd.Index) -> sp.csr_array:
    """Like `directed_adjacency`, but symmetric."""
    directed = directed_adjacency(edges, ids)
    return directed.maximum(directed.T)


def directed_adjacency(edges: Any, ids: pd.Index) -> sp.csr_array:
    """Build the adjacency matrix from (source, target[, weight]) rows or a sparse matrix.

    Self-loops are dropped, and a repeated edge keeps its largest weight.
    """
    if sp.issparse(edges):
        if edges.shape != (len(ids), len(ids)):
            raise FslError(f"edges has the shape {edges.shape}, for {len(ids)} items. Give each a row and a column.")
        edges = sp.coo_array(edges)
        ends, weights = np.stack(edges.coords), edges.data
    else:
        frame = pd.DataFrame(edges)
        if frame.empty:
            return sp.csr_array((len(ids), len(ids)))
        if {"source", "target"} <= {*frame.columns}:
            frame = frame[[name for name in ("source", "target", "weight") if name in frame]]
        if frame.shape[1] not in (2, 3):
            raise FslError(f"edges has {frame.shape[1]} columns. Give a row of source, target and weight for each.")
        if ids.has_duplicates:
            raise FslError(f"The index repeats {ids[ids.duplicated()][0]!r}, so edges cannot refer to it. Fix it.")
        ends = np.stack([ids.get_indexer(frame.iloc[:, end]) for end in (0, 1)])
        for end, row in np.argwhere(ends < 0)[:1]:
            raise FslError(f"Edge {row} has the id '{frame.iat[row, end]}', which is not in the table's index. Fix it.")
        given = frame.iloc[:, 2] if frame.shape[1] == 3 else pd.Series(1, frame.index)
        weights = pd.to_numeric(given, errors="coerce").to_numpy(float)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise FslError("An edge has a weight that is negative or not a number. Weights must be 0 or more.")
    kept = np.flatnonzero((ends[0] != ends[1]) & (weights > 0))
    kept = kept[(-weights[kept].astype(np.float32)).argsort(kind="stable")]
    kept = kept[np.unique(ends[0, kept].astype(np.int64) * len(ids) + ends[1, kept], return_index=True)[1]]
    rows, columns = ends[:, kept].astype(sp.get_index_dtype(maxval=len(ids)))
    return sp.csr_array((weights[kept].astype(np.float32), (rows, columns)), shape=(len(ids), len(ids)))


def _row_means(adjacency: sp.csr_array) -> sp.csr_array:
    return sp.csr_array(sp.diags_array(1 / np.maximum(adjacency.sum(axis=1), 1e-30), dtype=np.float32) @ adjacency)


class GraphViews:
    """Builds the views of one graph."""

    def __init__(self, directed: sp.csr_array) -> None:
        """`directed` must have positive weights and no self-loops."""
        adjacency = directed.maximum(directed.T)
        # Divide by the median weight, so that a self-loop counts as a typical edge in any unit.
        median = np.float32(np.median(adjacency.data))
        one_way = (directed != adjacency).nnz > 0
        self.directions = (
            {"targets": directed / median, "sources": sp.csr_array(directed.T) / median} if one_way else {}
        )
        adjacency = adjacency / median
        self.degree = adjacency.sum(axis=1)
        scale = sp.diags_array((self.degree + 1) ** -0.5, dtype=np.float32)
        self.normalised = sp.csr_array(scale @ (adjacency + sp.eye_array(len(self.degree), dtype=np.float32)) @ scale)
        self.mean = _row_means(adjacency)
        self.step = constant(self.normalised, CPU)
        self.width = WIDTH if len(self.degree) <= LARGE else SMALL_WIDTH

    def smooth(self, h: Tensor) -> Tensor:
        return self.step @ (self.step @ h)

    def views(self, group: str, features: Matrix, prior: float) -> list[View]:
        """Propagate the features of one group of columns along the edges."""
        reduced = times(features, self._basis(features)) if features.shape[1] > self.width else features
        reduced = reduced if isinstance(reduced, np.ndarray) else reduced.toarray()
        diffused, name = self._diffused(reduced), f"diffusion of {group}"
        broad = [diffused @ principal(diffused)] if diffused.shape[1] > COMPONENTS else []
        narrow = reduced @ principal(reduced) if self.directions and reduced.shape[1] > COMPONENTS else reduced
        return [
            View(name, group, diffused, prior, linked=True),
            *(View(name, group, each, 0.2 * prior, linked=True) for each in broad),
            View(f"neighbours' {group}", group, times(self.mean, reduced), 0.1 * prior, linked=True),
            *(
                View(f"{end}' {group}", group, times(_row_means(edges), narrow), DIRECTED_PRIOR * prior, linked=True)
                for end, edges in self.directions.items()
            ),
        ]

    def structural_views(self, best: float | None) -> list[View]:
        """The views that use only the edges. `best` is the highest prior among the column groups, if there are any."""
        degree = np.log1p(self.degree).astype(np.float32)[:, None]
        return [
            View(
                "place in the graph",
                "",
                self._positions(),
                0.03 * best if best and best > 0.1 else best or 1,
                linked=True,
            ),
            View("degree", "", degree, 0.05 * (best or 1), linked=True),
            *(
                [View("in- and out-degree", "", self._degrees(), 0.05 * (best or 1), linked=True)]
                if self.directions
                else []
            ),
        ]

    def _degrees(self) -> np.ndarray:
        """Log out-degree, log in-degree, and a linear and a quadratic term for the balance between them."""
        out, into = (edges.sum(axis=1) for edges in self.directions.values())
        balance = (out - into) / np.maximum(out + into, 1e-30)
        return np.stack([np.log1p(out), np.log1p(into), balance, 1 - balance**2], axis=1, dtype=np.float32)

    def _basis(self, features: Matrix) -> np.ndarray:
        """The leading right singular vectors of Â²X, computed without building that matrix."""
        x = constant(features, CPU)
        return leading(lambda v: x.T @ self.smooth(self.smooth(x @ v)), features.shape[1], self.width, rounds=2)

    def _diffused(self, features: np.ndarray) -> np.ndarray:
        """Personalised PageRank, as in APPNP (Gasteiger et al. 2019), starting from a mix of X and Â²X."""
        start = unit(self.smooth(torch.from_numpy(features)).numpy())
        start += SELF_WEIGHT * unit(features.copy())
        h = first = torch.from_numpy(unit(start))
        for _ in range(STEPS):
            h = (self.step @ h).lerp_(first, RESTART)
        return unit(h.numpy())

    def _positions(self) -> np.ndarray:
        """Positional features: random vectors, smoothed along the edges until nearby nodes have similar ones."""
        nodes = len(self.degree)
        h = torch.randn(nodes, self.width // 2, generator=torch.Generator().manual_seed(0))
        h[self.degree == 0] = 0
        for _ in range(5):
            h = self.smooth(h)
        return unit(h.numpy())

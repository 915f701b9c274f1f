"""An undirected graph with node features, and no labels."""

import hashlib
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp
import torch

from fsl.data.dataset import Dataset, check_size, lookalikes
from fsl.errors import FslError, term

Matrix: TypeAlias = sp.csr_array | np.ndarray


def normalise(edge_index: torch.Tensor, nodes: int, edge_weight: torch.Tensor | None = None) -> sp.csr_array:
    """Â = D^(−1/2)(A + I)D^(−1/2)."""
    sources, targets = torch.cat([edge_index, torch.arange(nodes).expand(2, -1)], dim=1)
    weight = torch.ones(len(sources))
    if edge_weight is not None:
        weight[: len(edge_weight)] = edge_weight
    scale = torch.zeros(nodes).scatter_add_(0, targets, weight).pow_(-0.5)
    weight = scale[sources] * weight * scale[targets]
    return sp.csr_array((weight.numpy(), (targets.numpy(), sources.numpy())), shape=(nodes, nodes))


def _undirected(edges: np.ndarray, nodes: int, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    kept = (edges[0] != edges[1]) & (True if weights is None else weights > 0)
    u, v = edges[:, kept].astype(np.int64)
    keys = np.concatenate([u * nodes + v, v * nodes + u])
    if weights is None or (weights[kept] == 1).all():
        keys.sort()
        return np.stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], max(nodes, 1))), None
    order = keys.argsort()
    first = np.flatnonzero(np.diff(keys[order], prepend=-1))
    largest = np.maximum.reduceat(np.tile(weights[kept], 2)[order], first)
    return np.stack(np.divmod(keys[order[first]], nodes)), largest


def restricted(rows: sp.csr_array) -> tuple[sp.csr_array, np.ndarray]:
    """Return the rows without their empty columns, and the indices of the remaining columns."""
    reached = np.flatnonzero(np.bincount(rows.indices))
    return rows[:, reached], reached


def narrowed(features: Matrix) -> Matrix:
    """Drop the empty columns of a very wide sparse matrix, so that cost depends on the number of stored values."""
    if isinstance(features, np.ndarray) or features.shape[1] <= max(features.nnz, 100_000):
        return features
    return restricted(features)[0] if features.nnz else features[:, :1]


@dataclass(frozen=True, eq=False)
class Graph(Sized):  # Without a base class, LightningCLI would treat it as a group of settings.
    """An undirected graph with node features and no labels. Get one from `GraphDataModule.graph`.

    It is immutable. Encoders cache what they compute from it on the graph itself, so the cache is freed with it.
    `len(graph)` is the number of nodes.

    >>> path = Graph.from_edges(np.eye(3), np.array([[0, 1], [1, 2]]))
    >>> path.degree.tolist()
    [1.0, 2.0, 1.0]
    >>> path.propagated(np.array([0]), hops=1).astype(float).round(2).tolist()
    [[0.5, 0.41, 0.0]]

    Args:
        features: Z, (nodes, features) in float32. It is a SciPy CSR array, or a NumPy array if the input was dense.
        edge_index: (2, edges), sorted, with each edge in both directions, and without self-loops or duplicates.
        edge_weight: (edges,) positive weights, or None if all are 1.
    """

    features: Matrix
    edge_index: torch.Tensor
    edge_weight: torch.Tensor | None = None

    @classmethod
    def from_edges(cls, features: Matrix, edges: np.ndarray, weights: np.ndarray | None = None) -> "Graph":
        """Build a graph from `edges` of shape (2, n), listed in one direction or both.

        An edge of weight 0 is dropped. A duplicated edge keeps its largest weight.
        """
        features = sp.csr_array(features, dtype=np.float32) if sp.issparse(features) else features.astype(np.float32)
        if not isinstance(features, np.ndarray):
            features.sum_duplicates()  # It also sorts each row, so that equal graphs have equal hashes.
        weights = None if weights is None else np.asarray(weights, np.float32)
        if weights is not None and (faulty := ~(np.isfinite(weights) & (weights >= 0))).any():
            (u, v), weight = edges[:, faulty.argmax()], weights[faulty.argmax()]
            raise FslError(
                f"The edge from node {u} to {v} has the weight {weight:g}. Weights must be finite, 0 or more."
            )
        edges, weights = _undirected(edges, features.shape[0], weights)
        return cls(features, torch.from_numpy(edges), None if weights is None else torch.from_numpy(weights))

    def __deepcopy__(self, memo: dict[int, object]) -> "Graph":
        return self  # It is immutable, and a copied method then shares its caches.

    def __len__(self) -> int:
        return self.features.shape[0]

    def require_features(self) -> int:
        if not self.features.shape[1]:
            raise FslError(f"The graph has no features, which this method needs. Add some, or use {term('Diffusion')}.")
        return self.features.shape[1]

    @cached_property
    def degree(self) -> torch.Tensor:
        """Each node's number of neighbours, ignoring edge weights."""
        return torch.bincount(self.edge_index[0], minlength=len(self)).float()

    @cached_property
    def adjacency(self) -> sp.csr_array:
        """The adjacency matrix A, as a SciPy CSR array of edge weights."""
        weights = torch.ones(self.edge_index.shape[1]) if self.edge_weight is None else self.edge_weight
        return sp.csr_array((weights.numpy(), tuple(self.edge_index.numpy())), shape=(len(self), len(self)))

    @cached_property
    def normalised(self) -> sp.csr_array:
        """The normalised adjacency matrix Â = D^(−1/2)(A + I)D^(−1/2), as a SciPy CSR array."""
        return normalise(self.edge_index, len(self), self.edge_weight)

    def factors(self, nodes: np.ndarray, hops: int) -> list[Matrix]:
        """Return matrices whose product is the given rows of Â^hops Z, each restricted to the reachable nodes."""
        factors = []
        for _ in range(hops):
            rows, nodes = restricted(self.normalised[nodes])
            factors.append(rows)
        return [*factors, self.features[nodes]]

    def propagated(self, nodes: np.ndarray, hops: int) -> np.ndarray:
        """Return the given rows of Â^hops Z, as a dense array."""
        rows = reduce(lambda left, right: left @ right, self.factors(nodes, hops))
        return rows if isinstance(rows, np.ndarray) else rows.toarray()


def require_graph(graph: object) -> Graph:
    if not isinstance(graph, Graph):
        raise TypeError(f"graph must be the .graph of a GraphDataModule, not a {type(graph).__name__}.")
    return graph


def labelled_graph(
    source: object,
    features: Matrix,
    edges: np.ndarray,
    labels: Sequence[str | None],
    split: Mapping[str, Sequence[str]] | None = None,
    weights: np.ndarray | None = None,
) -> Dataset[Graph]:
    """Validate what a reader found in `source`, and build the data set in its canonical form."""
    nodes = features.shape[0]
    check_size(source, nodes=nodes, edges=edges.shape[1], features=features.shape[1])
    if len(labels) != nodes:
        raise FslError(f"{source} has {nodes} rows of features but {len(labels)} labels. Replace it.")
    if edges.size and not 0 <= edges.min() <= edges.max() < nodes:
        raise FslError(f"{source} has an edge to a node outside 0 to {nodes - 1}. Replace it.")
    with np.errstate(over="ignore"):
        graph = Graph.from_edges(features, edges, weights)
    z = graph.features
    parts = [z] if isinstance(z, np.ndarray) else [z.data, z.indices.astype(np.int64), z.indptr.astype(np.int64)]
    if not np.isfinite(parts[0]).all():
        node = np.flatnonzero(~np.isfinite(z.sum(axis=1)))[0]
        raise FslError(f"{source} has a feature that is not finite (NaN or infinite) at node {node}. Fix it.")

    names = sorted({label for label in labels if label is not None}, key=lambda name: (len(name), name))
    if similar := lookalikes(names):
        raise FslError(f"{source} has both the labels '{similar[0]}' and '{similar[1]}'. Spell them alike.")
    index = {name: c for c, name in enumerate(names)}
    classes = np.array([-1 if label is None else index[label] for label in labels], dtype=np.int64)
    sha256 = hashlib.sha256(repr((z.shape, names)).encode())
    weighted = [] if graph.edge_weight is None else [graph.edge_weight.numpy()]
    for part in (*parts, graph.edge_index.numpy(), classes, *weighted):
        sha256.update(np.ascontiguousarray(part).data)
    return Dataset(graph, classes, names, sha256.hexdigest(), split or {})

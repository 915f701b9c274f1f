"""The subgraph around a node, computed for many nodes at once."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
import torch

from fsl.caching import cached_on_owner
from fsl.data.graphs.graph import Graph
from fsl.encoders.sparse import SparseMatrix
from fsl.episodes.batches import CPU
from fsl.episodes.seeds import generator


def neighbourhood(graph: Graph, nodes: np.ndarray, hops: int) -> np.ndarray:
    """The nodes within that many hops, themselves included, in order of id."""
    for _ in range(hops):
        nodes = np.flatnonzero(np.bincount(graph.normalised[nodes].indices))
    return nodes


@cached_on_owner(2)
def _looped(graph: Graph) -> sp.csr_array:
    """A + I."""
    return sp.csr_array(graph.adjacency + sp.eye_array(len(graph), dtype=np.float32))


def two_hop(graph: Graph, centres: np.ndarray, size: int) -> sp.csr_array:
    """G-Meta's subgraphs, as a row of ones for each centre.

    A subgraph holds the nodes within two hops. If there are too many, it holds the centre and a fixed sample of `size`.
    """
    members = _looped(graph)[centres] @ _looped(graph)
    members.data[:] = 1
    for i in np.flatnonzero(np.diff(members.indptr) > size + 1):
        row, centre = slice(*members.indptr[i : i + 2]), int(centres[i])
        sample = generator("subgraph", centre).choice(np.setdiff1d(members.indices[row], centre), size, replace=False)
        members.data[row] = np.isin(members.indices[row], np.append(sample, centre))
    members.eliminate_zeros()
    return members


def two_layers(graph: Graph, centres: np.ndarray, members: sp.csr_array) -> tuple[sp.csr_array, sp.csr_array]:
    """The rows of each subgraph's own Â that a GCN reads at its centre: (centres, slots), and (slots, nodes).

    A slot is a centre's neighbour, or the centre itself.
    """
    looped = _looped(graph)
    scale = sp.csr_array(members * (members @ looped)).power(-0.5)  # from the degrees inside each subgraph
    scale.sort_indices()

    def rows(owners: np.ndarray, nodes: np.ndarray) -> sp.csr_array:
        a = looped[nodes]
        lengths = np.diff(a.indptr)
        a.data *= np.repeat(scale[owners, nodes], lengths) * scale[np.repeat(owners, lengths), a.indices]
        a.eliminate_zeros()
        return a

    second = rows(np.arange(len(centres)), centres)
    first = rows(second.tocoo().row, second.indices)
    return sp.csr_array((second.data, np.arange(second.nnz), second.indptr)), first


def induced(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """Â, from the degrees inside each subgraph: (subgraphs, size) → (subgraphs, size, size). −1 is an isolated node."""
    u, v = np.broadcast_arrays(nodes[:, :, None], nodes[:, None, :])
    a = graph.adjacency[u.ravel(), v.ravel()].reshape(u.shape) * ((u >= 0) & (v >= 0))
    a += np.eye(nodes.shape[1], dtype=np.float32)
    scale = a.sum(axis=2) ** -0.5
    return scale[:, :, None] * a * scale[:, None, :]


@cached_on_owner(4)
def _ranked(graph: Graph, size: int) -> dict[int, np.ndarray]:
    return {}


def top_pagerank(graph: Graph, centres: Sequence[int], size: int) -> np.ndarray:
    """COSMIC's subgraphs: each centre, then the nodes that rank highest by personalised PageRank over degree.

    The result is (centres, size), padded with −1. Each row is cached on the graph.
    """
    known = _ranked(graph, size)
    if missing := sorted(set(centres) - known.keys()):
        degree = graph.adjacency.sum(axis=1)
        degree[degree == 0] = 1
        walk = SparseMatrix(sp.csr_array(graph.adjacency * (0.85 / degree)), CPU)
        for start in range(0, len(missing), 32):
            batch = missing[start : start + 32]
            home = (batch, np.arange(len(batch)))
            x = np.zeros((len(graph), 32), np.float32)  # One width, so that no row's rounding depends on the others.
            x[home] = 1
            for _ in range(10):
                x = (walk @ torch.from_numpy(x)).numpy()
                x[home] += 0.15
            x[home] = np.inf
            for centre, rank in zip(batch, np.ascontiguousarray(x.T) / degree, strict=False):
                reached = np.flatnonzero(rank > 0)
                best = reached[np.argpartition(-rank[reached], min(size, len(reached)) - 1)[:size]]
                known[centre] = np.full(size, -1)
                known[centre][: len(best)] = best[np.argsort(-rank[best], kind="stable")]
    return np.stack([known[centre] for centre in centres])

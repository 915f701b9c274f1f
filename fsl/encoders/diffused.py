"""Node features that are reduced by SVD and then diffused along the edges. Nothing is trained."""

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from fsl.arguments import Fraction, checked
from fsl.caching import cached_on_owner
from fsl.data.graphs.graph import Graph, Matrix, narrowed
from fsl.encoders.base import Encoder
from fsl.encoders.sparse import constant
from fsl.episodes.batches import CPU

STEPS = 10


def weighted_features(graph: Graph) -> Matrix:
    """Scale the features so that no column dominates because of its units, and give each row unit length.

    Sparse features are treated as word counts, and get TF-IDF. Dense ones are standardised. If the graph has no
    features, each node's row of Â is used.
    """
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.preprocessing import StandardScaler, normalize

    z = narrowed(graph.features) if graph.features.shape[1] else graph.normalised
    if (z != 0).sum() > z.shape[0] * z.shape[1] / 2:
        return normalize(StandardScaler().fit_transform(z if isinstance(z, np.ndarray) else z.toarray()), copy=False)
    counts = sp.csr_array(z, copy=True)
    counts.eliminate_zeros()
    counts.data = np.sign(counts.data) * np.log1p(np.abs(counts.data))
    return TfidfTransformer().fit_transform(counts)


@torch.no_grad()
def reduced_features(graph: Graph, width: int) -> Tensor:
    """Project the weighted features X on the top right singular vectors of Â²X: (nodes, at most `width`)."""
    z = weighted_features(graph)
    a, x = constant(graph.normalised, CPU), constant(z, CPU)

    def smooth(h: Tensor) -> Tensor:
        return a @ (a @ h)

    # Use subspace iteration. scikit-learn's `randomized_svd` would need the dense matrix Â²X, and would give a
    # different basis from the one that stored `SmilePlus` weights were trained on.
    features = z.shape[1]
    basis = torch.eye(features) if features <= width else None
    if basis is None:
        basis = torch.randn(features, min(width + 16, features), generator=torch.Generator().manual_seed(0))
        for _ in range(3):
            basis = torch.linalg.qr(x.T @ smooth(smooth(x @ basis))).Q
        h = smooth(x @ basis)
        basis = basis @ torch.linalg.eigh(h.T @ h).eigenvectors[:, -width:]
    return x @ basis


@cached_on_owner(2)
@torch.no_grad()
def diffuse(graph: Graph, width: int, own: float, restart: float) -> Tensor:
    """Return every node's embedding, centred and of unit length: (nodes, at most `width`)."""
    a, alone = constant(graph.normalised, CPU), reduced_features(graph, width)
    h = start = F.normalize(F.normalize(a @ (a @ alone)) + own * F.normalize(alone))
    for _ in range(STEPS):
        h = (a @ h).lerp_(start, restart)
    h = F.normalize(h)
    return F.normalize(h - h.mean(dim=0))


class Diffused(Encoder):
    """The features that `Diffusion` uses, as an encoder for any head: node ids (items,) → (items, at most `width`).

    The features are reduced by SVD, and then smoothed over the graph by personalised PageRank. It has no weights.

    Args:
        width: the number of dimensions that the features are reduced to.
        own: the weight of a node's own features, relative to their average over two hops.
        restart: the restart probability: the fraction of its initial features that a node gets back at each step.
    """

    frozen = True
    place: Tensor

    @checked
    def __init__(
        self, graph: Graph, width: PositiveInt = 128, own: NonNegativeFloat = 0.5, restart: Fraction = 0.3
    ) -> None:
        super().__init__()
        self.graph, self.settings = graph, (width, own, restart)
        self.dim = min(width, narrowed(graph.features).shape[1] or len(graph))
        self.register_buffer("place", torch.empty(0), persistent=False)  # tracks the module's device

    def forward(self, nodes: Tensor) -> Tensor:
        return diffuse(self.graph, *self.settings)[nodes.cpu()].to(self.place.device)

"""GraphSAGE (Hamilton et al. 2017), computing only the requested nodes' neighbourhoods."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from pydantic import PositiveInt
from torch import Tensor, nn

from fsl.arguments import Fraction, checked
from fsl.caching import cached_on_owner
from fsl.data.graphs.graph import Graph
from fsl.encoders.base import Encoder
from fsl.encoders.gcn import Propagation
from fsl.encoders.sgc import Sgc


@cached_on_owner(1)
def _own_and_mean(graph: Graph) -> Propagation:
    """Return [I, D⁻¹A] with interleaved columns. Its input has each node's two affine maps as consecutive rows."""
    total = graph.adjacency.sum(axis=1)
    mean = sp.diags_array(1 / np.where(total > 0, total, 1)) @ graph.adjacency
    return Propagation(sp.kron(sp.eye_array(len(graph)), [[1, 0]], "csr") + sp.kron(mean, [[0, 1]], "csr"))


class Sage(Encoder):
    """A two-layer GraphSAGE with ReLU and dropout: node ids (items,) → (items, outputs).

    Each layer adds an affine map of a node to the mean of another affine map of its neighbours. All neighbours are
    used, without sampling.

    A layer adds an affine map of a node to the mean of another map of its neighbours. It samples none.

    Args:
        hidden: the width of the first layer.
        outputs: the width of the embedding.
        dropout: the dropout rate.
    """

    @checked
    def __init__(
        self, graph: Graph, hidden: PositiveInt = 32, outputs: PositiveInt = 16, dropout: Fraction = 0.5
    ) -> None:
        super().__init__()
        self.first, self.second = Sgc(graph, 2 * hidden, hops=0), nn.Linear(hidden, 2 * outputs)
        self.dropout, self.propagation, self.dim = nn.Dropout(dropout), _own_and_mean(graph), outputs

    def _layer(self, nodes: Tensor, both_maps: Callable[[Tensor], Tensor]) -> Tensor:
        rows, columns = self.propagation.rows(nodes, self.second.weight.device)
        reached, places = (columns // 2).unique_consecutive(return_inverse=True)
        maps = both_maps(reached).view(2 * len(reached), -1)
        return rows @ maps.index_select(0, (2 * places + columns % 2).to(maps.device))

    def forward(self, nodes: Tensor) -> Tensor:
        return self._layer(nodes, lambda near: self.second(self.dropout(self._layer(near, self.first).relu())))

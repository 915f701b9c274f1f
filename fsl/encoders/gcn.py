"""Graph convolution (Kipf and Welling 2017) for some nodes, computed only on their neighbourhoods."""

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from fsl.arguments import Fraction, checked
from fsl.caching import cached_on_owner
from fsl.data.graphs.graph import Graph, restricted
from fsl.encoders.base import Encoder
from fsl.encoders.sgc import Sgc
from fsl.encoders.sparse import SparseMatrix, ids_of


class Propagation:
    """A constant operator over the whole graph, applied a few rows at a time."""

    def __init__(self, matrix: sp.csr_array) -> None:
        self.matrix = sp.csr_array(matrix, dtype=np.float32)

    def rows(self, nodes: Tensor, device: torch.device) -> tuple[SparseMatrix, Tensor]:
        """Those nodes' rows, cut down to the columns that they use, and the nodes of those columns."""
        return _rows(self, ids_of(nodes), device)


@cached_on_owner(64)
def _rows(propagation: Propagation, ids: bytes, device: torch.device) -> tuple[SparseMatrix, Tensor]:
    rows, reached = restricted(propagation.matrix[np.frombuffer(ids, dtype=np.int64)])
    return SparseMatrix(rows, device), torch.from_numpy(reached)


class Gcn(Encoder):
    """Two layers ÂHW + b with ReLU and dropout between: ids (items,) → (items, outputs).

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
        self.first, self.second = Sgc(graph, hidden, hops=1), nn.Linear(hidden, outputs)
        self.dropout, self.propagation, self.dim = nn.Dropout(dropout), Propagation(graph.normalised), outputs

    def forward(self, nodes: Tensor) -> Tensor:
        rows, neighbours = self.propagation.rows(nodes, self.second.weight.device)
        return self.second(rows @ self.dropout(self.first(neighbours).relu()))

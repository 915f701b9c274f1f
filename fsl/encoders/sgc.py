"""SGC (Wu et al. 2019): a linear map of features averaged over a neighbourhood."""

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.caching import cached_on_owner
from fsl.data.graphs.graph import Graph
from fsl.encoders.base import Encoder
from fsl.encoders.sparse import Factored, ids_of


class Sgc(Encoder):
    """SGC, which computes Â^hops Z W + b: node ids (items,) → (items, outputs). With `hops=0` it ignores the edges.

    It reads only the requested nodes' neighbourhoods, and caches them for each set of nodes.

    Args:
        outputs: the width of the embedding.
        hops: the number of times that the features are averaged over neighbours.
    """

    @checked
    def __init__(self, graph: Graph, outputs: PositiveInt = 16, hops: NonNegativeInt = 2) -> None:
        super().__init__()
        inputs = graph.require_features()
        bound = inputs**-0.5  # as in nn.Linear
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))
        self.graph, self.hops, self.dim = graph, hops, outputs

    def forward(self, nodes: Tensor) -> Tensor:
        return _rows(self.graph, self.hops, ids_of(nodes), self.weight.device) @ self.weight + self.bias


@cached_on_owner(48)  # enough for a pool's tasks and the validation nodes, which the next run may reuse
def _rows(graph: Graph, hops: int, ids: bytes, device: torch.device) -> Tensor | Factored:
    nodes = np.frombuffer(ids, dtype=np.int64)
    if isinstance(graph.features, np.ndarray):
        return torch.tensor(graph.propagated(nodes, hops), dtype=torch.float32, device=device)
    return Factored([sp.csr_array(factor) for factor in graph.factors(nodes, hops)], device)

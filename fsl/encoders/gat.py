"""A graph attention network (Veličković et al. 2018) that computes only the requested nodes' neighbourhoods."""

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from fsl.arguments import Fraction, checked
from fsl.caching import cached_on_owner
from fsl.data.graphs.graph import Graph, restricted
from fsl.encoders.base import Encoder
from fsl.encoders.sgc import Sgc
from fsl.encoders.sparse import ids_of


@cached_on_owner(64)
def _edges(graph: Graph, ids: bytes, device: torch.device) -> tuple[Tensor, list[Tensor]]:
    """Return the nodes within one hop, and three indices for each edge.

    They are its target's position among the given nodes, and its source's and target's among the returned ones.
    """
    nodes = np.frombuffer(ids, dtype=np.int64)
    rows, reached = restricted(graph.normalised[nodes])
    targets, sources = rows.nonzero()
    places = (targets, sources, reached.searchsorted(nodes)[targets])
    return torch.from_numpy(reached), [torch.from_numpy(each).long().to(device) for each in places]


class Attention(nn.Module):
    """Multi-head attention: a softmax-weighted mean over each node and its neighbours."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.source, self.target = (nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads, width))) for _ in range(2))

    def forward(self, x: Tensor, count: int, targets: Tensor, sources: Tensor, own: Tensor) -> Tensor:
        x = x.float().unflatten(1, self.source.shape)  # (nodes, heads, width)
        scores = F.leaky_relu((x * self.source).sum(-1)[sources] + (x * self.target).sum(-1)[own], 0.2)
        empty = scores.new_zeros(count, scores.shape[1])
        top = empty.scatter_reduce(0, targets[:, None].expand_as(scores), scores.detach(), "amax", include_self=False)
        weights = (scores - top[targets]).exp()
        weights = weights / empty.index_add(0, targets, weights)[targets]
        messages = (weights.unsqueeze(-1) * x.index_select(0, sources)).flatten(1)
        return messages.new_zeros(count, messages.shape[1]).index_add(0, targets, messages)


class Gat(Encoder):
    """A two-layer GAT with ELU and dropout: node ids (items,) → (items, outputs). It ignores edge weights.

    Args:
        hidden: the width of each attention head in the first layer. Their outputs are concatenated.
        outputs: the width of the embedding.
        heads: the number of attention heads in the first layer. The second layer has one.
        dropout: the dropout rate.
    """

    @checked
    def __init__(
        self,
        graph: Graph,
        hidden: PositiveInt = 8,
        outputs: PositiveInt = 16,
        heads: PositiveInt = 4,
        dropout: Fraction = 0.5,
    ) -> None:
        super().__init__()
        self.graph, self.dim, self.dropout = graph, outputs, nn.Dropout(dropout)
        self.first, self.second = Sgc(graph, heads * hidden, hops=0), nn.Linear(heads * hidden, outputs)
        self.attention = nn.ModuleList([Attention(hidden, heads), Attention(outputs, 1)])

    def forward(self, nodes: Tensor) -> Tensor:
        device = self.second.weight.device
        near, last_edges = _edges(self.graph, ids_of(nodes), device)
        far, first_edges = _edges(self.graph, ids_of(near), device)
        hidden = F.elu(self.attention[0](self.first(far), len(near), *first_edges))
        return self.attention[1](self.second(self.dropout(hidden)), len(nodes), *last_edges)

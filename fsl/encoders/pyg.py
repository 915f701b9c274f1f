"""Use any PyTorch Geometric network as a node encoder."""

import inspect

import numpy as np
import torch
from torch import Tensor, nn

from fsl.caching import cached_on_owner
from fsl.data.graphs.graph import Graph, require_graph
from fsl.encoders.base import Encoder, output_width


@cached_on_owner(2)
@torch.inference_mode(False)  # Training may reuse tensors that were cached during a test.
def _tensors(graph: Graph, device: torch.device) -> tuple[Tensor, Tensor, Tensor | None]:
    x = torch.tensor(z) if isinstance(z := graph.features, np.ndarray) else torch.from_numpy(z.toarray())
    weights = None if graph.edge_weight is None else graph.edge_weight.to(device)
    return x.to(device), graph.edge_index.to(device), weights


class GraphEncoder(Encoder):
    """Wrap a module of `(x, edge_index)`, such as a PyG model, as an encoder: node ids (items,) → (items, dim).

    The module runs on the whole graph, and the rows of the requested nodes are returned. It is run once at
    construction, to find `dim`. If the graph is weighted and the module accepts `edge_weight`, it gets the weights. `x`
    is dense, so `Sgc`, `Gcn`, `Gat` and `Sage` are much faster on wide, sparse features.
    """

    place: Tensor

    def __init__(self, module: nn.Module, graph: Graph) -> None:
        super().__init__()
        self.module, self.graph = module, require_graph(graph)
        self.weighted = "edge_weight" in inspect.signature(module.forward).parameters
        device = next((weight.device for weight in module.parameters()), None)
        self.register_buffer("place", torch.empty(0, device=device), persistent=False)  # tracks the module's device
        *inputs, options = self._inputs()
        self.dim = output_width(module, *inputs, **options)

    def _inputs(self) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        x, edges, weights = _tensors(self.graph, self.place.device)
        return x, edges, {"edge_weight": weights} if self.weighted and weights is not None else {}

    def forward(self, nodes: Tensor) -> Tensor:
        x, edges, options = self._inputs()
        return self.module(x, edges, **options).index_select(0, nodes.to(x.device))

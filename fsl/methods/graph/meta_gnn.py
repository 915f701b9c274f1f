"""Zhou et al., "Meta-GNN: On Few-shot Node Classification in Graph Meta-learning", CIKM 2019."""

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.caching import cached_on_owner
from fsl.data.graphs.graph import Graph
from fsl.encoders.initial import kaiming
from fsl.encoders.sgc import Sgc
from fsl.episodes.task import Task
from fsl.methods.base import Method
from fsl.methods.inner_loop import per_task, support_products, vector_products
from fsl.methods.prototypes import membership


@cached_on_owner(2)
def row_normalised(graph: Graph, length: float | None) -> Graph:
    """Scale each row to that length, or with None divide it by the sum of its absolute values."""
    z = graph.features
    total = np.sqrt((z * z).sum(axis=1)) / length if length else abs(z).sum(axis=1)
    return Graph(sp.diags_array(1 / np.where(total > 0, total, 1)) @ z, graph.edge_index, graph.edge_weight)


class MetaGnn(Method):
    """First-order MAML on an SGC: two affine layers on Â²Z, with nothing between them, and both adapted.

    Args:
        length: the length of each row of Z. None divides a row by its sum, as the authors' code does. Rows are then
            so short that the biases diverge at any inner rate that moves the weights much.
        encoder: its vectors, at that length, take the place of Â²Z. It trains, but does not adapt.
        hidden: the width of the first layer.
        inner_steps: the inner loop's steps.
        inner_lr: the rate at which the inner loop adapts to a support.
    """

    version = 2
    sees = ("class_order",)

    @checked
    def __init__(
        self,
        graph: Graph,
        way: int,
        hidden: PositiveInt = 16,
        inner_steps: NonNegativeInt = 10,
        inner_lr: NonNegativeFloat = 0.5,
        length: PositiveFloat | None = 4.0,
        encoder: nn.Module | None = None,
    ) -> None:
        super().__init__(encoder)
        self.graph, self.way, self.length = row_normalised(graph, length) if encoder is None else None, way, length
        self.inner_steps, self.inner_lr = inner_steps, inner_lr
        self.first = nn.Linear(self.encoder.dim, hidden) if self.graph is None else Sgc(self.graph, hidden, hops=2)
        self.second = nn.Linear(hidden, way)
        kaiming(self.first, self.second)

    def embed(self, items: Tensor) -> Tensor:
        if self.graph is not None:
            return items
        return (self.length or 1) * F.normalize(self.encoder(items), p=2 if self.length else 1, dim=-1)

    @torch.no_grad()
    def changes(self, hidden: Tensor, products: Tensor, start: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Run the inner loop. It adds XᵀC to the first layer's weights and Δ to the second's. Returns C and Δ."""
        targets, step = membership(labels, start.shape[1]), -self.inner_lr / labels.shape[1]
        c, second = torch.zeros_like(hidden), per_task(start, len(hidden))
        for _ in range(self.inner_steps):
            h = F.pad(hidden.baddbmm(products, c), (0, 1), value=1)
            error = h.bmm(second).softmax(dim=-1) - targets
            c, second = c.baddbmm(error, second[:, :-1].mT, alpha=step), second.baddbmm(h.mT, error, alpha=step)
        return c, second - start

    def forward(self, task: Task) -> Tensor:
        hidden = task.map(self.first)
        products = task.with_items(
            vector_products(task) if self.graph is None else support_products(self.graph, 2, task)
        )
        second = torch.cat([self.second.weight.T, self.second.bias[None]])
        c, delta = self.changes(hidden.support, products.support, second, task.support_labels)
        return F.pad(hidden.query + products.query @ c, (0, 1), value=1) @ (second + delta)

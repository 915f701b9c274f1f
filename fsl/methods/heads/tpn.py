"""Liu et al., "Learning to Propagate Labels: Transductive Propagation Network for Few-shot Learning", ICLR 2019."""

from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.methods.base import Method
from fsl.methods.heads.soft_kmeans import known_labels
from fsl.methods.prototypes import membership, squared_distances


class Tpn(Method):
    """Spreads the support's labels over a graph of the episode's items, in closed form: (I − αS)⁻¹Y.

    An edge is a Gaussian of the distance between two items, each divided by a length scale that a small network gives
    it. The authors' network reads a feature map. Ours reads the embedding, and its scales are always positive.

    Args:
        neighbours: how many nearest neighbours each item is linked to, counting itself.
        alpha: how far the labels spread.
        width: the width of the hidden layers.
    """

    transductive = True

    @checked
    def __init__(
        self,
        encoder: nn.Module | Graph,
        neighbours: Annotated[int, Field(ge=2)] = 20,
        alpha: Annotated[float, Field(gt=0, lt=1)] = 0.99,
        width: PositiveInt = 8,
    ) -> None:
        super().__init__(encoder)
        self.neighbours, self.alpha = neighbours, alpha
        self.scale = nn.Sequential(nn.Linear(self.encoder.dim, width), nn.ReLU(), nn.Linear(width, 1), nn.Softplus())

    def embed(self, items: Tensor) -> Tensor:
        features = self.encoder(items)
        return features / (self.scale(features) + 1e-3)

    def propagate(self, task: Task) -> Tensor:
        """Logits for the support and then the queries: (tasks, items, way)."""
        x = task.items
        with torch.autocast(x.device.type, enabled=False):
            distances = squared_distances(x, x).clamp_min(0) / x.shape[2]
            furthest = distances.topk(min(self.neighbours, x.shape[1]), largest=False).values[..., -1:]
            near = distances <= furthest
            edges = (-distances / 2).exp() * (near | near.mT)
            scale = edges.sum(dim=2, keepdim=True).clamp_min(1e-12).rsqrt()
            system = torch.eye(x.shape[1], device=x.device) - self.alpha * scale * edges * scale.mT
            return torch.linalg.solve_ex(system, known_labels(task).mT).result  # `solve` would sync with a GPU.

    def forward(self, task: Task) -> Tensor:
        return self.propagate(task)[:, task.support.shape[1] :]

    def loss(self, task: Task, query_labels: Tensor) -> dict[str, Tensor]:
        """The cross-entropy of the labelled supports and the queries together, as in the paper."""
        labels = membership(torch.cat([task.support_labels, query_labels], dim=1), task.way)
        return {"items": -(labels * self.propagate(task).log_softmax(dim=-1)).sum() / labels.sum()}

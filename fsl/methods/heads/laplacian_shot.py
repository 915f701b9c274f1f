"""Ziko et al., "Laplacian Regularized Few-Shot Learning", ICML 2020."""

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.methods.heads.bd_cspn import rectified_prototypes
from fsl.methods.heads.unit_length import UnitLength
from fsl.methods.prototypes import nearness


class LaplacianShot(UnitLength):
    """Assigns each query by its distance to the prototypes, and by the classes of its nearest other queries.

    The prototypes are rectified first, as `BdCspn`'s are.

    Args:
        neighbours: how many other queries influence each one. The authors' `knn=3` counts the query itself.
        smoothing: the weight of those neighbours, λ.
        steps: steps of fitting to each task.
    """

    transductive = True

    @checked
    def __init__(
        self,
        encoder: nn.Module | Graph,
        neighbours: PositiveInt = 2,
        smoothing: NonNegativeFloat = 0.7,
        steps: NonNegativeInt = 20,
    ) -> None:
        super().__init__(encoder)
        self.neighbours, self.smoothing, self.steps = neighbours, smoothing, steps

    def affinity(self, query: Tensor) -> Tensor:
        """(tasks, queries, queries): column j marks the neighbours of query j."""
        cosines = query @ query.mT
        cosines.diagonal(dim1=1, dim2=2).fill_(-torch.inf)
        nearest = cosines.topk(min(self.neighbours, query.shape[1] - 1), dim=2).indices
        return torch.zeros_like(cosines).scatter_(1, nearest.mT, 1.0)

    def forward(self, task: Task) -> Tensor:
        logits = unary = nearness(task.query, rectified_prototypes(task, sharpness=1.0)).mT
        affinity = self.affinity(task.query)
        for _ in range(self.steps):
            logits = unary.baddbmm(logits.softmax(dim=1), affinity, alpha=self.smoothing)
        return logits.mT

"""Liu et al., "Prototype Rectification for Few-Shot Learning", ECCV 2020."""

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.methods.heads.unit_length import UnitLength
from fsl.methods.prototypes import membership

TEMPERATURE = 10.0  # It turns cosines into probabilities, and changes no answer.


def _mean(x: Tensor) -> Tensor:
    """(tasks, items, dim) → (tasks, 1, dim). On a CPU, this product is quicker than `mean`."""
    return x.new_full((len(x), 1, x.shape[1]), 1 / x.shape[1]).bmm(x)


def rectified_prototypes(task: Task, sharpness: float) -> Tensor:
    """(tasks, way, dim), for items of unit length."""
    support, query, labels = task.support, task.query, membership(task.support_labels, task.way).mT
    directions = F.normalize(labels @ support, dim=-1)
    shift = _mean(support) - _mean(query)

    # The shifted queries are never built: their products and lengths follow from those of the queries.
    probes = torch.cat([directions, shift], dim=1)
    products, along = (probes @ query.mT).tensor_split([task.way], dim=1)
    offsets, shift_squared = (probes @ shift.mT).tensor_split([task.way], dim=1)
    cosines = (products + offsets) * (1 + 2 * along + shift_squared).clamp_min(1e-12).rsqrt()

    of_support = labels * (sharpness * (directions @ support.mT - 1)).exp()
    of_query = (cosines == cosines.amax(dim=1, keepdim=True)) * (sharpness * (cosines - 1)).exp()
    assigned = of_query.sum(dim=2, keepdim=True)
    sums = (assigned * shift).baddbmm(of_support, support).baddbmm(of_query, query)
    return sums / (of_support.sum(dim=2, keepdim=True) + assigned).clamp_min(1e-30)


class BdCspn(UnitLength):
    """Shifts the queries' mean onto the support's, and adds each query to its nearest prototype, by cosine.

    As in easyfsl, every query takes part, where the paper takes each class's most confident few.

    Args:
        sharpness: an item's weight in its prototype is exp(sharpness × cosine).
    """

    transductive = True

    @checked
    def __init__(self, encoder: nn.Module | Graph, sharpness: NonNegativeFloat = 1.0) -> None:
        super().__init__(encoder)
        self.sharpness = sharpness

    def forward(self, task: Task) -> Tensor:
        return TEMPERATURE * (F.normalize(rectified_prototypes(task, self.sharpness), dim=-1) @ task.query.mT).mT

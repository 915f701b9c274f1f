"""Hu et al., "Leveraging the Feature Distribution in Transfer-based Few-Shot Learning", ICANN 2021."""

import torch
import torch.nn.functional as F
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from fsl.arguments import Fraction, checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.methods.base import TrainingFree
from fsl.methods.prototypes import membership, squared_distances, weighted_means

WIDE = 4096  # From this many dimensions, it is faster to solve a task in the span of its items.


def in_own_span(x: Tensor) -> Tensor:
    """(tasks, items, dim) → (tasks, items, items), with the same distances."""
    values, vectors = torch.linalg.eigh((x @ x.mT).cpu())  # MPS has no kernel for it.
    return (vectors * values.clamp_min(0).sqrt().unsqueeze(1)).to(x.device)


def sinkhorn(logits: Tensor, rounds: int) -> Tensor:
    """Soft assignments (tasks, queries, way) whose rows sum to 1, and whose classes get equal shares."""
    plan = logits.softmax(dim=-1).clamp_min(1e-30)
    for _ in range(rounds):
        plan = plan / plan.sum(dim=-2, keepdim=True)
        plan = plan / plan.sum(dim=-1, keepdim=True)
    return plan


class PtMap(TrainingFree):
    """A power transform makes the features more nearly Gaussian. Optimal transport then assigns the queries
    to class centres, in equal numbers, and the centres move towards what they were assigned.

    It assumes balanced queries, and its accuracy falls on unbalanced ones.

    Args:
        power: the exponent of the power transform.
        sharpness: the inverse temperature of the soft assignments.
        rate: the fraction of the way that a centre moves towards its new estimate in each iteration.
        steps: the number of iterations on each task.
        sinkhorn_rounds: the number of Sinkhorn normalisations in each iteration.
    """

    transductive = True

    @checked
    def __init__(
        self,
        encoder: nn.Module | Graph,
        power: PositiveFloat = 0.5,
        sharpness: PositiveFloat = 10.0,
        rate: Fraction = 0.2,
        steps: NonNegativeInt = 20,
        sinkhorn_rounds: PositiveInt = 20,
    ) -> None:
        super().__init__(encoder, normalise=False)
        self.power, self.sharpness, self.rate = power, sharpness, rate
        self.steps, self.sinkhorn_rounds = steps, sinkhorn_rounds

    def embed(self, items: Tensor) -> Tensor:
        # The paper assumes non-negative features. For negative ones, transform the magnitude and keep the sign.
        features = self.encoder(items)
        return F.normalize(features.sign() * features.abs() ** self.power, dim=-1)

    def forward(self, task: Task) -> Tensor:
        support, query = (F.normalize(x - x.mean(dim=1, keepdim=True), dim=-1) for x in (task.support, task.query))
        labels, items = membership(task.support_labels, task.way), torch.cat([support, query], dim=1)
        if items.shape[2] >= max(WIDE, items.shape[1]):
            items = in_own_span(items)
            support, query = items.tensor_split([support.shape[1]], dim=1)

        def assign(centres: Tensor) -> Tensor:
            return sinkhorn(-self.sharpness * squared_distances(query, centres), self.sinkhorn_rounds)

        centres = weighted_means(support, labels)
        for _ in range(self.steps):
            estimate = weighted_means(items, torch.cat([labels, assign(centres)], dim=1))
            centres = torch.lerp(centres, estimate, self.rate)
        return assign(centres).log()

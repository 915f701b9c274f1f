"""Tian et al., "Rethinking Few-Shot Image Classification: a Good Embedding Is All You Need?", ECCV 2020."""

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.methods.heads.unit_length import UnitLength
from fsl.methods.prototypes import membership


class LinearProbe(UnitLength):
    """Multinomial logistic regression on each task's support, with scikit-learn's objective.

    All tasks are solved together, by Nesterov's method. The weights are a combination of the support's vectors, so the
    cost of an iteration does not depend on their dimension.

    Args:
        penalty: the weight of ½‖W‖² beside the support's summed cross-entropy. It is scikit-learn's 1 / C.
        steps: the number of iterations on each task.
    """

    @checked
    def __init__(self, encoder: nn.Module | Graph, penalty: PositiveFloat = 1.0, steps: PositiveInt = 100) -> None:
        super().__init__(encoder)
        self.penalty, self.steps = penalty, steps

    def forward(self, task: Task) -> Tensor:
        labels = membership(task.support_labels, task.way).mT
        labelled = labels.sum(dim=1, keepdim=True)
        count = labelled.sum(dim=2, keepdim=True)
        # The bias has no penalty, so centring changes no prediction. It lets bias and weights have separate step sizes.
        mean = labelled @ task.support / count
        support = (task.support - mean) * labelled.mT
        gram = support @ support.mT
        rate = 1 / (self.penalty + gram.norm(dim=(1, 2), keepdim=True) / 2)  # 1 / a bound on the curvature

        def step(mix: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
            errors = bias.baddbmm(mix, gram).softmax(dim=1) * labelled - labels
            return mix - rate * (errors + self.penalty * mix), bias - 2 / count * errors.sum(dim=2, keepdim=True)

        now = before = torch.zeros_like(labels), torch.zeros_like(labels[..., :1])
        for k in range(self.steps):
            before, now = now, step(*(old.lerp(new, 1 + k / (k + 3)) for old, new in zip(before, now, strict=True)))
        weights = now[0] @ support
        return (now[1] - weights @ mean.mT).baddbmm(weights, task.query.mT).mT

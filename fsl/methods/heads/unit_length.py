"""Code shared by the training-free heads that work on L2-normalised vectors."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from fsl.episodes.task import Task
from fsl.methods.base import TrainingFree
from fsl.methods.prototypes import class_means


class UnitLength(TrainingFree):
    """A training-free head that L2-normalises its encoder's vectors."""

    def embed(self, items: Tensor) -> Tensor:
        return F.normalize(self.encoder(items), dim=-1)

    def tasks_at_once(self, items: int) -> int:
        # These heads iterate many times, which is fastest when the batch fits in the CPU's cache.
        return max(1, min(2**12, 2**22 // self.encoder.dim) // items)


def fitted_weights(task: Task, objective: Callable[[Tensor], Tensor], steps: int, lr: float) -> Tensor:
    """Class weights (tasks, way, dim), moved by Adam from the support's means. `objective` sums over the tasks."""
    weights = class_means(task.support, task.support_labels, task.way).detach().requires_grad_()
    optimizer = torch.optim.Adam([weights], lr, fused=True)
    with torch.enable_grad():
        for _ in range(steps):
            optimizer.zero_grad()
            objective(weights).backward()
            optimizer.step()
    return weights.detach()

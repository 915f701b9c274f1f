"""Bendou et al., "EASY: Ensemble Augmented-Shot Y-shaped Learning", 2022: its transductive head."""

import torch
from pydantic import NonNegativeInt, PositiveFloat
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.methods.heads.unit_length import UnitLength
from fsl.methods.prototypes import membership, nearness, weighted_means


def known_labels(task: Task) -> Tensor:
    """One-hot, (tasks, way, items). The column of a query, or of an unlabelled support, is zero."""
    labels = membership(task.support_labels, task.way).mT
    return torch.cat([labels, labels.new_zeros(len(labels), task.way, task.query.shape[1])], dim=2)


def assignments(logits: Tensor, known: Tensor) -> Tensor:
    """Soft assignments of items to classes, (tasks, way, items). A labelled item keeps its label."""
    return known + (1 - known.sum(dim=1, keepdim=True)) * logits.softmax(dim=1)


def soft_kmeans(x: Tensor, known: Tensor, sharpness: float, steps: int) -> Tensor:
    """The logits (tasks, way, items) after the centres have moved `steps` times."""
    logits = sharpness * nearness(x, weighted_means(x, known.mT)).mT
    for _ in range(steps):
        logits = sharpness * nearness(x, weighted_means(x, assignments(logits, known).mT)).mT
    return logits


class SoftKMeans(UnitLength):
    """Class centres start at the support's means. Each iteration assigns the queries softly and recomputes them.

    It does not assume balanced classes. Unlabelled supports are assigned like the queries.

    Args:
        sharpness: the inverse temperature of the soft assignments.
        steps: the number of iterations on each task.
    """

    transductive = True

    @checked
    def __init__(self, encoder: nn.Module | Graph, sharpness: PositiveFloat = 5.0, steps: NonNegativeInt = 30) -> None:
        super().__init__(encoder)
        self.sharpness, self.steps = sharpness, steps

    def forward(self, task: Task) -> Tensor:
        logits = soft_kmeans(task.items, known_labels(task), self.sharpness, self.steps)
        return logits.mT[:, task.support.shape[1] :]

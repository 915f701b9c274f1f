"""Parts shared by the methods that treat an episode as a graph of its items."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsl.episodes.episodes import UNLABELLED
from fsl.episodes.task import Task
from fsl.methods.base import Method


class PairwiseMethod(Method):
    """A method whose memory grows with the square of an episode's size."""

    def tasks_at_once(self, items: int) -> int:
        return max(1, 2**14 // items**2)


def node_labels(task: Task) -> Tensor:
    """The label of every support and query, with queries marked as unlabelled: (tasks, nodes)."""
    return F.pad(task.support_labels, (0, task.query.shape[1]), value=UNLABELLED)


def relations(labels: Tensor) -> tuple[Tensor, Tensor]:
    """For each pair of nodes, whether both are labelled, and whether they are known to share a class."""
    labelled = labels != UNLABELLED
    known = labelled.unsqueeze(-1) & labelled.unsqueeze(-2)
    return known, known & (labels.unsqueeze(-1) == labels.unsqueeze(-2))


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp_min(1)


def graphs_of_one_query(task: Task) -> Task:
    """Give each query a task of its own: (tasks × queries) tasks of one query."""
    queries = task.query.shape[1]
    return Task.unchecked(
        task.support.repeat_interleave(queries, dim=0),
        task.support_labels.repeat_interleave(queries, dim=0),
        task.query.flatten(0, 1).unsqueeze(1),
        task.way,
    )


def mlp(widths: Sequence[int]) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU(inplace=True))]
    return nn.Sequential(*layers[:-1])


class NormedMlp(nn.Sequential):
    """Layers of linear map, batch norm and leaky ReLU on the last axis."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        for inputs, outputs in pairwise(widths):
            self.extend([nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.LeakyReLU(inplace=True)])

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, -2)).unflatten(0, x.shape[:-1])


class LearnedMetric(nn.Module):
    """An MLP on |xᵢ − xⱼ|: (tasks, nodes, dim) → logits (tasks, nodes, nodes), zero on the diagonal."""

    def __init__(self, dim: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(NormedMlp([dim, 2 * width, 2 * width, width, width]), nn.Linear(width, 1))

    def forward(self, x: Tensor) -> Tensor:
        tasks, nodes, _ = x.shape
        # The metric is symmetric, so each pair is scored once.
        i, j = torch.triu_indices(nodes, nodes, offset=1, device=x.device)
        scores = self.layers((x.index_select(1, i) - x.index_select(1, j)).abs()).squeeze(-1)
        upper = scores.new_zeros(tasks, nodes * nodes).index_copy(1, i * nodes + j, scores)
        upper = upper.view(tasks, nodes, nodes)
        return upper + upper.mT

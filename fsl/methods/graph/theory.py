"""The generalisation bounds of SMILE's §4. They hold for a linear classifier of two classes."""

import math
from itertools import combinations
from typing import NamedTuple

import torch
from torch import Tensor

from fsl.episodes.task import Task
from fsl.methods.graph.smile import Smile
from fsl.methods.prototypes import class_means


class Pairs(NamedTuple):
    """The quantities in the bounds, over every pair of classes in every task."""

    nu: float  # the largest θᵀΣθ, since one ν must bound them all
    rank: int  # the largest rank of Σ
    loss: float  # the mean of eq. 8's loss, which lies between 0 and 1


@torch.no_grad()
def measure_pairs(method: Smile, task: Task, query_labels: Tensor) -> Pairs:
    """For a pair of classes, θ is the difference of their prototypes, and Σ the covariance of their queries."""
    support, query = method.refine(task.map(method.embed))
    query = query if method.theta is None else method.theta * query
    nus, ranks, losses = [], [], []
    for prototypes, x, labels in zip(class_means(*support, task.way), query, query_labels, strict=True):
        for a, b in combinations(range(task.way), 2):
            in_pair = (labels == a) | (labels == b)
            if in_pair.any():
                theta, centred = prototypes[a] - prototypes[b], x[in_pair] - x[in_pair].mean(dim=0)
                nus.append((centred @ theta).square().mean())
                ranks.append(torch.linalg.matrix_rank(centred))
                score = (x[in_pair] - (prototypes[a] + prototypes[b]) / 2) @ theta
                losses.append(torch.where(labels[in_pair] == a, -score, score).sigmoid().mean())
    return Pairs(float(max(nus)), int(max(ranks)), float(torch.stack(losses).mean()))


def generalisation_bound(nu: float, rank: int, m: float, tasks: int, epsilon: float) -> float:
    """Eq. 13: a bound on the generalisation gap, for `m` queries a task. It holds with probability 1 − `epsilon`."""
    confidence = math.log(2 / epsilon) / 2
    complexity = math.sqrt(nu * rank / m) + math.sqrt(nu / tasks) * rank
    return 2 * complexity + 3 * (math.sqrt(confidence / m) + math.sqrt(confidence / tasks))


def discrepancy_bound(nu: float, rank: int, m: float, test_queries: int, epsilon: float) -> float:
    """Eq. 15: a bound on the difference between the training and the test tasks' distributions."""
    return (2 * math.sqrt(nu * rank) + math.sqrt(math.log(1 / epsilon) / 2)) * (m**-0.5 + test_queries**-0.5)

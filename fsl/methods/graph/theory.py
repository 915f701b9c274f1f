"""SMILE's §4: the quantities in its bounds. They concern two classes at a time, under a linear score."""

import math
from itertools import combinations
from typing import NamedTuple

import torch
from torch import Tensor

from fsl.episodes.task import Task
from fsl.methods.graph.smile import Smile
from fsl.methods.prototypes import class_means


class Pairs(NamedTuple):
    """Over every pair of classes in every task."""

    nu: float  # the largest θᵀΣθ, since one ν must bound them all
    rank: int  # the largest rank of Σ
    loss: float  # the mean of eq. 8's loss, which lies between 0 and 1


@torch.no_grad()
def measure_pairs(method: Smile, task: Task, query_labels: Tensor) -> Pairs:
    """θ is the difference of two prototypes, and Σ the covariance of their queries' embeddings."""
    support, query = method.refine(task.map(method.embed))
    query = query if method.theta is None else method.theta * query
    nus, ranks, losses = [], [], []
    for prototypes, x, labels in zip(class_means(*support, task.way), query, query_labels, strict=True):
        for a, b in combinations(range(task.way), 2):
            asked = (labels == a) | (labels == b)
            if asked.any():
                theta, centred = prototypes[a] - prototypes[b], x[asked] - x[asked].mean(dim=0)
                nus.append((centred @ theta).square().mean())
                ranks.append(torch.linalg.matrix_rank(centred))
                score = (x[asked] - (prototypes[a] + prototypes[b]) / 2) @ theta
                losses.append(torch.where(labels[asked] == a, -score, score).sigmoid().mean())
    return Pairs(float(max(nus)), int(max(ranks)), float(torch.stack(losses).mean()))


def generalisation_bound(nu: float, rank: int, m: float, tasks: int, epsilon: float) -> float:
    """Eq. 13, as printed."""
    confidence = math.log(2 / epsilon) / 2
    complexity = math.sqrt(nu * rank / m) + math.sqrt(nu / tasks) * rank
    return 2 * complexity + 3 * (math.sqrt(confidence / m) + math.sqrt(confidence / tasks))


def discrepancy_bound(nu: float, rank: int, m: float, test_queries: int, epsilon: float) -> float:
    """Eq. 15."""
    return (2 * math.sqrt(nu * rank) + math.sqrt(math.log(1 / epsilon) / 2)) * (m**-0.5 + test_queries**-0.5)

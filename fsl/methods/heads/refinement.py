"""The last stage of our tied head: learned rounds of soft clustering."""

import torch
from torch import Tensor, nn

from fsl.episodes.task import Task
from fsl.methods.heads.covariance import WithinClassCovariance
from fsl.methods.heads.tied import SlotLinear, cosines
from fsl.methods.prototypes import membership

STATISTICS = 8  # for each query and class
WIDTH = 24


def class_statistics(similarity: Tensor, labels: Tensor, assignments: Tensor) -> Tensor:
    """Describe how well each query fits each class: (tasks, queries, way, STATISTICS).

    A query is left out of the class that it is compared with. Otherwise it would confirm its own assignment.

    Args:
        similarity: cosines over the support and then the queries, (tasks, items, items), with a zero diagonal.
        labels: the support's one-hot labels, (tasks, supports, way).
        assignments: each query's current class probabilities, (tasks, queries, way).
    """
    supports = labels.shape[1]
    labels = labels / labels.sum(dim=1, keepdim=True).clamp_min(1)
    sizes = assignments.sum(dim=1, keepdim=True) + 1  # The extra item keeps an empty class's means at 0.
    other_sizes = sizes - assignments

    within_support, to_support = (similarity[..., :supports] @ labels).tensor_split([supports], dim=1)
    to_queries = similarity[:, supports:, supports:] @ assignments / other_sizes
    of_query = (
        to_support,
        to_support - to_support.amax(dim=-1, keepdim=True),
        to_queries,
        (other_sizes / other_sizes.mean(dim=-1, keepdim=True)).log(),
        2 * assignments,
    )
    # How compact a class is: its mean cosine among supports, between supports and queries, and among queries.
    of_class = (labels * within_support, assignments * to_support / sizes, assignments * to_queries / sizes)
    return torch.stack(torch.broadcast_tensors(*of_query, *(x.sum(dim=1, keepdim=True) for x in of_class)), dim=-1)


class Round(nn.Module):
    """Maps the statistics and the vote to logits, (tasks, queries, way), with the same weights for every class."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(STATISTICS + 1, 1)
        self.mlp = nn.Sequential(
            SlotLinear(STATISTICS + 1, WIDTH), nn.ReLU(), SlotLinear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1)
        )

    def forward(self, statistics: Tensor, vote: Tensor) -> Tensor:
        x = torch.cat([statistics, vote.unsqueeze(-1)], dim=-1)
        to_support = statistics[..., 0]  # With this term, the untrained network is close to a nearest-mean classifier.
        return to_support + (self.linear(x) + self.mlp(x)).squeeze(-1)


class Refinement(nn.Module):
    """Each round assigns the queries softly, as in soft k-means, and a small network then scores them again.

    The network learns what BAVARDAGE and α-TIM set by hand: the temperature, how much the other queries count beside
    the support, and how uneven the classes are likely to be.

    Args:
        dim: the width of the features, if they are to be whitened. Clusters are easier to find in whitened features.
    """

    def __init__(self, rounds: int, dim: int | None) -> None:
        super().__init__()
        self.covariance = None if dim is None else WithinClassCovariance(dim)
        self.rounds = nn.ModuleList(Round() for _ in range(rounds))

    def forward(self, task: Task, vote: Tensor) -> list[Tensor]:
        """Return the logits after each round, starting from the log of TRPN's vote. Each is (tasks, queries, way)."""
        items = task.items if self.covariance is None else self.covariance.whiten(task.items)
        labels = membership(task.support_labels, task.way)
        similarity = cosines(items).float() * (1 - torch.eye(items.shape[1], device=items.device))
        logits = [vote]
        for layer in self.rounds:
            logits.append(layer(class_statistics(similarity, labels, logits[-1].softmax(dim=-1)), vote))
        return logits[1:]

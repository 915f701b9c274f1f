"""Kim et al., "Edge-Labeling Graph Neural Network for Few-shot Learning", CVPR 2019."""

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.methods.heads.pairs import LearnedMetric, NormedMlp, PairwiseMethod, masked_mean, node_labels, relations
from fsl.methods.prototypes import class_means

EPSILON = 1e-6


class Egnn(PairwiseMethod):
    """Every edge carries two numbers: the similarity and the dissimilarity of its two nodes.

    Layers update the nodes from both kinds of neighbour, and then the edges from the nodes. A query
    takes the class to whose support its last edges are strongest.

    Args:
        width: the width of the hidden layers.
        layers: the number of graph layers.
    """

    transductive = True

    @checked
    def __init__(self, encoder: nn.Module | Graph, width: PositiveInt = 96, layers: PositiveInt = 3) -> None:
        super().__init__(encoder)
        dims = [self.encoder.dim, *[width] * (layers - 1)]
        self.node_updates = nn.ModuleList(NormedMlp([3 * dim, 2 * width, width]) for dim in dims)
        self.metrics = nn.ModuleList(LearnedMetric(width, width) for _ in dims)

    def edge_probabilities(self, task: Task) -> list[Tensor]:
        """After each layer, the probability that two nodes share a class: (tasks, nodes, nodes)."""
        x = task.items
        known, same = relations(node_labels(task))
        others = 1 - torch.eye(x.shape[1], device=x.device)
        similar, layers = torch.where(known, same.float(), 0.5), []
        for update_nodes, metric in zip(self.node_updates, self.metrics, strict=True):
            edges = torch.stack([similar, 1 - similar], dim=1) * others  # (tasks, 2, nodes, nodes)
            neighbours = F.normalize(edges, p=1, dim=-1) @ x.unsqueeze(1)
            x = update_nodes(torch.cat([x, *neighbours.unbind(dim=1)], dim=-1))

            similarity = metric(x).float().sigmoid()
            # Each row keeps its total weight, which the new similarities redistribute.
            weights = F.normalize(edges * torch.stack([similarity, 1 - similarity], dim=1), p=1, dim=-1)
            edges = weights * edges.sum(dim=-1, keepdim=True) + EPSILON
            similar = edges[:, 0] / edges.sum(dim=1)
            layers.append(similar)
        return layers

    def forward(self, task: Task) -> Tensor:
        supports = task.support.shape[1]
        to_support = self.edge_probabilities(task)[-1][:, supports:, :supports]
        return class_means(to_support.mT, task.support_labels, task.way).mT.log()

    def loss(self, task: Task, query_labels: Tensor) -> dict[str, Tensor]:
        """Cross-entropy on the edges that touch a query, with equal total weight on same-class and other pairs."""
        known, same = relations(torch.cat([task.support_labels, query_labels], dim=1))
        given, _ = relations(node_labels(task))
        scored = known & ~given & ~torch.eye(known.shape[1], dtype=torch.bool, device=known.device)
        losses = []
        for similar in self.edge_probabilities(task):
            errors = -torch.where(same, similar, 1 - similar).clamp_min(1e-7).log()
            losses.append(masked_mean(errors, scored & same) + masked_mean(errors, scored & ~same))
        # Earlier layers count half.
        return {"edges": (losses[-1] + 0.5 * sum(losses[:-1])) / len(losses)}

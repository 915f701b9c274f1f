"""Garcia and Bruna, "Few-Shot Learning with Graph Neural Networks", ICLR 2018."""

from typing import Annotated

import torch
from pydantic import Field, NonNegativeInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.methods.heads.pairs import LearnedMetric, NormedMlp, PairwiseMethod, graphs_of_one_query, node_labels
from fsl.methods.prototypes import membership

ASSUMED_QUERIES = 5  # For the memory estimate: each query has its own graph.


class Gnn(PairwiseMethod):
    """Each node is an image's embedding and its label, or zeros where that is unknown.

    A layer learns an adjacency from the nodes' differences, convolves over it, and appends the result to
    each node. The last layer's output at the query is its logits.

    Args:
        transductive: put all the queries in one graph, where the authors give each query its own.
        width: the width of the hidden layers.
        layers: the number of graph layers.
    """

    sees = ("class_order",)

    @checked
    def __init__(
        self,
        encoder: nn.Module | Graph,
        way: int,
        width: Annotated[int, Field(ge=2)] = 96,
        layers: NonNegativeInt = 2,
        transductive: bool = False,
    ) -> None:
        super().__init__(encoder)
        self.way, self.transductive = way, transductive
        dims = [self.encoder.dim + way + layer * (width // 2) for layer in range(layers + 1)]
        self.metrics = nn.ModuleList(LearnedMetric(dim, width) for dim in dims)
        self.convolutions = nn.ModuleList(NormedMlp([2 * dim, width // 2]) for dim in dims[:-1])
        self.readout = nn.Linear(2 * dims[-1], way)

    def tasks_at_once(self, items: int) -> int:
        return max(1, super().tasks_at_once(items) // (1 if self.transductive else ASSUMED_QUERIES))

    def gather(self, layer: int, x: Tensor) -> Tensor:
        """Each node concatenated with the weighted mean of the others: the operators I and A of the convolution."""
        itself = torch.eye(x.shape[1], dtype=torch.bool, device=x.device)
        adjacency = self.metrics[layer](x).masked_fill(itself, -torch.inf).softmax(dim=-1)
        return torch.cat([x, adjacency @ x], dim=-1)

    def forward(self, task: Task) -> Tensor:
        graphs = task if self.transductive else graphs_of_one_query(task)
        x = torch.cat([graphs.items, membership(node_labels(graphs), task.way)], dim=-1)
        for layer, convolution in enumerate(self.convolutions):
            x = torch.cat([x, convolution(self.gather(layer, x))], dim=-1)
        queries = self.gather(-1, x)[:, task.support.shape[1] :]
        return self.readout(queries).reshape(*task.query.shape[:2], task.way)

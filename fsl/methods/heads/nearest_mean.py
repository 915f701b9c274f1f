"""The control: no few-shot training at all."""

import torch
from pydantic import NonNegativeInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.encoders.propagated import Propagated
from fsl.episodes.task import Task
from fsl.methods.base import TrainingFree, one_of, refuse_beside
from fsl.methods.prototypes import class_means, nearness


class NearestMean(TrainingFree):
    """The nearest class mean, on a frozen encoder's normalised features.

    Args:
        graph: an encoder, which may also be given as `encoder`; or a graph, for `Propagated` with `hops`.
        hops: how often the features are averaged over the neighbours.
    """

    @checked
    def __init__(
        self, graph: Graph | nn.Module | None = None, hops: NonNegativeInt = 2, encoder: nn.Module | None = None
    ) -> None:
        given = one_of(graph, encoder)
        super().__init__(Propagated(given, hops) if isinstance(given, Graph) else given)
        if not isinstance(given, Graph):
            refuse_beside(self.encoder, hops=(hops, 2))

    def tasks_at_once(self, items: int) -> int:
        # Gathering the items takes much of the time, and a small batch reuses the memory of the last.
        return max(1, min(2**12, 2**22 // self.encoder.dim) // items)

    def forward(self, task: Task) -> Tensor:
        # These are `prototype_logits`. With no gradient to compute, a norm is quicker than a sum of squares.
        lengths = torch.linalg.vector_norm(task.query.float(), dim=-1, keepdim=True)
        return nearness(task.query, class_means(task.support, task.support_labels, task.way)) - lengths.square()

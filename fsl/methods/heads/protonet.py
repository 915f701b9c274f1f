"""Prototypical networks (Snell et al. 2017)."""

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.encoders.sgc import Sgc
from fsl.episodes.task import Task
from fsl.methods.base import Method, one_of, refuse_beside
from fsl.methods.prototypes import prototype_logits


class ProtoNet(Method):
    """The encoder learns an embedding in which queries lie nearest their own class's mean.

    On a frozen encoder, the head trains a square linear map of the features, initialised to a scaled identity.

    Args:
        graph: an encoder, which may also be passed as `encoder`. Given a graph, the head builds an `Sgc` of width
            `hidden` on it. With `hops=0`, as in SMILE's tables, that is one affine map of the raw features.
        hidden: the width of the embedding.
    """

    @checked
    def __init__(
        self,
        graph: Graph | nn.Module | None = None,
        hidden: PositiveInt = 16,
        hops: NonNegativeInt = 0,
        encoder: nn.Module | None = None,
    ) -> None:
        given = one_of(graph, encoder)
        super().__init__(Sgc(given, hidden, hops) if isinstance(given, Graph) else given)
        if not isinstance(given, Graph):
            refuse_beside(self.encoder, hidden=(hidden, 16), hops=(hops, 0))
        dim = self.encoder.dim
        self.metric = nn.Parameter(2 * dim**-0.5 * torch.eye(dim)) if self.encoder.frozen else None

    def embed(self, items: Tensor) -> Tensor:
        features = self.encoder(items)
        return features if self.metric is None else features @ self.metric

    def forward(self, task: Task) -> Tensor:
        return prototype_logits(task)

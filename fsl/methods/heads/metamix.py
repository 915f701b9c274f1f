"""Yao et al., "Improving Generalization in Meta-learning via Task Augmentation", ICML 2021."""

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.methods.base import cross_entropy, one_of
from fsl.methods.heads.protonet import ProtoNet
from fsl.methods.mixing import Samples, beta, mix
from fsl.methods.prototypes import membership


class MetaMix(ProtoNet):
    """Adds queries that mix a real query with a support item of any class, under a mixture of their labels.

    The prototypes come from the real support, and no second task is involved.

    Args:
        graph: an encoder, which may also be passed as `encoder`. Given a graph, the head builds a two-hop `Sgc` of
            width `hidden` on it.
        concentration: both parameters of the Beta distribution of mixup's λ.
    """

    training_settings = ("concentration",)

    @checked
    def __init__(
        self,
        graph: Graph | nn.Module | None = None,
        hidden: PositiveInt = 16,
        concentration: PositiveFloat = 2.0,
        encoder: nn.Module | None = None,
    ) -> None:
        given = one_of(graph, encoder)
        super().__init__(given, hidden, hops=2 if isinstance(given, Graph) else 0)
        self.concentration = concentration

    def mixed_loss(self, task: Task, queries: Samples, supports: Samples, lam: Tensor) -> Tensor:
        targets = mix(membership(queries.labels, task.way), membership(supports.labels, task.way), lam)
        mixed = Task.unchecked(task.support, task.support_labels, mix(queries.x, supports.x, lam), task.way)
        return cross_entropy(self(mixed), targets)

    def loss(self, task: Task, query_labels: Tensor) -> dict[str, Tensor]:
        shape, device = task.items.shape[:2], query_labels.device  # one mixed query for each item of the task
        queries, supports = (
            real.pick(torch.randint(real.x.shape[1], shape, device=device))
            for real in (Samples(task.query, query_labels), Samples(task.support, task.support_labels))
        )
        lam = beta(self.concentration, shape[0], 1, 1, device=device)
        return super().loss(task, query_labels) | {"mixed": self.mixed_loss(task, queries, supports, lam)}

"""MAML (Finn et al. 2017), for a linear classifier."""

import torch.nn.functional as F
from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.encoders.initial import fan_out
from fsl.encoders.sgc import Sgc
from fsl.episodes.task import Task
from fsl.methods.base import Method, one_of
from fsl.methods.inner_loop import adapt_linear, support_products, vector_products


class Maml(Method):
    """Learns initial weights for a linear classifier, which a few gradient steps then adapt to each task's support.

    Args:
        graph: an encoder, which may also be passed as `encoder`, or a graph, whose raw features are then used. An
            encoder is trained in the outer loop only. Its vectors are L2-normalised, which `inner_lr` assumes.
        inner_steps: the number of gradient steps in the inner loop.
        inner_lr: the learning rate of the inner loop.
        second_order: differentiate through the inner loop, as published.
    """

    version = 2
    sees = ("class_order",)
    training_settings = ("second_order",)

    @checked
    def __init__(
        self,
        graph: Graph | nn.Module | None = None,
        way: int = 5,
        inner_steps: NonNegativeInt = 20,
        inner_lr: NonNegativeFloat = 10.0,
        second_order: bool = False,
        encoder: nn.Module | None = None,
    ) -> None:
        given = one_of(graph, encoder)
        super().__init__(None if isinstance(given, Graph) else given)
        self.graph, self.way = given if isinstance(given, Graph) else None, way
        self.inner_steps, self.inner_lr, self.second_order = inner_steps, inner_lr, second_order
        self.linear = nn.Linear(self.encoder.dim, way) if self.graph is None else Sgc(self.graph, way, hops=0)
        fan_out(self.linear)

    def embed(self, items: Tensor) -> Tensor:
        return F.normalize(self.encoder(items), dim=-1) if self.graph is None else items

    def forward(self, task: Task) -> Tensor:
        start = task.map(self.linear)  # the logits before adapting
        if self.graph is None:
            products = task.with_items(vector_products(task, second_order=self.second_order))
        else:
            products = task.with_items(support_products(self.graph, 0, task))
        logits = start.support if self.second_order else start.support.detach()
        change = adapt_linear(logits, products.support, task.support_labels, self.inner_steps, self.inner_lr)
        return start.query + products.query @ change

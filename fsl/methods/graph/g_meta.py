"""Huang and Zitnik, "Graph Meta Learning via Local Subgraphs", NeurIPS 2020."""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.methods.base import Method
from fsl.methods.graph.task_subgraphs import TaskSubgraphs, subgraphs_of
from fsl.methods.inner_loop import first_order, per_task, through_relu
from fsl.methods.prototypes import class_means, membership, squared_distances


def _prototype_gradient(z: Tensor, targets: Tensor) -> Tensor:
    """The gradient in z of each task's mean cross-entropy, where the prototypes are the class means of z itself.

    z is (tasks, supports, dim), and the one-hot `targets` are (tasks, way, supports).
    """
    shares = targets / targets.sum(dim=2, keepdim=True)
    prototypes = shares.bmm(z)
    logits = (prototypes * prototypes).sum(dim=2, keepdim=True).baddbmm(prototypes, z.mT, beta=-1, alpha=2)
    errors = (logits.softmax(dim=1) - targets) * (2 / z.shape[1])
    of_prototypes = errors.bmm(z) - errors.sum(dim=2, keepdim=True) * prototypes
    return errors.mT.bmm(prototypes).baddbmm_(shares.mT, of_prototypes)


class GMeta(Method):
    """Embeds a node by a GCN over its own two-hop subgraph, and adapts that GCN to each task, as MAML does,
    by a prototype loss on the support.

    Args:
        hidden: the width of the GCN.
        inner_lr: the rate at which the inner loop adapts to a support.
        inner_steps: the inner loop's steps.
        test_steps: the inner loop's steps in validation and test.
        subgraph_size: the most nodes in a node's subgraph.
    """

    training_settings = ("inner_steps",)

    @checked
    def __init__(
        self,
        graph: Graph,
        way: int,
        hidden: PositiveInt = 256,
        inner_lr: NonNegativeFloat = 0.05,
        inner_steps: PositiveInt = 10,
        test_steps: PositiveInt = 20,
        subgraph_size: PositiveInt = 1000,
    ) -> None:
        super().__init__()
        self.graph, self.subgraph_size = graph, subgraph_size
        self.inner_lr, self.inner_steps, self.test_steps = inner_lr, inner_steps, test_steps
        # The last layer is `way` wide, but gives an embedding rather than logits.
        first = nn.init.xavier_uniform_(torch.empty(graph.features.shape[1], hidden))
        second = nn.init.xavier_uniform_(torch.empty(hidden, hidden))
        third = nn.init.kaiming_normal_(torch.empty(hidden, way), mode="fan_out")
        self.weights = nn.ParameterList(p for w in (first, second, third) for p in (w, torch.zeros(w.shape[1])))

    def tasks_at_once(self, items: int) -> int:
        return max(1, 2**11 // items)

    @torch.no_grad()
    def adapt(self, subgraphs: TaskSubgraphs, first: Tensor, targets: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Run the inner loop. Its gradients are written by hand, so that it can update every tensor in place.

        A step adds some XᵀC to the first layer's weights. Copying those for each task would be slow, so the step
        updates that layer's output, `first`, instead. As in the authors' code, the support gets one update fewer than
        the queries. The last bias does not adapt, since it changes no distance.

        Args:
            first: (slots, hidden), before the activation.
            targets: the support's one-hot labels, (tasks, way, supports).

        Returns:
            Each task's W₂, b₂ and W₃ for the support, and the same for the queries.
        """
        steps, rate = self.inner_steps if self.training else self.test_steps, self.inner_lr
        support, query = first.split(subgraphs.slots)
        w2, b2, w3 = (per_task(torch.atleast_2d(w), len(targets)).clone() for w in list(self.weights)[2:5])
        total = torch.zeros_like(support)
        for step in range(1, steps + 1):
            x = (subgraphs.support_second @ support.relu()).unflatten(0, (len(targets), -1))
            hidden = b2.baddbmm(x, w2).relu_()
            d_z = _prototype_gradient(hidden.bmm(w3), targets)
            d_hidden = through_relu(d_z.bmm(w3.mT), hidden)
            d_support = through_relu(subgraphs.support_second.T @ d_hidden.bmm(w2.mT).flatten(0, 1), support)
            if step < steps:
                subgraphs.add_products("support", support, d_support, -rate)
            else:
                for_support = [w2.clone(), b2.clone(), w3.clone()]
            total += d_support
            w2.baddbmm_(x.mT, d_hidden, alpha=-rate)
            b2.sub_(d_hidden.sum(dim=1, keepdim=True), alpha=rate)
            w3.baddbmm_(hidden.mT, d_z, alpha=-rate)
        subgraphs.add_products("query", query, total, -rate)
        return for_support, [w2, b2, w3]

    def _embedded(self, x: Tensor, adapted: list[Tensor]) -> Tensor:
        """From the second layer's input at the centres to their embeddings, (tasks, items, way)."""
        *initial, b3 = list(self.weights)[2:]
        w2, b2, w3 = first_order(initial, adapted)
        return b2.baddbmm(x.unflatten(0, (len(w2), -1)), w2).relu_().bmm(w3) + b3

    def forward(self, task: Task) -> Tensor:
        (w1, b1, *_), labels = self.weights, task.support_labels
        subgraphs = subgraphs_of(self.graph, self.subgraph_size, task, w1.device)
        first = (subgraphs.inputs @ w1).add_(b1)
        with torch.autocast(w1.device.type, enabled=False):
            adapted = self.adapt(subgraphs, first.detach(), membership(labels, task.way).mT)
        x = (subgraphs.second @ first.relu_()).split([task.support.numel(), task.query.numel()])
        support, query = map(self._embedded, x, adapted)
        return -squared_distances(query, class_means(support, labels, task.way))

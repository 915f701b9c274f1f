"""Yao, Zhang and Finn, "Meta-Learning with Fewer Tasks through Task Interpolation", ICLR 2022."""

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.methods.base import cross_entropy, one_of
from fsl.methods.heads.protonet import ProtoNet
from fsl.methods.mixing import Samples, beta, mix, permutations


def interpolate(task: Task, query_labels: Tensor, partner: Tensor, sigma: Tensor, lam: Tensor) -> tuple[Task, Tensor]:
    """Mix class k of task t, item by item, with class sigma[t, k] of task partner[t]. Each pair is a new class."""

    def mixed(samples: Samples) -> Samples:
        x, labels = samples.in_class_order()
        x = x.unflatten(1, (task.way, -1))  # (tasks, way, shot, dim)
        return Samples(mix(x, x[partner.unsqueeze(1), sigma], lam.view(-1, 1, 1, 1)).flatten(1, 2), labels)

    support, query = mixed(Samples(task.support, task.support_labels)), mixed(Samples(task.query, query_labels))
    return Task.unchecked(support.x, support.labels, query.x, task.way), query.labels


class Mlti(ProtoNet):
    """Trains on interpolated tasks in place of the real ones. With equal probability, a task is mixed with
    the next task of the batch, or with itself after a shuffle of its classes.

    Args:
        graph: an encoder, which may also be passed as `encoder`. Given a graph, the head builds a two-hop `Sgc` of
            width `hidden` on it.
        concentration: both parameters of the Beta distribution of mixup's λ.
        real_tasks: also train on the real tasks.
    """

    needs_balanced_training = True
    training_settings = ("concentration", "real_tasks")

    @checked
    def __init__(
        self,
        graph: Graph | nn.Module | None = None,
        hidden: PositiveInt = 16,
        concentration: PositiveFloat = 2.0,
        real_tasks: bool = False,
        encoder: nn.Module | None = None,
    ) -> None:
        given = one_of(graph, encoder)
        super().__init__(given, hidden, hops=2 if isinstance(given, Graph) else 0)
        self.concentration, self.real_tasks = concentration, real_tasks

    def loss(self, task: Task, query_labels: Tensor) -> dict[str, Tensor]:
        tasks, device = len(query_labels), query_labels.device
        partner = (torch.arange(tasks, device=device) + torch.randint(2, (tasks,), device=device)) % tasks
        lam = beta(self.concentration, tasks, device=device)
        new, labels = interpolate(task, query_labels, partner, permutations(tasks, task.way, device), lam)
        real = super().loss(task, query_labels) if self.real_tasks else {}
        return real | {"mixed": cross_entropy(self(new), labels)}

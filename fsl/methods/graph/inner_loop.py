"""MAML's inner loop (Finn et al. 2017), which five baselines share."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from fsl.data.graphs.graph import Graph
from fsl.encoders.sparse import ids_of
from fsl.episodes.task import Task


def adapt(
    weights: Sequence[Tensor], loss: Callable[..., Tensor], steps: int, rate: float, *, second_order: bool = False
) -> list[Tensor]:
    """Descend `loss(*weights)`, leaving the originals as they are. It works under `no_grad` too.

    To adapt many tasks at once, give the weights a leading task axis, and sum the tasks' losses.
    """
    training, fast = torch.is_grad_enabled(), list(weights)
    with torch.enable_grad():
        for _ in range(steps):
            fast = [w if training and w.requires_grad else w.detach().requires_grad_() for w in fast]
            gradients = torch.autograd.grad(loss(*fast), fast, create_graph=second_order and training)
            fast = [w.add(gradient, alpha=-rate) for w, gradient in zip(fast, gradients, strict=True)]
    return fast if training else [w.detach() for w in fast]


def per_task(weight: Tensor, tasks: int) -> Tensor:
    return weight.expand(tasks, *weight.shape)


def span_coordinates(graph: Graph, hops: int, task: Task) -> Tensor:
    """Each item's row of Â^hops Z in an orthonormal basis B of its task's support rows: (tasks, items, supports).

    Steps on the support's loss move a first layer W only within that span. So adapting a small Δ, from zero,
    in W + BΔ is exactly adapting W, and no task needs a copy as tall as the features are wide.
    """
    each = [_coordinates(graph, hops, ids_of(items), task.support.shape[1]) for items in task.items]
    return torch.stack(each).to(task.support_labels.device)


@lru_cache(maxsize=1024)
def _coordinates(graph: Graph, hops: int, ids: bytes, supports: int) -> Tensor:
    rows = torch.from_numpy(graph.propagated(np.frombuffer(ids, dtype=np.int64), hops))
    with torch.autocast("cpu", enabled=False):
        return rows @ torch.linalg.qr(rows[:supports].T).Q

"""Parts of MAML's inner loop (Finn et al. 2017) that several baselines share."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from fsl.caching import cached_on_owner
from fsl.data.graphs.graph import Graph
from fsl.encoders.sparse import ids_of
from fsl.episodes.task import Task
from fsl.methods.prototypes import membership


def first_order(initial: Sequence[Tensor], adapted: Sequence[Tensor]) -> list[Tensor]:
    """The adapted weights' values, with gradients that pass unchanged to the initial weights."""
    return [end.detach() + (start - start.detach()) for start, end in zip(initial, adapted, strict=True)]


def through_relu(gradient: Tensor, output: Tensor) -> Tensor:
    """Backpropagate through a ReLU: zero the gradient, in place, wherever its input or output is not positive."""
    return torch.ops.aten.threshold_backward(gradient, output, 0, grad_input=gradient)


def per_task(weight: Tensor, tasks: int) -> Tensor:
    return weight.expand(tasks, *weight.shape)


def adapt_linear(logits: Tensor, products: Tensor, labels: Tensor, steps: int, rate: float) -> Tensor:
    """Fit a linear classifier W to the support by gradient steps, and return the C for which it ends at W + XᵀC.

    A step is W ← W − α Xᵀ(P − Y) / n, so it needs only the `products` XXᵀ of the support's rows X. The `logits`
    before adapting, and C, are (tasks, supports, way). Detach the inputs for first-order MAML.
    """
    targets, errors = membership(labels, logits.shape[-1]), torch.zeros_like(logits)
    step = -rate / labels.shape[1]
    for _ in range(steps):
        errors = errors + (logits.baddbmm(products, errors, alpha=step).softmax(dim=-1) - targets)
    return step * errors


def support_products(graph: Graph, hops: int, task: Task) -> Tensor:
    """Each item's row of Â^hops Z times each support's, with a 1 appended for the bias: (tasks, items, supports).

    Steps on the support's loss move a first layer W only to some W + XᵀC, where X holds the support's rows. So
    adapting the small C is exactly adapting W, and no task needs its own copy of the large W.
    """
    each = [_products(graph, hops, ids_of(items), task.support.shape[1]) for items in task.items]
    return torch.stack(each).to(task.support_labels.device)


@cached_on_owner(1024)
def _products(graph: Graph, hops: int, ids: bytes, supports: int) -> Tensor:
    nodes = np.frombuffer(ids, dtype=np.int64)
    columns = graph.propagated(nodes[:supports], hops).T
    products = reduce(lambda right, left: left @ right, reversed(graph.factors(nodes, hops)), columns)
    return torch.from_numpy(products).float() + 1


def vector_products(task: Task, *, second_order: bool = False) -> Tensor:
    """`support_products` for a task of vectors. To first order, the support's vectors are constants."""
    support = task.support if second_order else task.support.detach()
    return torch.cat([support, task.query], dim=1) @ support.mT + 1

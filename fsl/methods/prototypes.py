"""The prototype head (Snell et al. 2017), which most methods share."""

import torch
from torch import Tensor

from fsl.episodes.task import Task


def membership(labels: Tensor, way: int) -> Tensor:
    """One-hot labels, (..., items) → (..., items, way). An unlabelled item's row is zero."""
    return (labels.unsqueeze(-1) == torch.arange(way, device=labels.device)).float()


def weighted_means(x: Tensor, weights: Tensor) -> Tensor:
    """Average x (tasks, items, dim) with weights (tasks, items, way) → (tasks, way, dim). An empty class gives zero."""
    return _means(x, weights.mT)


def _means(x: Tensor, weights: Tensor) -> Tensor:
    shares = (weights / weights.sum(dim=-1, keepdim=True).clamp_min(1e-12)).to(x.dtype)
    # `@` would reshape both, which on small tasks costs more than the product.
    return shares.bmm(x) if x.ndim == shares.ndim == 3 and len(x) == len(shares) else shares @ x


def class_means(x: Tensor, labels: Tensor, way: int) -> Tensor:
    """Compute each class's mean: x (tasks, items, dim) and labels (tasks, items) → (tasks, way, dim).

    Items with the label −1 are ignored.

    >>> class_means(torch.tensor([[[1.0], [3.0], [8.0], [9.0]]]), torch.tensor([[0, 0, 1, -1]]), way=2).tolist()
    [[[2.0], [8.0]]]
    """
    return _means(x, (labels.unsqueeze(-2) == torch.arange(way, device=labels.device).unsqueeze(1)).float())


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """(tasks, n, dim) and (tasks, m, dim) → (tasks, n, m), without building the n × m differences."""
    # The expansion subtracts large terms, which half precision would round away.
    with torch.autocast(a.device.type, enabled=False):
        dtype = torch.promote_types(a.dtype, torch.float32)
        a, b = a.to(dtype), b.to(dtype)
        return (a * a).sum(-1, keepdim=True) - 2 * (a @ b.mT) + (b * b).sum(-1).unsqueeze(-2)


def nearness(queries: Tensor, prototypes: Tensor, scale: Tensor | None = None) -> Tensor:
    """Return −‖scale ⊙ q − c‖² without its term in q alone, which cancels in a softmax: (tasks, queries, way)."""
    with torch.autocast(queries.device.type, enabled=False):
        q, c = queries.float(), prototypes.float()
        return (c * c).sum(-1, keepdim=True).baddbmm(c if scale is None else scale * c, q.mT, beta=-1, alpha=2).mT


def prototype_logits(task: Task) -> Tensor:
    """Return the negative squared distance from each query to each class's support mean."""
    return -squared_distances(task.query, class_means(task.support, task.support_labels, task.way))

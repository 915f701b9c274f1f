"""SMILE's mixup of embeddings: equations 3 to 5. Each function handles all the tasks of a step as one batch."""

from functools import lru_cache
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from fsl.methods.mixing import Samples, mix, permutations
from fsl.methods.prototypes import membership


@lru_cache(maxsize=4)  # Tensors hash by identity, and a fixed pool passes the same label tensors at every step.
def _class_layout(labels: Tensor, version: int, way: int) -> tuple[Tensor, Tensor]:
    """The indices that sort the samples by class, and four numbers for each sample, as (4, tasks, samples).

    They are where its class starts in that order, the class's size, that size minus 1, and the sample's position in the
    class plus 1. `version` only invalidates the cache when `labels` is changed in place.
    """
    order = labels.argsort(dim=1, stable=True)
    sizes = membership(labels, way).sum(dim=1).long()
    size, start = sizes.gather(1, labels), (sizes.cumsum(dim=1) - sizes).gather(1, labels)
    return order, torch.stack([start, size, size - 1, order.argsort(dim=1) - start + 1])


def classmates(labels: Tensor, index: Tensor, way: int) -> Tensor:
    """For each sample in `index`, draw another sample of its class. The only sample of a class gets itself."""
    order, layout = _class_layout(labels, labels._version, way)
    start, size, others, after = layout.gather(2, index.expand(4, -1, -1))
    offset = torch.rand(index.shape, device=index.device).mul_(others).long()
    return order.gather(1, offset.add_(after).remainder_(size).add_(start))


def within_task(samples: Samples, way: int, lam: Tensor) -> Samples:
    """Eq. 3: append one sample for each λ in `lam` (tasks, new, 1), by mixing two samples of the same class."""
    (tasks, size), new = samples.labels.shape, lam.shape[1]
    first = permutations(tasks, size, lam.device)
    if new != size:
        first = first[:, torch.arange(new, device=lam.device) % size]
    parents = torch.stack([first, classmates(samples.labels, first, way)], dim=-1)
    weights = lam.new_zeros(tasks, new, size).scatter_add_(2, parents, torch.cat([lam, 1 - lam], dim=-1))
    mixed = weights.to(samples.x.dtype).bmm(samples.x)
    return samples.joined(Samples(mixed, samples.labels.gather(1, first)), dim=1)


class ClassPairs(NamedTuple):
    """Class k of new task t mixes class k of task first[t] with class partner[t, k] of task second[t]."""

    first: Tensor  # (new tasks,)
    second: Tensor  # (new tasks,)
    partner: Tensor  # (new tasks, way)


def pair_classes(tasks: int, way: int, new: int, device: torch.device, *, internal: bool) -> ClassPairs:
    """For each of `new` tasks, match the classes of two different tasks one to one.

    If `internal`, or if there is only one task, each class is matched with another class of its own task.
    """
    if internal or tasks == 1:
        first = torch.arange(new, device=device) % tasks
        shift = torch.randint(1, way, (new, 1), device=device)
        return ClassPairs(first, first, (torch.arange(way, device=device) + shift) % way)
    first = torch.randint(tasks, (new,), device=device)
    second = (first + torch.randint(1, tasks, (new,), device=device)) % tasks
    return ClassPairs(first, second, permutations(new, way, device))


def across_tasks(prototypes: Tensor, pairs: ClassPairs, lam: Tensor) -> Samples:
    """Eq. 5: one sample for each λ in `lam` (new tasks, samples, 1), mixed from two `prototypes` (tasks, way, dim)."""
    way, (new, samples, _) = prototypes.shape[1], lam.shape
    a = prototypes.index_select(0, pairs.first).unsqueeze(1)
    b = prototypes.flatten(0, 1).index_select(0, pairs.partner.add(pairs.second[:, None], alpha=way).flatten())
    labels = (torch.arange(samples, device=lam.device) % way).expand(new, -1)
    if padding := -samples % way:  # Sample i has class i % way. Pad to a multiple of `way`, and trim below.
        lam = F.pad(lam, (0, 0, 0, padding))
    x = mix(a, b.view_as(a), lam.view(new, -1, way, 1)).flatten(1, 2)
    return Samples(x[:, :samples] if padding else x, labels)

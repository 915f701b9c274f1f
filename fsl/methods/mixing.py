"""Helpers for the methods that use mixup on embeddings."""

from typing import NamedTuple

import torch
from torch import Tensor


class Samples(NamedTuple):
    """The support or the queries of each task."""

    x: Tensor  # (tasks, samples, dim)
    labels: Tensor  # (tasks, samples)

    def pick(self, index: Tensor) -> "Samples":
        """Select samples in each task, by an index of shape (tasks, picks)."""
        rows = index.unsqueeze(-1).expand(-1, -1, self.x.shape[-1])
        return Samples(self.x.gather(1, rows), self.labels.gather(1, index))

    def in_class_order(self) -> "Samples":
        return self.pick(self.labels.argsort(dim=1, stable=True))

    def joined(self, other: "Samples", dim: int) -> "Samples":
        return Samples(torch.cat([self.x, other.x], dim), torch.cat([self.labels, other.labels], dim))


def beta(concentration: float, *shape: int, device: torch.device) -> Tensor:
    """λ ~ Beta(concentration, concentration)."""
    if concentration == 0.5:  # the arcsine law, which has a closed form
        return torch.rand(shape, device=device).mul_(torch.pi / 2).sin_().square_()
    both = torch.full((), concentration, device="cpu" if device.type == "mps" else device)  # MPS cannot sample it.
    return torch.distributions.Beta(both, both, validate_args=False).sample(shape).to(device)


def mix(a: Tensor, b: Tensor, lam: Tensor) -> Tensor:
    """λa + (1 − λ)b."""
    return torch.lerp(b, a, lam.to(a.dtype))


def permutations(tasks: int, size: int, device: torch.device) -> Tensor:
    return torch.rand(tasks, size, device=device).argsort(dim=1)

"""Muon (Jordan et al. 2024) for convolutions, scaled to use the same learning rate as AdamW (Liu et al. 2025)."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import Optimizer, ParamsT

QUINTIC = (3.4445, -4.775, 2.0315)  # Jordan et al.'s coefficients of the Newton–Schulz iteration
ITERATIONS = 4
ADAM_RMS = 0.2  # the typical RMS of AdamW's update
SQUARES_MOMENTUM, EPS = 0.999, 1e-8


def orthogonalised(matrix: Tensor) -> Tensor:
    """Return a matrix with the same singular vectors, and singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x, (a, b, c) = matrix / (matrix.norm() + EPS), QUINTIC
    for _ in range(ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(Optimizer):
    """An optimiser that uses orthogonalised momentum for 2-D convolution kernels, and AdamW for all other parameters.

    PyTorch's own Muon accepts only matrices, and computes in bf16, which most CPUs have to emulate.
    """

    def __init__(self, params: ParamsT, lr: float, weight_decay: float = 0.0, momentum: float = 0.9) -> None:
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                for weight in (each for each in group["params"] if each.grad is not None):
                    update = self._update(weight.grad, self.state[weight], group["momentum"])
                    weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])
        return loss

    @staticmethod
    def _update(grad: Tensor, state: dict[str, Any], momentum: float) -> Tensor:
        mean = state.setdefault("mean", torch.zeros_like(grad)).lerp_(grad, 1 - momentum)
        if grad.ndim == 4:
            ahead = grad.lerp(mean, momentum).flatten(1)
            return ADAM_RMS * max(ahead.shape) ** 0.5 * orthogonalised(ahead).reshape(grad.shape)
        steps = state["steps"] = state.get("steps", 0) + 1
        squares = state.setdefault("squares", torch.zeros_like(grad)).lerp_(grad.square(), 1 - SQUARES_MOMENTUM)
        return mean / (1 - momentum**steps) / ((squares / (1 - SQUARES_MOMENTUM**steps)).sqrt() + EPS)

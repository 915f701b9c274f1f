"""Adaptive average pooling that runs deterministically on every device."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def pooling_matrix(inputs: int, outputs: int) -> Tensor:
    """(inputs, outputs): the weights with which `AdaptiveAvgPool2d` averages one axis."""
    return F.adaptive_avg_pool1d(torch.eye(inputs), outputs)


class AveragePool(nn.Module):
    """Pools to side × side. PyTorch's layer fails on MPS unless the sizes divide, and is nondeterministic on CUDA."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[-2:] == (self.side, self.side):
            return x
        return F.adaptive_avg_pool2d(x, self.side) if x.is_cpu else self.by_products(x)

    def by_products(self, x: Tensor) -> Tensor:
        rows, columns = (pooling_matrix(size, self.side).to(x, non_blocking=x.is_cuda) for size in x.shape[-2:])
        return rows.T @ x @ columns

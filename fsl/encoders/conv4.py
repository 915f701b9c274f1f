"""The two four-block convolutional networks of the few-shot literature."""

from functools import partial
from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.encoders.block import block
from fsl.encoders.pooling import AveragePool
from fsl.errors import FslError, term


def _require(size: int, least: int) -> None:
    if size < least:
        raise FslError(f"This backbone needs images of {least} pixels or more, but {term('size')}={size}.")


class Conv4(nn.Module):
    """The Conv-4 backbone of EGNN (Kim et al. 2019), which TRPN uses: (images, 3, size, size) → (images, dim).

    Args:
        dim: the width of the output.
        dropout: the channel dropout rates after the third and fourth blocks.
    """

    @checked
    def __init__(
        self,
        size: int,
        dim: PositiveInt = 128,
        dropout: tuple[Annotated[float, Field(ge=0, lt=1)], Annotated[float, Field(ge=0, lt=1)]] = (0.4, 0.5),
    ) -> None:
        super().__init__()
        _require(size, 20)
        self.dim = dim
        side = (size // 2 - 2) // 8
        leaky = partial(nn.LeakyReLU, 0.2, inplace=True)
        self.blocks = nn.Sequential(
            block(3, 64, 1, leaky()),
            block(64, 96, 0, leaky()),
            block(96, 128, 1, leaky()),
            nn.Dropout2d(dropout[0]),
            block(128, 256, 1, leaky()),
            nn.Dropout2d(dropout[1]),
        )
        # The pooling does nothing at `size`. It allows the smaller images used early in pre-training.
        self.top = nn.Sequential(AveragePool(side), nn.Flatten(), nn.Linear(256 * side**2, dim), nn.BatchNorm1d(dim))
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        return self.top(self.blocks(images))


class Conv4x64(nn.Module):
    """The standard Conv-4 backbone (Vinyals et al. 2016): four blocks of 64 channels, with a flattened output."""

    @checked
    def __init__(self, size: int) -> None:
        super().__init__()
        _require(size, 16)
        self.dim = 64 * (size // 16) ** 2
        blocks = [block(inputs, 64, 1, nn.ReLU(inplace=True)) for inputs in (3, 64, 64, 64)]
        self.layers = nn.Sequential(*blocks, AveragePool(size // 16), nn.Flatten())
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images)

"""ResNet-12, the usual backbone of recent few-shot work (Oreshkin et al. 2018; widths of Lee et al. 2019)."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked

SLOPE = 0.1


def _normed_convolution(inputs: int, outputs: int, side: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, padding=side // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, SLOPE, "fan_out")
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class ResidualBlock(nn.Module):
    """Three 3×3 convolutions plus a 1×1 shortcut, followed by 2×2 max-pooling."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(
            _normed_convolution(inputs, outputs, 3),
            nn.LeakyReLU(SLOPE, inplace=True),
            _normed_convolution(outputs, outputs, 3),
            nn.LeakyReLU(SLOPE, inplace=True),
            _normed_convolution(outputs, outputs, 3),
        )
        self.shortcut = _normed_convolution(inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        return F.leaky_relu(F.max_pool2d(self.residual(x) + self.shortcut(x), 2), SLOPE)


class ResNet12(nn.Module):
    """The ResNet-12 backbone: (images, 3, size, size) → (images, `widths[-1]`).

    It has four residual blocks and global average pooling, with 12.4 million parameters at the default widths, and no
    DropBlock. Images must be at least 16 pixels wide.

    Args:
        widths: the numbers of channels in the four blocks.
    """

    @checked
    def __init__(self, widths: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] = (64, 160, 320, 640)) -> None:
        super().__init__()
        self.dim = widths[-1]
        self.blocks = nn.Sequential(*(ResidualBlock(*pair) for pair in pairwise((3, *widths))))
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        return self.blocks(images).mean(dim=(2, 3))

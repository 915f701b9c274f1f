"""The 28-layer wide residual network (Zagoruyko and Komodakis 2016)."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked


class PreActivationBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.activate = nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(inplace=True))
        self.residual = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
        )
        reshapes = inputs != outputs or stride != 1
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False) if reshapes else None

    def forward(self, x: Tensor) -> Tensor:
        activated = self.activate(x)
        return self.residual(activated) + (x if self.shortcut is None else self.shortcut(activated))


class Wrn28(nn.Module):
    """The WRN-28 backbone: (images, 3, size, size) → (images, 64 × width).

    It has three groups of four residual blocks, followed by global average pooling.

    Args:
        width: the widening factor.
    """

    @checked
    def __init__(self, width: PositiveInt = 10) -> None:
        super().__init__()
        self.dim = 64 * width
        layers: list[nn.Module] = [nn.Conv2d(3, 16, 3, padding=1, bias=False)]
        inputs = 16
        for outputs, stride in ((16 * width, 1), (32 * width, 2), (64 * width, 2)):
            layers.append(PreActivationBlock(inputs, outputs, stride))
            layers += [PreActivationBlock(outputs, outputs, 1) for _ in range(3)]
            inputs = outputs
        self.layers = nn.Sequential(*layers, nn.BatchNorm2d(self.dim), nn.ReLU(inplace=True))
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images).mean(dim=(2, 3))

"""Batch norm folded into a convolution of images, in training. Its large output is then only pooled."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

PIXELS_AT_ONCE = 2**15  # whose patches, or whose activations, stay in a CPU's cache


def _in_pieces(images: Tensor) -> tuple[Tensor, ...]:
    return images.split(max(1, PIXELS_AT_ONCE // images[0, 0].numel()))


def _patch_moments(images: Tensor, side: int) -> tuple[Tensor, Tensor, int]:
    """The mean and the covariance of all the square patches, in float64, and their number."""
    height, width = (length - side + 1 for length in images.shape[2:])
    sums, products = [], []
    for piece in _in_pieces(images):
        patches = piece.unfold(2, height, 1).unfold(3, width, 1).reshape(len(piece), -1, height * width)
        sums.append(patches.sum(dim=2))
        products.append(patches @ patches.mT)
    mean, square = (torch.cat(each).double().mean(dim=0) / (height * width) for each in (sums, products))
    return mean, square - mean.outer(mean), len(images) * height * width


def folded(images: Tensor, convolution: nn.Conv2d, norm: nn.BatchNorm2d, momentum: float) -> Tensor:
    """max_pool(norm(convolution(images))).

    A filter w is linear in a patch, so its output has mean wᵀμ and variance wᵀΣw. With few input channels, μ and Σ
    are far cheaper than passes over that output.
    """
    weight, padding = convolution.weight, int(convolution.padding[0])
    with torch.autocast("cpu", enabled=False):
        padded = F.pad(images.to(torch.promote_types(images.dtype, torch.float32)).contiguous(), [padding] * 4)
        mu, sigma, count = _patch_moments(padded, weight.shape[-1])
    w = weight.flatten(1).double()
    mean, var = w @ mu, ((w @ sigma) * w).sum(dim=1).clamp_min(0)
    for running, now in ((norm.running_mean, mean), (norm.running_var, var * count / (count - 1))):
        assert running is not None
        running.lerp_(now.detach().to(running.dtype), momentum)
    scale = norm.weight * (var + norm.eps).rsqrt()
    weight, bias = (weight * scale.view(-1, 1, 1, 1)).to(weight.dtype), (norm.bias - scale * mean).to(weight.dtype)
    pieces = _in_pieces(images.contiguous(memory_format=torch.channels_last))
    return torch.cat([F.max_pool2d(F.conv2d(piece, weight, bias, padding=padding), 2) for piece in pieces])

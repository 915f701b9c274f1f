"""Compute a 3×3 convolution, batch norm in training mode and 2×2 max-pooling as one matrix product.

The four outputs that a 2×2 pool compares all come from one window of 4×4 pixels. Each filter is placed in the four
corners of that window, so one row of the product holds all four outputs.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

CORNERS = ((0, 1, 0, 1), (1, 0, 0, 1), (0, 1, 1, 0), (1, 0, 1, 0))  # as padding, in the pool's order


def _windows(images: Tensor, padding: int) -> Tensor:
    """Cut the images into windows: (images, pooled height, pooled width, 4 × 4 × channels)."""
    channels, rows = images.shape[1], F.pad(images.permute(0, 2, 3, 1), (0, 0, *[padding] * 4)).flatten(2)
    return rows.unfold(1, 4, 2).unfold(2, 4 * channels, 2 * channels).flatten(3)


def _moments(windows: Tensor) -> tuple[Tensor, Tensor]:
    """Return E[x] and E[xxᵀ]. They are summed over images in float64, because a variance is their small difference."""
    x = windows.flatten(1, 2).to(torch.promote_types(windows.dtype, torch.float32))
    with torch.autocast("cpu", enabled=False):
        first, second = (each.double().mean(dim=0) / x.shape[1] for each in (x.sum(dim=1), x.mT @ x))
    return first, second


def folded(images: Tensor, convolution: nn.Conv2d, norm: nn.BatchNorm2d, momentum: float) -> Tensor:
    """max_pool(norm(convolution(images))), for images with even sides.

    A filter w is linear in a window x, so its output has mean wᵀE[x] and mean square wᵀE[xxᵀ]w. With few input
    channels, computing those moments is much cheaper than passing over the output.
    """
    weight, windows = convolution.weight, _windows(images, int(convolution.padding[0]))
    w = torch.stack([F.pad(weight, corner).permute(2, 3, 1, 0).flatten(0, 2) for corner in CORNERS]).double()
    (first, second), count = _moments(windows), len(CORNERS) * windows[..., 0].numel()
    mean = (first @ w).mean(dim=0)
    var = (((second @ w) * w).sum(dim=1).mean(dim=0) - mean**2).clamp_min(0)
    for running, now in ((norm.running_mean, mean), (norm.running_var, var * count / (count - 1))):
        assert running is not None
        running.lerp_(now.detach().to(running.dtype), momentum)

    scale = norm.weight * (var + norm.eps).rsqrt()
    candidates = windows @ (w * scale).transpose(0, 1).flatten(1).to(weight.dtype)
    best = F.max_pool2d(candidates.view(*windows.shape[:2], -1, len(weight)).permute(0, 3, 1, 2), (1, 4))
    return best.add_((norm.bias - scale * mean).to(best.dtype).view(-1, 1, 1))

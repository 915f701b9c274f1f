"""Image augmentation: crop, zoom, flip and colour jitter. Each image gets its own draw, in one batched operation."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from fsl.episodes.task import DARKEST
from fsl.errors import FslError

LUMA = (0.299, 0.587, 0.114)
STRETCH = 4 / 3  # the most that a zoom changes the aspect ratio
OVERHANG = 0.08  # how far a crop may extend past the edge, in half sides, so that even a full-size crop moves


def crop_and_flip(images: Tensor, padding: int, flip: bool) -> Tensor:
    """Shift (images, 3, size, size) by up to `padding` pixels, filling with black, and flip half of them."""
    count, channels, size, _ = images.shape
    padded, side = F.pad(images.permute(0, 2, 3, 1), (0, 0, *[padding] * 4)), size + 2 * padding
    rows, columns = torch.randint(2 * padding + 1, (2, count, 1), device=images.device) + torch.arange(
        size, device=images.device
    )
    if flip:
        columns = torch.where(torch.rand(count, 1, device=images.device) < 0.5, columns.flip(1), columns)
    pixels = (rows.unsqueeze(2) * side + columns.unsqueeze(1)).view(count, -1, 1).expand(-1, -1, channels)
    return padded.flatten(1, 2).gather(1, pixels).view(count, size, size, channels).permute(0, 3, 1, 2)


def jitter(images: Tensor, brightness: Tensor, contrast: Tensor, saturation: Tensor) -> Tensor:
    """Apply one factor of each kind per image, in that order, to values from 0 to 255."""
    x = images.contiguous().flatten(2)  # With the channels last, a CPU would work on three values at a time.
    luma = torch.tensor(LUMA).to(x.device, non_blocking=x.is_cuda).expand(len(x), 1, -1)
    with torch.autocast(x.device.type, enabled=False):
        x = (x * brightness.view(-1, 1, 1)).clamp_(0, 255)
        x = torch.lerp(luma @ x.mean(dim=2, keepdim=True), x, contrast.view(-1, 1, 1)).clamp_(0, 255)
        x = torch.lerp(luma @ x, x, saturation.view(-1, 1, 1)).clamp_(0, 255)
    return x.view(images.shape)


def augment(images: Tensor, padding: int, flip: bool, strength: float) -> Tensor:
    if padding or flip:
        images = crop_and_flip(images, padding, flip)
    if strength:
        factors = torch.empty(3, len(images), device=images.device).uniform_(1 - strength, 1 + strength)
        images = jitter(images, *factors)
    return images


def transformed(images: Tensor, transform: Callable[[Tensor], Tensor]) -> Tensor:
    """Transform each image separately, because torchvision draws one set of parameters for a whole batch."""
    outputs = [transform(image) for image in images]
    if not all(isinstance(each, Tensor) and each.ndim == 3 and each.shape == outputs[0].shape for each in outputs):
        raise FslError("transform must give tensors of one shape, (3, size, size). End it with a crop or a resize.")
    images = torch.stack(outputs).as_subclass(Tensor).expand(-1, 3, -1, -1)
    if not images.is_floating_point():
        return images
    low, high = map(float, images.aminmax())
    if high < DARKEST and (low < -0.5 or high > 1.5):
        raise FslError(
            f"transform gives values from {low:.3g} to {high:.3g}. Leave Normalize out: the encoder does that."
        )
    return 255 * images if high < DARKEST else images


def shrink(images: Tensor, size: int) -> Tensor:
    return F.interpolate(images.float(), size=size, mode="bilinear", antialias=True)


def zoom(images: Tensor, least: float, size: int) -> Tensor:
    """Take a random crop with at least `least` of each image's area, resized to `size`. Edges are reflected."""
    area, stretch, *place = torch.rand(4, len(images), device=images.device)
    stretch = STRETCH ** (stretch - 0.5)
    sides = ((least + (1 - least) * area).sqrt() * torch.stack([stretch, 1 / stretch])).clamp_max(1).T
    centres = (1 - sides + OVERHANG) * (2 * torch.stack(place, dim=1) - 1)
    windows = torch.cat([sides.diag_embed(), centres.unsqueeze(2)], dim=2)
    with torch.autocast(images.device.type, enabled=False):
        grid = F.affine_grid(windows, [len(images), 3, size, size], align_corners=False)
        return F.grid_sample(images.float(), grid, padding_mode="reflection", align_corners=False)

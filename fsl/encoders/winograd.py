"""A 3×3 convolution with about a fifth of the multiplications, by Winograd's method (Lavin and Gray 2016).

Convolving is multiplying polynomials, and a product is known from its values at enough points. So a tile of m outputs
costs m + 2 multiplications along each side, and not 3m. PyTorch uses the method on GPUs, but not to train on a CPU.
"""

import math

import torch
from torch import Tensor

LARGEST_TILE = 10  # Rounding grows with the tile. At this size it is near that of TF32, cuDNN's default.


def pays(images: Tensor) -> bool:
    """Whether to use `winograd`: only where it was measured to be faster, which is in fp32 on a CPU with AVX2 alone."""
    count, channels, height, width = images.shape
    in_fp32 = images.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    suits = count >= 32 and channels >= 32 and height == width and 3 <= width <= 48
    return in_fp32 and suits and torch.backends.cpu.get_cpu_capability() == "AVX2"


def _values(points: int, terms: int) -> Tensor:
    """The matrix that evaluates a polynomial at the tangents of evenly spaced angles. They keep the rounding small."""
    angles = torch.arange(points, dtype=torch.float64).unsqueeze(1) * math.pi / points
    powers = torch.arange(terms)
    return angles.sin() ** powers * angles.cos() ** powers.flip(0)


def _transforms(side: int, padding: int) -> tuple[Tensor, Tensor, Tensor]:
    """The matrices that transform one side of an image, of a filter, and of their product. Rows are (point, tile)."""
    outputs = side + 2 * padding - 2
    tiles = math.ceil(outputs / LARGEST_TILE)
    tile = math.ceil(outputs / tiles)
    points = tile + 2
    image = torch.zeros(points, tiles, tiles * tile + 2, dtype=torch.float64)
    product = torch.zeros(points, tiles, tiles * tile, dtype=torch.float64)
    for i in range(tiles):
        image[:, i, i * tile : i * tile + points] = _values(points, points).inverse().T
        product[:, i, i * tile : (i + 1) * tile] = _values(points, tile)
    return image[..., padding : padding + side].flatten(0, 1), _values(points, 3), product[..., :outputs].flatten(0, 1)


def _on_both_sides(matrix: Tensor, x: Tensor) -> Tensor:
    """Apply a matrix to the first two axes of x, and flatten the others."""
    rows = (matrix @ x.flatten(1)).view(len(matrix), len(x), -1)
    return matrix.expand(len(rows), -1, -1).bmm(rows)


def winograd(images: Tensor, weight: Tensor, padding: int) -> Tensor:
    """F.conv2d(images, weight, padding=padding), for square images and 3×3 filters. The result is channels-last."""
    count, channels, side, _ = images.shape
    image, kernel, product = (matrix.to(images.dtype) for matrix in _transforms(side, padding))
    points, tiles = len(kernel), len(image) // len(kernel)
    filters = _on_both_sides(kernel, weight.permute(2, 3, 1, 0))
    filters = filters.unsqueeze(1).expand(-1, tiles, -1, -1).reshape(points * tiles * points, channels, -1)
    patches = _on_both_sides(image, images.permute(2, 3, 0, 1)).view(len(filters), -1, channels)
    y = _on_both_sides(product.T, (patches @ filters).view(len(image), len(image), -1))
    return y.unflatten(2, (count, -1)).permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)

"""The contrastive loss of GRACE (Zhu et al. 2020), computed on half of its symmetric similarity matrix."""

import math
from itertools import combinations_with_replacement
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

CPU_TILE, GPU_TILE = 512, 4096  # the side of a square tile of similarities; a CPU's tile stays in its cache
MOST_STORED = 2**26  # similarities kept between the two passes; any further ones are computed twice
LOWEST_TEMPERATURE = 1 / 64  # Below this, exp(cosine / temperature) could overflow in float32.


class _LogPartition(torch.autograd.Function):
    """Σᵢ log rᵢ, where rᵢ = Σⱼ Eᵢⱼ over j ≠ i, and Eᵢⱼ = exp(zᵢ · zⱼ). Its gradient in zᵢ is Σⱼ Eᵢⱼ (1/rᵢ + 1/rⱼ) zⱼ.

    E is symmetric, so only the tiles on and above its diagonal are computed. The first pass sums them into r, and the
    second gives the gradient.
    """

    @staticmethod
    def forward(ctx: Any, z: Tensor) -> Tensor:
        side = min(len(z), CPU_TILE if z.is_cpu else GPU_TILE)
        blocks = [slice(start, start + side) for start in range(0, len(z), side)]
        pairs = list(combinations_with_replacement(blocks, 2))
        store = z.new_empty(min(len(pairs), MOST_STORED // side**2) + 1, side * side)
        scaled = z * math.log2(math.e)  # exp2 is quicker than exp.

        def computed(number: int, rows: slice, columns: slice) -> Tensor:
            a, b = scaled[rows], z[columns]
            memory = store[min(number, len(store) - 1), : len(a) * len(b)]
            tile = torch.mm(a, b.T, out=memory.view(len(a), len(b))).exp2_()
            return tile.fill_diagonal_(0) if rows == columns else tile

        sums, tiles = z.new_zeros(len(z)), []
        for number, (rows, columns) in enumerate(pairs):
            tiles.append(tile := computed(number, rows, columns))
            sums[rows] += tile.sum(dim=1)
            if rows != columns:
                sums[columns] += tile.sum(dim=0)

        inverse, ctx.gradient = sums.reciprocal(), torch.zeros_like(z)
        for number, (rows, columns) in enumerate(pairs):
            tile = tiles[number] if number < len(store) - 1 else computed(number, rows, columns)
            tile *= inverse[rows, None] + inverse[columns]
            ctx.gradient[rows].addmm_(tile, z[columns])
            if rows != columns:
                ctx.gradient[columns].addmm_(tile.T, z[rows])
        return sums.log().sum()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return gradient * ctx.gradient


def grace_loss(u: Tensor, v: Tensor, temperature: float) -> Tensor:
    """Each node must pick its own other view among all the nodes of both views. Rows have unit length."""
    with torch.autocast(u.device.type, enabled=False):
        u, v = u.float(), v.float()
        z = torch.cat([u, v]).mul_(temperature**-0.5)
        if temperature < LOWEST_TEMPERATURE:
            other_view = torch.arange(len(z), device=z.device).roll(len(u))
            return F.cross_entropy((z @ z.T).fill_diagonal_(-torch.inf), other_view)
        return (_LogPartition.apply(z) - 2 / temperature * u.flatten().dot(v.flatten())) / len(z)

"""Conv-4's block. In training on a CPU it pools before it normalises, which leaves a quarter of the data to map."""

from typing import Any, TypeGuard

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsl.encoders.folded import folded


def _pixels(x: Tensor) -> Tensor:
    """(images, channels, height, width) → (images, pixels, channels): a view, in the channels-last layout."""
    return x.permute(0, 2, 3, 1).flatten(1, 2)


def _put(x: Tensor, places: Tensor, values: Tensor) -> None:
    """Half precision moves as integers, since PyTorch would scatter in an fp32 copy of all of x."""
    bits = torch.int16 if x.element_size() == 2 else x.dtype
    _pixels(x).view(bits).scatter_(1, _pixels(places), _pixels(values).view(bits))


class _NormAndPool(torch.autograd.Function):
    """max_pool(batch_norm(y)), given the batch's statistics.

    Batch norm keeps the order within a channel, or reverses it where its scale is negative. So each window's
    winner can be found in y, and only the winners need the map.
    """

    @staticmethod
    def forward(ctx: Any, y: Tensor, scale: Tensor, shift: Tensor, mean: Tensor, var: Tensor, eps: float) -> Tensor:
        winners, places = F.max_pool2d(y, 2, return_indices=True)
        if (reversed_ := scale < 0).any():
            negated, places[:, reversed_] = F.max_pool2d(-y[:, reversed_], 2, return_indices=True)
            winners[:, reversed_] = -negated
        ctx.save_for_backward(y, scale, shift, mean, var, winners, places)
        ctx.eps = eps
        return F.batch_norm(winners, mean, var, scale, shift, eps=eps)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        y, scale, shift, mean, var, winners, places = ctx.saved_tensors
        if torch.is_grad_enabled():  # Second derivatives, as MAML takes, come from the plain form.
            y, scale, shift = (x if x.requires_grad else x.detach().requires_grad_() for x in (y, scale, shift))
            plain = F.max_pool2d(F.batch_norm(y, None, None, scale, shift, training=True, eps=ctx.eps), 2)
            return *torch.autograd.grad(plain, (y, scale, shift), grad, create_graph=True), None, None, None
        grad = grad.contiguous(memory_format=torch.channels_last)
        by_winners, by_scale, by_shift = torch.ops.aten.native_batch_norm_backward(
            grad, winners, scale, mean, var, None, None, False, ctx.eps, [True] * 3
        )
        # Through the statistics, every pixel gets −γ/(nσ) · (ŷ ∂γ + ∂β), which has batch norm's own form.
        slope = -scale * (var + ctx.eps).rsqrt() * y.shape[1] / y.numel()
        form = (mean, var, slope * by_scale, slope * by_shift)
        by_y = F.batch_norm(y, *form, eps=ctx.eps)
        _put(by_y, places, by_winners.add_(F.batch_norm(winners, *form, eps=ctx.eps)))
        return by_y, by_scale, by_shift, None, None, None


def _folds(layer: nn.Module) -> TypeGuard[nn.Conv2d]:
    """Whether it is as `block` makes it, and gives more values for a patch than the patch has."""
    if type(layer) is not nn.Conv2d or layer.bias is not None or layer.padding not in ((0, 0), (1, 1)):
        return False
    form = (layer.kernel_size, layer.stride, layer.dilation, layer.groups, layer.padding_mode)
    return form == ((3, 3), (1, 1), (1, 1), 1, "zeros") and layer.weight[0].numel() < layer.out_channels


class Block(nn.Sequential):
    """A convolution, batch norm, 2×2 max-pooling and an activation, with the values and gradients of those layers."""

    def forward(self, x: Tensor) -> Tensor:
        if len(self) != 4 or not self.fuses(x):
            return super().forward(x)
        convolution, norm, _, activation = self
        assert isinstance(norm, nn.BatchNorm2d) and norm.num_batches_tracked is not None
        norm.num_batches_tracked.add_(1)
        momentum = 1 / int(norm.num_batches_tracked) if norm.momentum is None else norm.momentum
        if _folds(convolution) and x.shape[-2] % 2 == x.shape[-1] % 2 == 0:
            return activation(folded(x, convolution, norm, momentum))
        y = convolution(x).contiguous(memory_format=torch.channels_last)
        mean, var = torch.batch_norm_update_stats(y.detach(), norm.running_mean, norm.running_var, momentum)
        return activation(_NormAndPool.apply(y, norm.weight, norm.bias, mean, var, norm.eps))

    def fuses(self, x: Tensor) -> bool:
        """Not on a GPU, where it is unmeasured, nor with a norm that has been frozen, synchronised or replaced."""
        norm = self[1]
        return x.is_cpu and type(norm) is nn.BatchNorm2d and norm.training and norm.track_running_stats


def block(inputs: int, outputs: int, padding: int, activation: nn.Module) -> Block:
    """Max-pooling commutes with the activation, and going first leaves it a quarter of the work."""
    convolution = nn.Conv2d(inputs, outputs, 3, padding=padding, bias=False)
    return Block(convolution, nn.BatchNorm2d(outputs), nn.MaxPool2d(2), activation)

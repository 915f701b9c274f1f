"""Conv-4's block. When training on a CPU it pools before batch norm, which then has a quarter as much data."""

from typing import Any, TypeGuard

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsl.encoders.folded import folded
from fsl.encoders.winograd import pays, winograd


def _pixels(x: Tensor) -> Tensor:
    """(images, channels, height, width) → (images, pixels, channels): a view, in the channels-last layout."""
    return x.permute(0, 2, 3, 1).flatten(1, 2)


def _put(x: Tensor, indices: Tensor, values: Tensor) -> None:
    """Scatter values into x. Half precision is copied as integers, or PyTorch would first convert all of x to fp32."""
    bits = torch.int16 if x.element_size() == 2 else x.dtype
    _pixels(x).view(bits).scatter_(1, _pixels(indices), _pixels(values).view(bits))


class _NormAndPool(torch.autograd.Function):
    """max_pool(batch_norm(y)), given the batch's statistics.

    Batch norm preserves the order of a channel's values, or reverses it if its scale is negative. So each window's
    maximum can be located in y, and only those values need to be normalised.
    """

    @staticmethod
    def forward(ctx: Any, y: Tensor, scale: Tensor, shift: Tensor, mean: Tensor, var: Tensor, eps: float) -> Tensor:
        maxima, indices = F.max_pool2d(y, 2, return_indices=True)
        if (reversed_ := scale < 0).any():
            negated, indices[:, reversed_] = F.max_pool2d(-y[:, reversed_], 2, return_indices=True)
            maxima[:, reversed_] = -negated
        ctx.save_for_backward(y, scale, shift, mean, var, maxima, indices)
        ctx.eps = eps
        return F.batch_norm(maxima, mean, var, scale, shift, eps=eps)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        y, scale, shift, mean, var, maxima, indices = ctx.saved_tensors
        if torch.is_grad_enabled():  # Second derivatives, which MAML needs, use the unfused layers.
            y, scale, shift = (x if x.requires_grad else x.detach().requires_grad_() for x in (y, scale, shift))
            plain = F.max_pool2d(F.batch_norm(y, None, None, scale, shift, training=True, eps=ctx.eps), 2)
            return *torch.autograd.grad(plain, (y, scale, shift), grad, create_graph=True), None, None, None
        grad = grad.contiguous(memory_format=torch.channels_last)
        by_maxima, by_scale, by_shift = torch.ops.aten.native_batch_norm_backward(
            grad, maxima, scale, mean, var, None, None, False, ctx.eps, [True] * 3
        )
        # Through the statistics, every pixel gets the gradient −γ/(nσ) · (ŷ ∂γ + ∂β). That has the form of a batch
        # norm.
        slope = -scale * (var + ctx.eps).rsqrt() * y.shape[1] / y.numel()
        form = (mean, var, slope * by_scale, slope * by_shift)
        by_y = F.batch_norm(y, *form, eps=ctx.eps)
        _put(by_y, indices, by_maxima.add_(F.batch_norm(maxima, *form, eps=ctx.eps)))
        return by_y, by_scale, by_shift, None, None, None


def _is_plain(layer: nn.Module) -> TypeGuard[nn.Conv2d]:
    """Whether the layer is a convolution as `block` makes it. One with hooks, such as a pruned one, must be called."""
    if type(layer) is not nn.Conv2d or layer.bias is not None or layer.padding not in ((0, 0), (1, 1)):
        return False
    if layer._forward_pre_hooks or layer._forward_hooks or layer._backward_hooks:
        return False
    form = (layer.kernel_size, layer.stride, layer.dilation, layer.groups, layer.padding_mode)
    return form == ((3, 3), (1, 1), (1, 1), 1, "zeros")


def _folds(layer: nn.Conv2d, x: Tensor) -> bool:
    """Whether `folded` applies: the layer has more outputs than a patch has values, and the images have even sides."""
    return layer.weight[0].numel() < layer.out_channels and x.shape[-2] % 2 == x.shape[-1] % 2 == 0


class Block(nn.Sequential):
    """Convolution, batch norm, 2×2 max-pooling and activation. The fused path gives the same values and gradients."""

    def forward(self, x: Tensor) -> Tensor:
        if len(self) != 4 or not self.fuses(x):
            return super().forward(x)
        convolution, norm, _, activation = self
        assert isinstance(norm, nn.BatchNorm2d) and norm.num_batches_tracked is not None
        norm.num_batches_tracked.add_(1)
        momentum = 1 / int(norm.num_batches_tracked) if norm.momentum is None else norm.momentum
        if _is_plain(convolution) and _folds(convolution, x):
            return activation(folded(x, convolution, norm, momentum))
        if _is_plain(convolution) and pays(x):
            y = winograd(x, convolution.weight, int(convolution.padding[0]))
        else:
            y = convolution(x).contiguous(memory_format=torch.channels_last)
        mean, var = torch.batch_norm_update_stats(y.detach(), norm.running_mean, norm.running_var, momentum)
        return activation(_NormAndPool.apply(y, norm.weight, norm.bias, mean, var, norm.eps))

    def fuses(self, x: Tensor) -> bool:
        """Whether to use the fused path: only on a CPU, where it was measured, with a plain batch norm in training."""
        norm = self[1]
        return x.is_cpu and type(norm) is nn.BatchNorm2d and norm.training and norm.track_running_stats


def block(inputs: int, outputs: int, padding: int, activation: nn.Module) -> Block:
    """Build a block. Max-pooling commutes with the activation, so it goes first and leaves a quarter of the work."""
    convolution = nn.Conv2d(inputs, outputs, 3, padding=padding, bias=False)
    return Block(convolution, nn.BatchNorm2d(outputs), nn.MaxPool2d(2), activation)

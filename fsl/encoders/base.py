"""What a head expects of an encoder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from fsl.errors import FslError


class Encoder(nn.Module):
    """The base class of encoders, which map a data module's items to vectors: (items, ...) → (items, dim).

    Node ids arrive on the CPU, whatever the encoder's device. A head wraps any module that is not an `Encoder` in an
    `ImageEncoder`.
    """

    dim: int
    frozen: bool = False  # whether it has no weights to train
    on_demand: bool = False  # whether its vectors are too wide to cache, and so are computed for each task


@contextmanager
def in_eval_mode(module: nn.Module) -> Iterator[None]:
    """Put a module in eval mode, and afterwards restore each layer's own mode."""
    modes = [(layer, layer.training) for layer in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for layer, training in modes:
            layer.training = training


def output_width(module: nn.Module, *inputs: Any, **options: Any) -> int:
    """Return the width of a module's output, by running it once in eval mode."""
    with in_eval_mode(module), torch.no_grad():
        output = module(*inputs, **options)
    if not isinstance(output, Tensor) or output.ndim != 2 or len(output) != len(inputs[0]):
        gives = f"the shape {tuple(output.shape)}" if isinstance(output, Tensor) else f"a {type(output).__name__}"
        raise FslError(
            f"{type(module).__name__} gives {gives} for {len(inputs[0])} items. "
            "An encoder must give one vector for each: end it with pooling or nn.Flatten."
        )
    return output.shape[1]

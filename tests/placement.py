"""CUDA's rules of placement, on a CPU. Tensors on the pretend device hold real values, and claim to be on `meta`.

It shows where a tensor is left behind, and says nothing of CUDA's kernels.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._mode_utils import no_dispatch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = torch.device("meta")
aten = torch.ops.aten
INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)  # They take indices from the CPU.
COPYING = (aten.copy_, aten._to_copy)


class Misplaced(RuntimeError):
    pass


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = torch.Tensor._make_wrapper_subclass(cls, values.shape, dtype=values.dtype, device=DEVICE, **layout)
        tensor.held = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _run(operator, args, kwargs or {})


def _check(operator, args, kwargs):
    left = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor) and not isinstance(x, OnDevice)]
    if kwargs.get("generator") is not None:
        raise Misplaced(f"{operator} got a generator of the CPU's")
    if operator.overloadpacket in INDEXING:
        left = [x for x in (args[0], *args[2:3]) if isinstance(x, torch.Tensor) and not isinstance(x, OnDevice)]
    if operator.overloadpacket not in COPYING and any(x.ndim for x in left):
        raise Misplaced(f"{operator} mixes the CPU's tensors with the device's")


def _run(operator, args, kwargs):
    target = kwargs.get("device") and torch.device(kwargs["device"])
    if target != DEVICE and not any(isinstance(x, OnDevice) for x in tree_leaves((args, kwargs))):
        return operator(*args, **kwargs)
    if target is None or kwargs.get("generator") is not None:
        _check(operator, args, kwargs)
    plain_args, plain_kwargs = tree_map_only(OnDevice, lambda x: x.held, (args, kwargs))
    result = operator(*plain_args, **plain_kwargs | ({"device": torch.device("cpu")} if target else {}))
    if target and target != DEVICE:
        return result
    if (out := kwargs.get("out")) is not None:
        return out if out.shape == out.held.shape else OnDevice(out.held)
    if (returned := operator._schema.returns) and returned[0].alias_info and returned[0].alias_info.is_write:
        if torch.Tag.inplace_view in operator.tags:  # The wrapper's own shape must follow.
            with no_dispatch():
                operator(*args, **kwargs)
        return args[0]
    return tree_map_only(torch.Tensor, OnDevice, result)


class _Operators(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return _run(operator, args, kwargs or {})


class _Constructors(TorchFunctionMode):
    """These two fill their tensor before any operator is dispatched."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            return function(*args, **kwargs | {"device": "cpu"}).to(DEVICE)
        return function(*args, **kwargs)


@contextmanager
def on_device(module):
    """Move the module to the pretend device permanently, and enforce the rules inside the block."""
    for layer in module.modules():
        for name, weight in layer.named_parameters(recurse=False):
            setattr(layer, name, torch.nn.Parameter(OnDevice(weight.detach()), weight.requires_grad))
        for name, buffer in layer.named_buffers(recurse=False):
            setattr(layer, name, OnDevice(buffer))
    with _Constructors(), _Operators():
        yield DEVICE

"""Weight initialisations that the baselines' original code uses instead of PyTorch's default."""

from torch import nn

from fsl.encoders.sgc import Sgc


def _layers(modules: tuple[nn.Module, ...]) -> list[nn.Linear | Sgc]:
    return [layer for module in modules for layer in module.modules() if isinstance(layer, nn.Linear | Sgc)]


def fan_out(*modules: nn.Module) -> None:
    """Draw every affine layer's weights and bias uniformly from ±1/√(output width)."""
    for layer in _layers(modules):
        bound = len(layer.bias) ** -0.5
        nn.init.uniform_(layer.weight, -bound, bound)
        nn.init.uniform_(layer.bias, -bound, bound)


def kaiming(*modules: nn.Module) -> None:
    """Draw every affine layer's weights from a normal with standard deviation √(2 / input width), and zero its bias."""
    for layer in _layers(modules):
        nn.init.normal_(layer.weight, std=(2 * len(layer.bias) / layer.weight.numel()) ** 0.5)
        nn.init.zeros_(layer.bias)

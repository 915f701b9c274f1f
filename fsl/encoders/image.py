"""Wrap any module as an encoder, which is either trained with its head or frozen."""

import copy
import hashlib
from collections.abc import Sequence
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsl.arguments import recorded
from fsl.data.images.augment import shrink
from fsl.encoders.base import Encoder
from fsl.encoders.vectors import Vectors

# ImageNet's channel statistics, for a backbone that has none of its own.
STATISTICS = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


def _layout(backbone: nn.Module) -> torch.memory_format:
    """Return the memory format of the kernels. Some modules, such as those that call `view`, fail on channels-last."""
    kernels = (weight for weight in backbone.parameters() if not nn.parameter.is_lazy(weight) and weight.ndim == 4)
    return torch.contiguous_format if all(kernel.is_contiguous() for kernel in kernels) else torch.channels_last


class ImageEncoder(Encoder):
    """Wraps a backbone, and normalises its input images: (items, 3, size, size), with values from 0 to 255.

    Items that are not images are passed on unchanged.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, backbone: nn.Module, dim: int | None = None) -> None:
        super().__init__()
        if not isinstance(dim := dim or getattr(backbone, "dim", None), int):
            raise TypeError(f"The encoder, a {type(backbone).__name__}, needs a `dim`: the width of its vectors.")
        self.backbone, self.dim = backbone, dim
        self.channels_last = _layout(backbone) == torch.channels_last
        usual = STATISTICS | getattr(backbone, "pretrained_cfg", {})  # where timm's models keep their statistics
        for name in STATISTICS:
            values = torch.as_tensor(getattr(backbone, name, usual[name]), dtype=torch.float32)
            self.register_buffer(name, 255 * values.reshape(-1, 1, 1), persistent=False)

    def features(self, items: Tensor) -> Tensor:
        if items.ndim != 4:
            return self.backbone(items if isinstance(self.backbone, Encoder) else items.to(self.mean.device))
        layout = torch.channels_last if self.channels_last else torch.contiguous_format
        return self.backbone(((items - self.mean) / self.std).contiguous(memory_format=layout))

    def forward(self, items: Tensor) -> Tensor:
        return self.features(items)


class FrozenEncoder(ImageEncoder):
    """A frozen copy of a backbone. An image backbone also accepts its own cached features in place of images.

    Under a Trainer, each image is embedded once and without augmentation, unless the data module has a `transform`.

    Args:
        normalise: subtract the mean feature of the training classes, and scale each vector to length √dim. The features
            then have unit variance, as they would after batch norm. The mean is computed when a Trainer starts, and is
            fixed once a head has been trained or loaded. A `Pretrained` model is not centred, because its features suit
            any images.
        mirror: average the features of each image and its mirror image.
        sizes: also average in the features of copies resized to these sizes, in pixels.
    """

    frozen = True
    centre: Tensor

    @recorded
    def __init__(
        self,
        backbone: nn.Module,
        dim: int | None = None,
        normalise: bool = True,
        mirror: bool = False,
        sizes: Sequence[int] = (),
    ) -> None:
        if isinstance(backbone, ImageEncoder):
            dim = dim or backbone.dim
            backbone = backbone.backbone
        super().__init__(copy.deepcopy(backbone).requires_grad_(False).eval(), dim)
        self.normalise, self.mirror, self.sizes = normalise, mirror, list(sizes)
        self.register_buffer("centre", torch.zeros(self.dim))
        self.keeps_centre = not getattr(backbone, "needs_centring", True)
        self.takes_images = any(isinstance(layer, nn.Conv2d) for layer in backbone.modules())
        self.cache_key: str | None = None  # If set to a hash of the backbone's code, features are cached on disk.
        self.register_load_state_dict_post_hook(_keep_centre)

    def train(self, mode: bool = True) -> Self:
        self.training = mode  # The backbone stays in eval mode.
        return self

    def features(self, items: Tensor) -> Tensor:
        self.backbone.eval()  # in case other code has changed its layers' mode
        if items.ndim != 4:
            return items if items.ndim == 2 and self.takes_images else super().features(items)
        views = [items, *(shrink(items, size) for size in self.sizes)]
        views += [view.flip(-1) for view in views if self.mirror]
        return torch.stack(list(map(super().features, views))).mean(dim=0)

    def fingerprint(self) -> str:
        """Return a hash of everything that its features depend on."""
        sha256 = hashlib.sha256(repr((self.cache_key, self.mirror, self.sizes)).encode())
        for tensor in self.backbone.state_dict().values():
            sha256.update(tensor.cpu().numpy().tobytes())
        return sha256.hexdigest()

    def forward(self, items: Tensor) -> Tensor:
        features = self.features(items)
        return F.normalize(features - self.centre, dim=-1) * self.dim**0.5 if self.normalise else features


def _keep_centre(encoder: FrozenEncoder, _: Any) -> None:
    encoder.keeps_centre = True


def as_encoder(module: nn.Module) -> Encoder:
    if not isinstance(module, nn.Module):
        raise TypeError(
            f"The encoder must be an nn.Module or a GraphDataModule's .graph, not a {type(module).__name__}."
        )
    if isinstance(module, Encoder):
        return module
    return FrozenEncoder(module) if isinstance(module, Vectors) else ImageEncoder(module)

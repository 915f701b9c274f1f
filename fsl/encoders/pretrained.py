"""A pretrained backbone from the Hugging Face Hub or a local folder."""

import inspect
from typing import Any

import torch
from torch import Tensor, nn

from fsl.encoders.base import output_width
from fsl.encoders.hub import hush_transformers, loading_options, source_of
from fsl.errors import FslError, first_line, term

# These models' default output covers only part of the image: a random quarter for ViT-MAE, the first patch for I-JEPA.
PARTIAL = ("vit_mae", "ijepa")


class Pretrained(nn.Module):
    """A pretrained backbone: any image model that `transformers.AutoModel` loads from safetensors, including timm's.

    Its features are the model's pooled output, or else its class token, or else the mean over the image. CLIP and
    SigLIP give their image embedding. Code in the model's repository is never run.

    Args:
        size: the width and height of the input images, in pixels.
        model: its name on the Hugging Face Hub, or its folder.
        revision: its branch, tag or commit on the hub, as in `model=name@revision`. By default it is the latest.
    """

    needs_centring = False  # Its features suit any images.
    whole_image: Tensor | None

    def __init__(self, size: int, model: str, revision: str | None = None) -> None:
        super().__init__()
        import transformers

        hush_transformers()
        source, revision = source_of(model, revision)
        try:
            where = loading_options(source, revision)
            config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False, **where)
            # timm exports this argument, and `transformers` would pass it a second time.
            (getattr(config, "model_args", None) or {}).pop("num_classes", None)
            loaded = transformers.AutoModel.from_pretrained(
                source, config=config, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, **where
            )
            self.kind = loaded.config.model_type
            self.model = loaded.vision_model if self.kind in ("clip", "siglip") else loaded
            self.projection = loaded.visual_projection if self.kind == "clip" else nn.Identity()
            # A marker in the state_dict. Weights that lack it were trained on partial features: see `read_part`.
            self.register_buffer("whole_image", torch.zeros(0) if self.kind in PARTIAL else None)
            # timm keeps the pixel statistics in the model's config. Other models keep them in the image processor's.
            pixels = getattr(self.model.config, "pretrained_cfg", None)
            pixels = pixels or transformers.ImageProcessingMixin.get_image_processor_dict(source, **where)[0]
            self.mean, self.std = (pixels.get(key) or pixels[f"image_{key}"] for key in ("mean", "std"))
            if self.kind in ("vit", "deit"):
                self.model.pooler = None  # Their files have no weights for it, so it would be random.
            self.mask_ratio = getattr(loaded.config, "mask_ratio", None)
            if self.kind == "vit_mae":
                loaded.config.mask_ratio = 0.0
            if self.kind == "timm_wrapper":
                _fit_to_size(loaded.timm_model, size)
            stretches = "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters
            self.options: dict[str, Any] = {"interpolate_pos_encoding": True} if stretches else {}
            self.dim = output_width(self, torch.zeros(1, 3, size, size))
        except Exception as error:
            raise FslError(
                f"Cannot use {term('model')}={model} at {term('size')}={size} ({first_line(error)}). "
                "Name an image model on huggingface.co, or a folder that holds one in safetensors."
            ) from error
        self.to(memory_format=torch.channels_last).train()  # `transformers` loads in eval mode, unlike a new module.

    def read_part(self) -> None:
        """Use the partial features on which checkpoints up to format 2, and labellers of format 1, were fitted."""
        self.whole_image = None
        if self.kind == "vit_mae":
            self.model.config.mask_ratio = self.mask_ratio

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        if f"{prefix}whole_image" not in state_dict:
            self.read_part()
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)

    def forward(self, images: Tensor) -> Tensor:
        whole, options = self.whole_image is not None, dict(self.options)
        if whole and self.kind == "vit_mae":  # It sorts the patches by this noise, which is random by default.
            side = self.model.config.patch_size
            patches = (images.shape[2] // side) * (images.shape[3] // side)
            options["noise"] = torch.arange(patches, device=images.device).expand(len(images), -1)
        output = self.model(pixel_values=images, **options)
        if (pooled := getattr(output, "pooler_output", None)) is not None:
            return self.projection(pooled.flatten(1))
        hidden = output.last_hidden_state
        if hidden.ndim == 4:  # a feature map, as SegFormer's
            return hidden.mean(dim=(2, 3))
        return hidden.mean(dim=1) if self.kind == "segformer" or (whole and self.kind == "ijepa") else hidden[:, 0]


def _fit_to_size(model: Any, size: int) -> None:
    """Adapt a timm model to `size`: resample its position embeddings if its size is fixed, or else pad the input."""
    patches: Any = getattr(model, "patch_embed", None)
    if getattr(patches, "img_size", None) in (None, (size, size)) or not hasattr(patches, "strict_img_size"):
        return
    if not patches.strict_img_size:
        patches.dynamic_img_pad = True
    elif hasattr(model, "set_input_size"):
        model.set_input_size(img_size=(size, size))

"""A model that embeds images and texts in the same space, such as SigLIP or CLIP."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from fsl.encoders.hub import hush_transformers, loading_options, source_of
from fsl.errors import FslError, first_line, term


class ImageText(nn.Module):
    """Loads safetensors weights from the Hugging Face Hub or a local folder. It never runs the repository's code."""

    mean: Tensor
    std: Tensor

    def __init__(self, model: str, revision: str | None = None) -> None:
        super().__init__()
        import transformers

        hush_transformers()
        source, revision = source_of(model, revision)
        try:
            where = loading_options(source, revision)
            self.model = transformers.AutoModel.from_pretrained(
                source, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, **where
            ).eval()
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(source, **where)
            pixels = transformers.ImageProcessingMixin.get_image_processor_dict(source, **where)[0]
            for name in ("mean", "std"):
                self.register_buffer(name, 255 * torch.tensor(pixels[f"image_{name}"])[:, None, None])
            self.size = self.model.config.vision_config.image_size
            self.limit = self.model.config.text_config.max_position_embeddings
        except Exception as error:
            raise FslError(
                f"Cannot use {term('image_text_model')}={model} ({first_line(error)}). "
                "Name a model like SigLIP or CLIP on huggingface.co, or a folder that holds one in safetensors."
            ) from error

    def forward(self, images: Tensor) -> Tensor:
        """Embed images of shape (images, 3, side, side), with values from 0 to 255."""
        images = nn.functional.interpolate(images.float(), self.size, mode="bicubic", antialias=True)
        return self.model.get_image_features(pixel_values=(images - self.mean) / self.std).pooler_output

    @torch.no_grad()
    def texts(self, texts: Sequence[str]) -> np.ndarray:
        # SigLIP was trained on texts padded to its full length, and pools the last position.
        tokens = self.tokenizer(list(texts), padding="max_length", max_length=self.limit, truncation=True)
        ids = torch.tensor(tokens["input_ids"], device=self.mean.device)
        return self.model.get_text_features(input_ids=ids).pooler_output.cpu().numpy()

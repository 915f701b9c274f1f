"""One picture, in whatever form it comes, to square RGB pixels."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from fsl.errors import FslError, reading

Picture = Path | bytes | np.ndarray

MAX_PIXELS = 300_000_000
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit is below what some phones take.


def decode(picture: Picture, size: int, name: str) -> np.ndarray:
    """(size, size, 3) uint8: turned upright, scaled by its shorter side and cropped about its centre."""
    with reading(name, "an image"):
        if isinstance(picture, np.ndarray):
            return _square(Image.fromarray(picture), size)
        with Image.open(io.BytesIO(picture) if isinstance(picture, bytes) else picture) as image:
            if image.width * image.height > MAX_PIXELS:
                raise FslError(f"{name} is over the limit of {MAX_PIXELS:,} pixels. Scale it down.")
            image.draft(None, (2 * size, 2 * size))  # A large JPEG decodes far faster at a reduced scale.
            return _square(ImageOps.exif_transpose(image), size)


def _square(image: Image.Image, size: int) -> np.ndarray:
    if image.mode.startswith("I") or image.mode == "F":
        image = _eight_bits(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    return np.asarray(image if image.size == (size, size) else ImageOps.fit(image, (size, size)))


def _eight_bits(image: Image.Image) -> Image.Image:
    """Scale deep grey down. Pillow's own conversion clips it, which turns nearly everything white."""
    values = np.nan_to_num(np.asarray(image, dtype=np.float64))
    # 32-bit files do not say which range they use, so the narrowest that holds their values is taken.
    ranges = [65535] if image.mode.startswith("I;16") else [1, 255, 65535]
    white = next((top for top in ranges if values.max() <= top), values.max())
    return Image.fromarray((values.clip(0) * (255 / white)).round().astype(np.uint8))

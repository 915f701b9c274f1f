"""Decode an image, from a file, bytes or an array, to a square of RGB pixels."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pi_heif
from PIL import Image, ImageOps

from fsl.data.images.depth import by_own_range, by_shared_range
from fsl.errors import FslError, reading

Picture = Path | bytes | np.ndarray

MAX_PIXELS = 300_000_000
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit is below what some phones take.
pi_heif.register_heif_opener(thumbnails=False)


@dataclass(frozen=True)
class Framing:
    """How a labeller converts photos to pixels. It is stored, so that new photos are treated like the fitted ones.

    If `whole` is True, a photo is stretched to a square. Otherwise it is centre-cropped, and a photo of more than 8
    bits is scaled by its own range.
    """

    whole: bool = True
    white: float | None = None  # the value of white in integer images of more than 8 bits
    float_white: float | None = None  # the same for floating-point images


CROPPED = Framing(whole=False)  # the benchmarks' convention


def decode(picture: Picture, size: int, name: str, framing: Framing = CROPPED) -> np.ndarray:
    """Return the upright image as (size, size, 3) uint8, stretched if `framing.whole` and otherwise centre-cropped."""
    with reading(name, "an image"):
        image = _upright(picture, size, name, framing)
        if image.size != (size, size):
            image = image.resize((size, size)) if framing.whole else ImageOps.fit(image, (size, size))
        return np.asarray(image)


def preview(picture: Picture, size: int, name: str, framing: Framing = CROPPED) -> np.ndarray:
    """Return the uncropped, upright image, with no side over `size`. `framing` only scales images of over 8 bits."""
    with reading(name, "an image"):
        image = _upright(picture, size // 2, name, framing)
        image.thumbnail((size, size))
        return np.asarray(image)


def deep_pixels(picture: Picture, name: str) -> np.ndarray | None:
    """Return the pixels of an image of more than 8 bits. For any other, read only the header and return None."""
    if isinstance(picture, np.ndarray):
        return None if picture.dtype in (np.uint8, bool) else picture
    with _opened(picture, name) as image:
        return np.asarray(image) if is_deep(image) else None


def is_deep(image: Image.Image) -> bool:
    return image.mode.startswith("I") or image.mode == "F"


@contextmanager
def _opened(picture: Path | bytes, name: str) -> Iterator[Image.Image]:
    with Image.open(io.BytesIO(picture) if isinstance(picture, bytes) else picture) as image:
        if image.width * image.height > MAX_PIXELS:
            raise FslError(f"{name} is over the limit of {MAX_PIXELS:,} pixels. Scale it down.")
        yield image


def _upright(picture: Picture, size: int, name: str, framing: Framing) -> Image.Image:
    if isinstance(picture, np.ndarray):
        values = picture[..., 0] if picture.shape[2:] == (1,) else picture
        return _rgb(Image.fromarray(values if values.dtype in (np.uint8, bool) else _bytes(values, name, framing)))
    with _opened(picture, name) as opened:
        opened.draft(None, (2 * size, 2 * size))  # A large JPEG decodes far faster at a reduced scale.
        image = ImageOps.exif_transpose(opened)
        return _rgb(Image.fromarray(_bytes(np.asarray(image), name, framing)) if is_deep(image) else image)


def _rgb(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _bytes(values: np.ndarray, name: str, framing: Framing) -> np.ndarray:
    """Scale an image of more than 8 bits to uint8. Pillow's conversion clips, which turns nearly everything white."""
    if framing.whole:
        return by_shared_range(values, framing.float_white if values.dtype.kind == "f" else framing.white, name)
    # Stored models were fitted on colour arrays and floats that had been rounded to float32.
    return by_own_range(values.astype(np.float32) if values.ndim == 3 or values.dtype.kind == "f" else values)

"""Embed photos as unit vectors. Each distinct photo is embedded once, and an unreadable one is all zeros."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import astuple
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from PIL import Image, ImageOps

from fsl.data.images.decode import Framing, Picture, decode, deep_pixels, is_deep
from fsl.data.images.depth import brightest, shared_white
from fsl.encoders.image import FrozenEncoder
from fsl.encoders.image_text import ImageText
from fsl.encoders.pretrained import Pretrained
from fsl.errors import FslError, reading
from fsl.hardware import full_precision
from fsl.labelling.cache import EmbeddingCache
from fsl.labelling.embed import VERSION, Encoder, batched, chosen_device, embedded

Photo: TypeAlias = str | PathLike | bytes | np.ndarray | Image.Image
PHOTO_BATCH = 16
WHOLE = Framing()


def fit_framing(photos: Sequence[Photo]) -> Framing:
    """Choose one brightness scale for all photos of more than 8 bits, so that a dim photo stays dimmer than others."""

    def measure(photo: Photo) -> tuple[bool, float | None]:
        with suppress(FslError), reading("a photo", "an image"):  # `embed_photos` reports unreadable photos.
            if (values := deep_pixels(_picture(photo), "a photo")) is not None:
                return values.dtype.kind == "f", brightest(values)
        return False, None

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        measured = [(floats, top) for floats, top in pool.map(measure, photos) if top is not None]
    return Framing(
        white=shared_white((top for floats, top in measured if not floats), floats=False),
        float_white=shared_white((top for floats, top in measured if floats), floats=True),
    )


@lru_cache(maxsize=1)
def _image_model(encoder: Encoder, size: int, device: str) -> FrozenEncoder:
    backbone = Pretrained(size, encoder.name, encoder.revision)
    if not encoder.whole_image:
        backbone.read_part()
    return FrozenEncoder(backbone, backbone.dim, normalise=False).to(device)


@lru_cache(maxsize=1)
def _image_text_model(encoder: Encoder, device: str) -> ImageText:
    return ImageText(encoder.name, encoder.revision).to(device)


def embed_captions(captions: Sequence[str], encoder: Encoder, device: str) -> np.ndarray:
    """Embed texts with an image–text model, in the same space as its image embeddings."""

    def embed(batch: list[int]) -> dict[int, np.ndarray]:
        vectors = _image_text_model(encoder, chosen_device(device)).texts([captions[i] for i in batch])
        return dict(zip(batch, vectors, strict=True))

    keys = [hashlib.sha256(caption.encode(errors="replace")).digest() for caption in captions]
    cache = EmbeddingCache(["caption", VERSION, encoder.revision])
    return embedded(cache, keys, lambda new: batched([*new.values()], PHOTO_BATCH), embed, "Reading the classes")


def embed_photos(
    photos: Sequence[Photo],
    encoder: Encoder,
    size: int,
    device: str,
    framing: Framing = WHOLE,
    *,
    image_text: bool = False,
) -> tuple[np.ndarray, dict[int, str]]:
    """Return the embeddings, and a dict from the position of each unreadable photo to the reason.

    Set `image_text` if the encoder is an image–text model.
    """
    broken: dict[int, str] = {}

    def attempt(work: Callable[[Picture, str], Any], i: int) -> Any:
        name = str(photos[i]) if isinstance(photos[i], str | PathLike) else f"photo {i}"
        try:
            with reading(name, "an image"):
                return work(_picture(photos[i]), name)
        except FslError as error:
            broken[i] = str(error)
            return None

    def pixels(i: int) -> np.ndarray | None:
        return attempt(lambda picture, name: decode(picture, size, name, framing), i)

    @torch.no_grad()
    def embed(batch: list[int]) -> dict[int, np.ndarray]:
        good = {i: each for i, each in zip(batch, pool.map(pixels, batch), strict=True) if each is not None}
        if not good:
            return {}
        place = chosen_device(device)
        model = _image_text_model(encoder, place) if image_text else _image_model(encoder, size, place)
        images = torch.from_numpy(np.stack([*good.values()])).permute(0, 3, 1, 2)
        with full_precision(torch.device(place)):
            return dict(zip(good, model(images.to(place)).cpu().numpy(), strict=True))

    cache = EmbeddingCache(["photo", VERSION, *encoder.key, size, *astuple(framing)])
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:  # Pillow and hashlib release the GIL.
        keys = list(pool.map(lambda i: attempt(_content_hash, i), range(len(photos))))
        vectors = embedded(cache, keys, lambda new: batched([*new.values()], PHOTO_BATCH), embed, "Reading the photos")
    for i in np.flatnonzero(~vectors.any(axis=1)).tolist():
        if i not in broken:  # A duplicate of an unreadable photo has no reason recorded yet.
            pixels(i)
    return vectors, dict(sorted(broken.items()))


def _picture(photo: Photo) -> Picture:
    if isinstance(photo, Image.Image):
        image = ImageOps.exif_transpose(photo)
        return np.asarray(image if is_deep(image) else image.convert("RGBA" if image.has_transparency_data else "RGB"))
    if isinstance(photo, str | PathLike):
        return Path(photo)
    if isinstance(photo, bytes):
        return photo
    array = np.asarray(photo)
    if array.ndim == 3 and array.dtype.kind == "f":  # Pillow has no floating-point colour mode.
        return (array * (255 if array.max() <= 1 else 1)).round().clip(0, 255).astype(np.uint8)
    return array


def _content_hash(picture: Picture, _: str) -> bytes:
    if isinstance(picture, Path):
        with picture.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    if isinstance(picture, np.ndarray):
        picture = repr((picture.shape, picture.dtype.str)).encode() + picture.tobytes()
    return hashlib.sha256(picture).digest()

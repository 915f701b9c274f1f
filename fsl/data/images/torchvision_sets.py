"""Read a torchvision-style data set: any object with a length whose items are (image, class) pairs."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from fsl.console import progress
from fsl.data.dataset import Dataset
from fsl.data.images.decode import decode
from fsl.data.images.layouts import CLASS_NAMES
from fsl.data.splits import class_name
from fsl.errors import FslError
from fsl.files import cache_dir, digest, locked, writing


def class_names(dataset: Any) -> Sequence[str]:
    """Return the class names by id, from the data set or the one it wraps. A repeated name gets its id appended."""
    while not hasattr(dataset, "classes") and hasattr(dataset, "dataset"):
        dataset = dataset.dataset
    names = [class_name(name) for name in getattr(dataset, "classes", ())]
    return [name if names.count(name) == 1 else f"{name} ({c})" for c, name in enumerate(names)]


def _pixels(image: Any, index: int) -> np.ndarray:
    """Return uint8 pixels, (height, width, channels), or (height, width) for a grey image."""
    if isinstance(image, Image.Image):
        deep = image.mode.startswith("I") or image.mode == "F"
        return np.asarray(image if deep else image.convert("RGBA" if image.has_transparency_data else "RGB"))
    array = image.detach().cpu().numpy() if isinstance(image, torch.Tensor) else np.asarray(image)
    if array.ndim == 3 and array.shape[0] in (1, 3, 4) and (isinstance(image, torch.Tensor) or array.shape[2] > 4):
        array = array.transpose(1, 2, 0)
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise FslError(f"Item {index} of dataset is not an image: its shape is {array.shape}.")
    white = 1 if array.dtype.kind in "fb" else 255
    if not 0 <= array.min() <= array.max() <= white:
        raise FslError(
            f"Item {index} of dataset has values from {array.min():.3g} to {array.max():.3g}, outside 0 to {white}. "
            "Leave Normalize out of its transform: the encoder does that."
        )
    array = (array * (255 / white)).round().astype(np.uint8)
    return array[..., 0] if array.shape[2:] == (1,) else array


def _items(dataset: Any) -> Iterator[tuple[np.ndarray, str]]:
    if not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")) or hasattr(dataset, "edge_index"):
        raise TypeError("dataset must be images from `load`, or have a length and items of (image, class).")
    if not len(dataset):
        raise FslError("dataset is empty.")
    names = class_names(dataset)
    with progress("Reading the images", len(dataset)) as update:
        for index in range(len(dataset)):
            image, label = dataset[index]
            label = label.item() if hasattr(label, "item") else label
            if not isinstance(label, str) and (label < 0 or (names and label >= len(names))):
                raise FslError(f"Item {index} of dataset has the class {label}, which is not one of its classes.")
            yield _pixels(image, index), names[label] if names and isinstance(label, int) else class_name(label)
            update(advance=1)


def from_torchvision(dataset: Any, size: int) -> Dataset[np.ndarray]:
    """Read the whole data set into memory. A random transform in it is therefore applied only once."""
    labels = []
    for index, (pixels, label) in enumerate(_items(dataset)):
        if not index:
            images = np.empty((len(dataset), size, size, 3), np.uint8)
        images[index] = decode(pixels, size, f"item {index} of dataset")
        labels.append(label)
    names, classes = np.unique(labels, return_inverse=True)
    return Dataset(images, classes, names.tolist(), digest([hashlib.sha256(images.data).hexdigest(), labels]))


def store_torchvision(dataset: Any) -> Path:
    """Write the data set to the cache as a folder per class, so that other processes can read it. Return its path."""
    parent, content, folders = cache_dir() / "image_sets", hashlib.sha256(), dict[str, str]()
    with locked(parent, wait=True), writing(parent), tempfile.TemporaryDirectory(dir=parent) as scratch:
        for index, (pixels, label) in enumerate(_items(dataset)):
            folder = Path(scratch, "set", folders.setdefault(label, str(len(folders))))
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / f"{index:08}.{'png' if pixels.dtype == np.uint8 else 'tiff'}")
            content.update(repr((pixels.shape, label)).encode() + pixels.tobytes())
        Path(scratch, "set", CLASS_NAMES).write_text(json.dumps({folder: name for name, folder in folders.items()}))
        path = parent / content.hexdigest()[:32]
        if not path.exists():
            shutil.move(Path(scratch, "set"), path)
    return path

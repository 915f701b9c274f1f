"""Load an image data set. It is decoded once into a memory-mapped cache."""

import hashlib
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fsl.console import progress
from fsl.data.cache import cached_rows
from fsl.data.dataset import Dataset
from fsl.data.download import folder_of, locate, verify
from fsl.data.images.cifar import cifar_layout
from fsl.data.images.decode import decode
from fsl.data.images.generated import generated_layout
from fsl.data.images.layouts import Entry, Layout, class_folders, find_layout, own_photos
from fsl.data.source import Source
from fsl.data.splits import SPLITS, check_class_counts
from fsl.errors import FslError, reading
from fsl.files import digest, fingerprint

CACHE_VERSION = 2  # Raise it when decoding changes.


def load_images(source: Source) -> Dataset[np.ndarray]:
    """Return a data set whose inputs are uint8, (items, size, size, 3)."""
    layout = _layout(source)
    place = "" if source.format == "generated" else str(folder_of(source).absolute())
    name = f"images/{source.name}-{digest([place, source.size, source.rotations])[:12]}"
    key = digest([CACHE_VERSION, fingerprint(layout.files)])
    rows, notes = cached_rows(name, key, partial(_decode_all, layout, source))
    check_class_counts(source, folder_of(source), notes["split"])
    return Dataset(rows, np.array(notes["labels"]), notes["class_names"], notes["sha256"], notes["split"])


def _layout(source: Source) -> Layout:
    if source.format == "generated":
        return generated_layout()
    folder = folder_of(source)
    if source.format == "own":
        return own_photos(folder)
    return _omniglot(source) if source.format == "omniglot" else _find(source, folder) or _downloaded(source)


def _find(source: Source, folder: Path) -> Layout | None:
    if cifar := cifar_layout(folder):
        verify(source, {path.name: path for path in cifar.files if path.name in source.files})
    return cifar or find_layout(folder)


def _downloaded(source: Source) -> Layout:
    paths = list(locate(source).values())
    if not paths or not (layout := _find(source, paths[0].parent)):
        raise FslError(f"{folder_of(source)} holds no images in a known layout. Give it a folder per class.")
    return layout


def _omniglot(source: Source) -> Layout:
    """Find the alphabets directly in the folder, in torchvision's two subfolders, or in the two zip archives."""
    folder = folder_of(source)
    halves = [name.removesuffix(".zip") for name in source.files]
    for parent in (folder, folder / "omniglot-py"):
        if all((parent / half).is_dir() for half in halves) and (found := class_folders(*(parent / h for h in halves))):
            return found
    if found := class_folders(folder):
        return found
    archives = locate(source)
    verify(source, archives)

    def entries() -> Iterator[Entry]:
        for path in archives.values():
            with reading(path, "a zip archive"), zipfile.ZipFile(path) as archive:
                for name in sorted(archive.namelist()):
                    parts = name.split("/")
                    if len(parts) == 4 and name.endswith(".png") and not parts[-1].startswith("."):
                        yield Entry(None, "/".join(parts[1:3]), archive.read(name), f"{name} in {path}")

    return Layout(list(archives.values()), entries)


def _decode_all(layout: Layout, source: Source, notes: dict[str, Any]) -> Iterator[np.ndarray]:
    turns = range(4 if source.rotations else 1)
    pixels, labels = hashlib.sha256(), list[tuple[str, int]]()
    split: dict[str, set[str]] = {name: set() for name in SPLITS}
    with progress(f"Decoding {source.name}", layout.count) as update:
        for entry in layout.entries():
            image = decode(entry.picture, source.size, entry.name)
            block = np.stack([np.rot90(image, turn) for turn in turns])
            pixels.update(block.tobytes())
            labels += [(entry.label, turn) for turn in turns]
            if entry.split:
                split[entry.split].add(entry.label)
            update(advance=1)
            yield block
    if not labels:
        raise FslError(f"The files of {source.name} in {folder_of(source)} hold no images. Replace them.")
    index = {label: c for c, label in enumerate(sorted(set(labels)))}
    notes["class_names"] = [name for name, _ in index]
    notes["labels"] = [index[label] for label in labels]
    notes["split"] = {name: sorted(classes) for name, classes in split.items()} if any(split.values()) else {}
    notes["sha256"] = digest([pixels.hexdigest(), notes["labels"], notes["class_names"]])

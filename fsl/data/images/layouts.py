"""The on-disk layouts of image data sets. Each is read as one stream of labelled images."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from fsl.console import say
from fsl.data.dataset import lookalikes, tidy
from fsl.data.images.decode import Picture
from fsl.data.images.pickles import read_pickle, text
from fsl.data.splits import SPLITS
from fsl.errors import FslError, reading, term

CLASS_NAMES = ".classes.json"  # maps the folders that fsl wrote to class names, since not every name is a valid path
MAX_LISTED = 100  # the most files to list in one message
SPELLINGS = {"train": ["train"], "val": ["val", "validation"], "test": ["test"]}


class Entry(NamedTuple):
    split: str | None  # None if the layout has no splits
    label: str
    picture: Picture
    name: str  # for messages


@dataclass(frozen=True)
class Layout:
    files: list[Path]  # The cache is rebuilt when any of them changes.
    entries: Callable[[], Iterator[Entry]]
    count: int | None = None


def find_layout(folder: Path) -> Layout | None:
    """Return the first layout whose files are all in `folder`, or None."""
    for patterns, reader in PICKLED:
        if files := split_files(folder, patterns):
            return Layout([path for paths in files.values() for path in paths], partial(reader, files))
    return _csv_layout(folder) or class_folders(folder)


def split_files(folder: Path, patterns: list[str]) -> dict[str, list[Path]] | None:
    """Return one file per pattern for each split, or None if any is missing."""
    found = {}
    for split in SPLITS:
        options = ([folder / pattern.format(word) for pattern in patterns] for word in SPELLINGS[split])
        if not (paths := next((paths for paths in options if all(map(Path.is_file, paths))), None)):
            return None
        found[split] = paths
    return found


def _listed(entries: list[Entry], *indexes: Path) -> Layout:
    files = [entry.picture for entry in entries if isinstance(entry.picture, Path)]
    return Layout([*indexes, *files], entries.__iter__, len(entries))


def visible_files(folder: Path) -> Iterator[Path]:
    """Yield every file below `folder` in a fixed order, except hidden files and macOS and Windows metadata."""
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:  # A symbolic link may form a cycle.
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(filter(_is_visible, folders))
        yield from map(Path(parent).joinpath, sorted(filter(_is_visible, files)))


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in ("__MACOSX", "Thumbs.db", "desktop.ini")


def _suffixes() -> set[str]:
    return {suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}


def image_files(folder: Path) -> Iterator[Path]:
    suffixes = _suffixes()
    return (path for path in visible_files(folder) if path.suffix.lower() in suffixes)


def own_photos(folder: Path) -> Layout:
    """Read a user's folder that has a subfolder per class. Deeper folders belong to the class that contains them."""
    if not (layout := class_folders(folder)):
        fault = "has no folders of images in it" if folder.exists() else "does not exist"
        raise FslError(f"{term('path')}={folder} {fault}. It must hold a folder for each class.")
    entries = [entry._replace(label=entry.label.partition("/")[0]) for entry in layout.entries()]
    _name_left_out(folder, entries)
    if (folder / CLASS_NAMES).is_file():
        with reading(folder / CLASS_NAMES, "JSON of {folder: class}"):
            names = json.loads((folder / CLASS_NAMES).read_bytes())
            entries = [entry._replace(label=names[entry.label]) for entry in entries]
    if similar := lookalikes(sorted({entry.label for entry in entries})):
        raise FslError(f"{folder} has both the folders '{similar[0]}' and '{similar[1]}'. Merge them, or rename one.")
    return _listed([entry._replace(label=tidy(entry.label)) for entry in entries])


def _name_left_out(folder: Path, entries: list[Entry]) -> None:
    used = set(map(Path, (entry.name for entry in entries)))
    others = [path for path in visible_files(folder) if path not in used]
    photos = _suffixes()
    loose = [path for path in others if path.suffix.lower() in photos]
    not_images = [path for path in others if path.parent != folder and path.suffix.lower() not in photos]
    roots = [path for path in folder.iterdir() if path.is_dir()] if entries[0].split else [folder]
    filled = {parent for path in used for parent in path.parents}
    empty = [path for root in roots for path in sorted(root.iterdir()) if path.is_dir() and path not in filled]
    for path in (path for path in empty if _is_visible(path.name)):
        raise FslError(f"The class folder {path} holds no photo that fsl can read. Add one, or remove the folder.")
    for paths, what in (
        (loose, "photo(s) that are not in a class folder"),
        (not_images, "file(s) of no known image type"),
    ):
        if paths:
            names = ", ".join(path.relative_to(folder).as_posix() for path in paths[:MAX_LISTED])
            say(f"Left out of {folder}, {len(paths)} {what}: {names}{', …' * (len(paths) > MAX_LISTED)}")


def class_folders(*roots: Path) -> Layout | None:
    """Find a folder per class, directly below a root or below its train, val and test. A class is named by its path."""
    found = [(path.parts[len(root.parts) : -1], path) for root in roots for path in image_files(root)]
    found = [(parts, path) for parts, path in found if parts]
    split_of = {word: split for split, words in SPELLINGS.items() for word in words}
    if all(len(parts) > 1 and parts[0].lower() in split_of for parts, _ in found):
        entries = [Entry(split_of[parts[0].lower()], "/".join(parts[1:]), path, str(path)) for parts, path in found]
    else:
        entries = [Entry(None, "/".join(parts), path, str(path)) for parts, path in found]
    return _listed(entries) if entries else None


def read_index(path: Path) -> list[tuple[str, str]]:
    """Read a miniImageNet index, with the columns filename and label."""
    from fsl.data.spreadsheet import read_spreadsheet

    index = read_spreadsheet(path, ["filename", "label"])
    filenames, labels = index.rows["filename"], index.rows["label"]
    index.refuse((filenames == "") | (labels == ""), "lacks a filename or a label. Complete or remove it.")
    index.refuse(filenames.duplicated(), "repeats {value}. Remove it.")
    return sorted(zip(filenames, labels, strict=True))


def _csv_layout(folder: Path) -> Layout | None:
    if not (files := split_files(folder, ["{}.csv"])) or not (folder / "images").is_dir():
        return None
    entries = []
    for split, (index,) in files.items():
        for filename, label in read_index(index):
            path = folder / "images" / filename
            if not path.is_file():
                raise FslError(f"{path} is missing, though {index.name} lists it. Restore it, or remove its row.")
            entries.append(Entry(split, label, path, str(path)))
    return _listed(entries, *(index for (index,) in files.values()))


def _ren(files: dict[str, list[Path]]) -> Iterator[Entry]:
    for split, (path,) in files.items():
        with reading(path, "a pickle of image_data and class_dict"):
            content = read_pickle(path)
            for label, rows in content["class_dict"].items():
                for row in rows:
                    yield Entry(split, text(label), _bytes(content["image_data"][row]), f"image {row} of {path}")
            del content


def by_class(files: dict[str, list[Path]]) -> Iterator[Entry]:
    """Read pickles of {class: [images]}."""
    taken: set[str] = set()
    for split, (path,) in files.items():
        with reading(path, "a pickle of {class: [arrays]}"):
            content = read_pickle(path)
            # tieredImageNet's class numbers restart in each split. A repeated name, however, is a true overlap.
            restarts = all(key.isdecimal() for key in content) and not taken.isdisjoint(content)
            taken.update(content)
            for key, arrays in content.items():
                label = f"{split}/{key}" if restarts else key
                for row, array in enumerate(arrays):
                    yield Entry(split, label, np.array(array), f"item {row} of class {key} in {path}")
            del content


def _egnn(files: dict[str, list[Path]]) -> Iterator[Entry]:
    for entry in by_class(files):
        with reading(entry.name, "an image"):
            pixels = _bytes(np.asarray(entry.picture))
        yield entry._replace(picture=pixels)


def _bytes(pixels: np.ndarray) -> np.ndarray:
    """Convert to uint8. A pickle may hold 0 to 255 as floats, which resizing has pushed slightly out of range."""
    if not np.isfinite(pixels).all():
        raise ValueError("a pixel is not finite")
    if pixels.dtype == np.uint8 or (pixels.max() <= 1 and (pixels % 1).any()):  # `decode` scales 0 to 1.
        return pixels.copy()
    return pixels.clip(0, 255).round().astype(np.uint8)


def _tiered(files: dict[str, list[Path]]) -> Iterator[Entry]:
    for split, (images_path, labels_path) in files.items():
        with reading(labels_path, "a pickle of label_specific and label_specific_str"):
            content = read_pickle(labels_path)
            names = [text(name) for name in content["label_specific_str"]]
            # Names can repeat: ImageNet has two classes called "crane".
            names = [name if names.count(name) == 1 else f"{name} ({c})" for c, name in enumerate(names)]
            labels = [names[c] for c in content["label_specific"]]
        with reading(images_path, f"a pickle of {len(labels)} PNG buffers"):
            for row, (label, buffer) in enumerate(zip(labels, read_pickle(images_path), strict=True)):
                yield Entry(split, label, memoryview(buffer).tobytes(), f"image {row} of {images_path}")


PICKLED = [
    (["mini-imagenet-cache-{}.pkl"], _ren),
    (["compacted_datasets/mini_imagenet_{}.pickle"], _egnn),
    (["mini_imagenet_{}.pickle"], _egnn),
    (["tiered-imagenet-{}_images_png.pkl", "tiered-imagenet-{}_labels.pkl"], _tiered),
    (["{}_images_png.pkl", "{}_labels.pkl"], _tiered),
]

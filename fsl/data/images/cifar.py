"""Read CIFAR-100 in its original format. Few-shot benchmarks pool its training and test images."""

import tarfile
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from fsl.data.images.layouts import Entry, Layout
from fsl.data.images.pickles import read_pickle, text
from fsl.errors import reading

FOLDER, PARTS = "cifar-100-python", ("meta", "train", "test")


def cifar_layout(folder: Path) -> Layout | None:
    """Return the layout of the unpacked archive in `folder`, or else of the archive itself, or None."""
    files = [folder / FOLDER / name for name in PARTS]
    if all(path.is_file() for path in files):
        return Layout(files, partial(_entries, folder / FOLDER))
    archive = folder / f"{FOLDER}.tar.gz"
    return Layout([archive], partial(_archived, archive)) if archive.is_file() else None


def _archived(path: Path) -> Iterator[Entry]:
    with tempfile.TemporaryDirectory() as scratch:
        with reading(path, "CIFAR-100's archive"), tarfile.open(path) as archive:
            for name in PARTS:
                archive.extract(f"{FOLDER}/{name}", scratch, filter="data")
        yield from _entries(Path(scratch, FOLDER))


def _entries(folder: Path) -> Iterator[Entry]:
    with reading(folder, "CIFAR-100"):
        names = [text(name) for name in read_pickle(folder / "meta")["fine_label_names"]]
        for part in PARTS[1:]:
            content = read_pickle(folder / part)
            images = content["data"].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
            for row, (image, label) in enumerate(zip(images, content["fine_labels"], strict=True)):
                yield Entry(None, names[label], image.copy(), f"image {row} of CIFAR-100's {part} file")

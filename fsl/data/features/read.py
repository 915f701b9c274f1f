"""Read saved features from arrays or files."""

import hashlib
import pickle
import re
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.spatial.distance import cdist

from fsl.data.dataset import Dataset, lookalikes
from fsl.data.download import folder_of
from fsl.data.images.layouts import SPELLINGS, split_files
from fsl.data.images.pickles import read_pickle, text
from fsl.data.source import Source
from fsl.data.splits import SPLITS, check_class_counts, class_name
from fsl.errors import FslError, reading, term
from fsl.files import digest

SUFFIXES = (".npz", ".pt", ".pth", ".safetensors", ".pickle", ".pkl")
NAMES = {"features": ("features", "embeddings", "feats", "x"), "labels": ("labels", "targets", "y")}
FORMS = (
    "an .npz, .pt or .safetensors file of `features` and `labels`, or a folder of such files named train, val and test"
)

WHOLE = "whole"
MAX_COMPARED = 100  # the most classes to compare when testing whether two files hold the same ones

Part = tuple[np.ndarray, list[str | None]]  # vectors, and the class of each


def _array(values: Any) -> np.ndarray:
    if not isinstance(values, torch.Tensor):
        return np.asarray(values)
    values = values.detach().cpu()
    return (values.float() if values.is_floating_point() else values).numpy()  # NumPy has no bf16.


def _name(label: Any) -> str | None:
    if label is None or (isinstance(label, int | float) and not label >= 0):
        return None
    return class_name(text(label) if isinstance(label, bytes) else label) or None


def _checked(features: Any, labels: Any, origin: object) -> Part:
    vectors, classes = _array(features), _array(labels)
    if vectors.ndim < 2 or not vectors.size or vectors.squeeze().ndim > 2 or vectors.dtype.kind not in "fiub":
        raise FslError(f"{origin} has features of the shape {vectors.shape}. Give numbers, as (items, dim).")
    if classes.size != len(vectors) or classes.shape[:1] != vectors.shape[:1]:
        raise FslError(
            f"{origin} has {len(vectors)} vectors, and labels of the shape {classes.shape}. Give each vector one label."
        )
    with np.errstate(over="ignore"):
        vectors = np.ascontiguousarray(vectors.reshape(len(vectors), -1), np.float32)
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise FslError(f"The features of item {finite.argmin()} of {origin} are not finite. Fix them.")
    return vectors, [_name(label) for label in classes.ravel().tolist()]


def _dataset(parts: Mapping[str, Part], origin: object) -> Dataset[np.ndarray]:
    """Join the parts into one data set. `parts` is keyed by split, or has the single key WHOLE."""
    if len({vectors.shape[1] for vectors, _ in parts.values()}) > 1:
        raise FslError(f"The splits of {origin} differ in width. Save them all with one model.")
    vectors = np.concatenate([vectors for vectors, _ in parts.values()])
    labels = [label for _, labels in parts.values() for label in labels]
    names = sorted({*filter(None, labels)})
    if similar := lookalikes(names):
        raise FslError(f"{origin} has both the labels '{similar[0]}' and '{similar[1]}'. Spell them alike.")
    index: dict[str | None, int] = {name: c for c, name in enumerate(names)}
    classes = [index.get(label, -1) for label in labels]
    split = {name: sorted({*filter(None, parts[name][1])}) if name in parts else [] for name in SPLITS}
    sha256 = digest([hashlib.sha256(vectors.data).hexdigest(), classes, names])
    return Dataset(vectors, np.array(classes), names, sha256, {} if WHOLE in parts else split)


def from_arrays(features: Any, labels: Any) -> Dataset[np.ndarray]:
    return _dataset({WHOLE: _checked(features, labels, "The data set")}, "The data set")


def _content(path: Path) -> Any:
    """Read a file without running any code in it."""
    match path.suffix.lower():
        case ".npz":
            with np.load(path) as archive:
                known = [name for name in archive if any(name.lower() in names for names in NAMES.values())]
                try:
                    return {name: archive[name] for name in known or archive}
                except ValueError as error:
                    raise FslError(
                        f"{path} is refused: it holds Python objects. Save numbers or str arrays."
                    ) from error
        case ".safetensors":
            from safetensors.torch import load_file

            return load_file(path)
        case ".pt" | ".pth":
            try:
                return torch.load(path, map_location="cpu", weights_only=True)
            except pickle.UnpicklingError:
                raise FslError(f"{path} is refused: it holds more than tensors and plain data. Save tensors.") from None
    return read_pickle(path)


def _read(path: Path) -> Part:
    with reading(path, "saved features"):
        content = _content(path)
        if isinstance(content, Mapping):
            arrays = {text(key).lower(): value for key, value in content.items()}
            found = [next((arrays[name] for name in names if name in arrays), None) for names in NAMES.values()]
            if all(each is None for each in found) and path.suffix.lower() not in (".npz", ".safetensors"):
                # {class: vectors}, as TRPN's authors and others save them
                vectors = [_array(row).ravel() for rows in content.values() for row in rows]
                if len({len(row) for row in vectors}) > 1:
                    raise FslError(f"The features in {path} differ in width. Fix them.")
                return _checked(vectors, [key for key, rows in content.items() for _ in rows], path)
            if any(each is None for each in found):
                raise FslError(
                    f"{path} holds {', '.join(map(text, content)) or 'nothing'}. It needs features and labels."
                )
            content = found
        if not (isinstance(content, list | tuple) and len(content) == 2):
            raise FslError(f"{path} holds a {type(content).__name__}. Save a dict of features and labels.")
        return _checked(content[0], content[1], path)


def _split_files(folder: Path) -> dict[str, Path]:
    """Find each split's file, which has the split as a word in its name, such as test.npz or WRN_val.pickle."""
    found: dict[str, Path] = {}
    files = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in SUFFIXES and path.name[0] != "."]
    for split, spellings in SPELLINGS.items():
        for path in (path for path in files if {*spellings} & {*re.split(r"[^a-z]+", path.stem.lower())}):
            if found.setdefault(split, path) != path:
                raise FslError(f"{folder} holds both {found[split].name} and {path.name}. Keep one for each split.")
    return found


def _renumbered(parts: dict[str, Part]) -> dict[str, Part]:
    """Prefix class numbers with their split if the numbering restarts. Repeated names are left, as true overlaps."""
    renamed, taken = {}, set[str]()
    for split, (vectors, labels) in parts.items():
        classes = {*filter(None, labels)}
        restarts = all(map(str.isdecimal, classes)) and not taken.isdisjoint(classes)
        renamed[split] = vectors, [label and f"{split}/{label}" for label in labels] if restarts else labels
        taken |= classes
    return renamed


def _refuse_same_classes(parts: dict[str, Part], folder: Path) -> None:
    """Reject files that split the items and not the classes, as in ordinary classification.

    Such files repeat their class numbers too. They are recognised because classes of one number have the nearest means.
    """
    for (a, first), (b, second) in combinations(parts.items(), 2):
        shared = sorted({*filter(None, first[1])} & {*filter(None, second[1])})[:MAX_COMPARED]
        if len(shared) > 2:
            ours, theirs = (
                np.stack([vectors[names == name].mean(axis=0) for name in shared])
                for vectors, names in ((vectors, np.array(labels, object)) for vectors, labels in (first, second))
            )
            if np.mean(cdist(ours, theirs).argmin(axis=1) == np.arange(len(shared))) >= 0.8:
                raise FslError(
                    f"The {a} and {b} files in {folder} hold the same classes, but few-shot tests need unseen ones. "
                    "Save them as one file, and fsl will split its classes."
                )


def _files(source: Source, path: Path) -> Mapping[str, Sequence[Path]]:
    if source.pattern is None:
        if not (path.is_dir() and (files := _split_files(path))):
            raise FslError(
                f"{term('path')}={path} {'is not' if path.exists() else 'does not exist. It must be'} {FORMS}."
            )
        return {split: [file] for split, file in files.items()}
    if not (named := split_files(path, [source.pattern])):
        names = ", ".join(source.pattern.format(split) for split in SPLITS)
        raise FslError(f"{source.name} has no download. Put {names} in {path}.")
    return named


def load_features(source: Source) -> Dataset[np.ndarray]:
    path = folder_of(source)
    if path.is_file() and path.suffix.lower() in SUFFIXES:
        return _dataset({WHOLE: _read(path)}, path)
    parts = {split: _read(file) for split, (file,) in _files(source, path).items()}
    dataset = _dataset(_renumbered(parts), path)
    _refuse_same_classes(parts, path)
    check_class_counts(source, path, dataset.split)
    return dataset

"""Split a data set's classes into training, validation and test classes."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fsl.data.dataset import Dataset, tidy
from fsl.data.source import Source
from fsl.errors import FslError, reading, term, unknown
from fsl.files import digest, shipped

SPLITS = ("train", "val", "test")
Split = Mapping[str, Sequence[str | int]] | str | Path  # classes by split, or a JSON file of them
FORMAT = 'JSON of the form {"train": [...], "val": [...], "test": [...]}'


def read_split(path: Path) -> dict[str, list[str]]:
    """Read the class names of each split. Numbers become text, so 3, 3.0 and "3" are the same class."""
    with reading(path, FORMAT):
        content = json.loads(path.read_bytes())
    lists = {key.strip().lower(): value for key, value in content.items()} if isinstance(content, dict) else {}
    for split in SPLITS:
        names = lists.get(split)
        if not isinstance(names, list) or not all(isinstance(name, str | int | float) for name in names):
            raise FslError(f'{path} has no list of classes under "{split}". It must be {FORMAT}.')
    return {split: [class_name(name) for name in lists[split]] for split in SPLITS}


def class_name(label: str | float) -> str:
    return str(int(label)) if isinstance(label, float) and label.is_integer() else tidy(str(label))


def default_split(name: str) -> dict[str, list[str]]:
    return read_split(shipped("configs") / "splits" / f"{name}.json")


def check_class_counts(source: Source, folder: Path, split: Mapping[str, Sequence[str]]) -> None:
    found = [len(split.get(name, ())) for name in SPLITS]
    if source.class_counts and source.verify and split and found != list(source.class_counts):
        raise FslError(
            f"{folder} has {found} train, val and test classes, and {source.name} has "
            f"{list(source.class_counts)}. Complete it, or set {term('verify=False')} to read it as it is."
        )


def split_off(names: Sequence[str], count: int) -> tuple[list[str], list[str]]:
    """Return the other classes and `count` held-out ones, chosen by hash, so that no seed or NumPy version matters."""
    ranked = sorted(names, key=digest)
    return sorted(ranked[count:]), sorted(ranked[:count])


def seeded_split(names: Sequence[str], seed: int, way: int) -> dict[str, list[str]]:
    """Give validation and test a fifth of the classes each, or `way` classes if that is more.

    If there are too few classes for three splits, all become test classes, which suits a method that does not train.
    """
    ranked = sorted(set(names), key=lambda name: digest([seed, name]))
    size = min(max(way, len(ranked) // 5), len(ranked) // 3)
    if size < way:
        return {"test": ranked, "val": [], "train": []}
    return {"test": ranked[:size], "val": ranked[size : 2 * size], "train": ranked[2 * size :]}


def named_split(split: Mapping[str, Sequence[str | int]], by_id: Sequence[str] = ()) -> dict[str, list[str]]:
    """Return the class names of all three splits. An integer is looked up in `by_id`, if it is in range."""
    for key, classes in split.items():
        if key not in SPLITS:
            raise unknown("split", key, SPLITS)
        if isinstance(classes, str):
            raise TypeError(f"split['{key}'] must be a list of classes, not '{classes}'.")

    def name(each: Any) -> str:
        each = each.item() if hasattr(each, "item") else each
        return by_id[each] if isinstance(each, int) and 0 <= each < len(by_id) else class_name(each)

    return {key: [name(each) for each in split.get(key, ())] for key in SPLITS}


def resolve_split(dataset: Dataset, split: Split | None, seed: int, way: int) -> dict[str, list[int]]:
    """Return each split's class indices, from `split`, or else the data set's own split, or else one drawn by seed."""
    names: Mapping[str, Sequence[str]]
    if isinstance(split, Mapping):
        numbered = any(name.isdecimal() for name in dataset.class_names)  # If so, a number is a name and not an index.
        names, source = named_split(split, () if numbered else dataset.class_names), "split="
    elif split is not None:
        names, source = read_split(Path(split)), str(split)
    elif dataset.split:
        names, source = dataset.split, f"{dataset.name}'s default split"
    else:
        names, source = seeded_split(dataset.class_names, seed, way), "the seed's split"

    present, owner = set(dataset.class_names), dict[str, str]()
    for part in SPLITS:
        for name in names[part]:
            if name not in present:
                raise FslError(
                    f"Class '{name}' of {source} is not in {dataset.name}, whose classes are named like "
                    f"'{next(iter(dataset.class_names), '')}'. Correct the name, or check that the data is complete."
                )
            if owner.setdefault(name, part) != part:
                raise FslError(
                    f"The splits of {source} overlap: class '{name}' is in both {owner[name]} and {part}. "
                    "Keep it in one."
                )
    return {part: [c for c, name in enumerate(dataset.class_names) if owner.get(name) == part] for part in SPLITS}

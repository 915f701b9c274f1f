"""Track the classes that weights were trained or validated on, so that none is later used as a test class."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fsl.data.catalogue import load_source, stored_source
from fsl.data.dataset import Dataset
from fsl.data.download import folder_of
from fsl.data.module import EpisodeDataModule
from fsl.data.source import Source
from fsl.data.splits import resolve_split
from fsl.episodes.spec import is_own
from fsl.errors import FslError, term
from fsl.files import digest

Seen = dict[str, Any]  # the "train" and "val" classes of a data set, and hashes that identify the set


def _hashes(dataset: Dataset) -> dict[str, str]:
    """Hash a data set in three ways. The labels survive resizing and SVD, and the class names survive editing."""
    names, labels = list(dataset.class_names), hashlib.sha256(dataset.labels.astype(np.int64).tobytes()).hexdigest()
    labelled = digest([labels, names, dataset.inputs.ndim if isinstance(dataset.inputs, np.ndarray) else 0])
    return {"data_sha256": dataset.sha256, "labels_sha256": labelled, "classes_sha256": digest(sorted(names))}


def _names(dataset: Dataset, classes: Mapping[str, Sequence[int]]) -> dict[str, list[str]]:
    return {split: sorted({dataset.class_names[c] for c in classes[split]}) for split in ("train", "val")}


def seen_in(data: EpisodeDataModule) -> Seen:
    """Return a plain record of the data's training and validation classes, for a checkpoint."""
    return _names(data.dataset, data.classes) | _hashes(data.dataset) | {"origin": dict(data.dataset.origin)}


def remember(records: list[Seen], data: EpisodeDataModule) -> None:
    if (seen := seen_in(data)) not in records:
        records.append(seen)


def _same_files(a: Mapping[str, Any], b: Mapping[str, Any]) -> bool:
    if not (a and b):
        return False
    if a["name"] == b["name"] and not is_own(a):
        return True
    first, second = (folder_of(Source.model_construct(**each)).resolve() for each in (a, b))
    return first == second


def _drawn_again(seen: Seen, dataset: Dataset) -> Seen | None:
    """Recover the classes of a format 1 record, which stores how its split was drawn. None if it is for other data."""
    draw, same_files = seen["draw"], _same_files(seen["origin"], dataset.origin)
    stored = draw["data"]
    # Another data set in the same files is a subset or superset of this one.
    theirs = load_source(stored_source(stored)) if same_files and stored["name"] != dataset.name else dataset
    try:
        classes = resolve_split(theirs, stored.get("split"), draw["seed"], draw["way"])
    except FslError:
        if same_files:
            split = stored.get("split")
            raise FslError(
                f"The checkpoint's classes are listed in {split}, which no longer matches the data. Restore it."
            ) from None
        return None
    same = draw["sha256"] == digest([dataset.sha256, dataset.sha256, classes])
    alike = stored["name"] == dataset.name and len(classes["train"]) == draw["classes"]
    if not (same or alike or same_files):
        return None
    key = "data_sha256" if same else "classes_sha256"
    return seen | _names(theirs, classes) | {key: _hashes(dataset)[key]}


def _applies(seen: Seen, data: EpisodeDataModule) -> bool:
    """Whether the record's class names refer to the same classes in `data`.

    Unrelated data sets can share class names. So if the split was given, the record applies only to the same data. If
    the split was drawn from the seed, it also applies to a likely copy: a data set with the same list of classes, or
    with a class of the same non-numeric name.
    """
    dataset, hashes = data.dataset, _hashes(data.dataset)
    if seen.get("data_sha256") == dataset.sha256 or _same_files(seen["origin"], dataset.origin):
        return True
    named = not all(name.lstrip("-").isdecimal() for name in (*seen["train"], *seen["val"]))
    alike = seen.get("classes_sha256") == hashes["classes_sha256"]
    return (data.drew_split and (named or alike)) or (named and seen.get("labels_sha256") == hashes["labels_sha256"])


def _seen_names(records: Sequence[Seen], data: EpisodeDataModule) -> dict[str, set[str]]:
    whole = (_drawn_again(seen, data.dataset) if "draw" in seen else seen for seen in records)
    relevant = [seen for seen in whole if seen and _applies(seen, data)]
    return {split: {name for seen in relevant for name in seen[split]} for split in ("train", "val")}


def refuse_seen(records: Sequence[Seen], data: EpisodeDataModule, who: str = "The weights were", key: str = "") -> None:
    """Raise FslError if a test class of `data` has been seen."""
    tested = {data.dataset.class_names[c] for c in data.classes["test"]}
    if both := sorted(tested & set().union(*_seen_names(records, data).values())):
        raise FslError(
            f"{who} trained or chosen on {len(both)} of the test classes of {data.dataset.name}, such as "
            f"'{both[0]}'. Leave those out of the test, with {key or term('split')}."
        )


def keep_unseen(records: Sequence[Seen], data: EpisodeDataModule) -> None:
    """For data that is used only for testing: if its split was drawn from the seed, test on all the unseen classes."""
    if data.drew_split:
        seen, names = _seen_names(records, data), data.dataset.class_names
        split = {
            "train": seen["train"],
            "val": seen["val"] - seen["train"],
            "test": {*names}.difference(*seen.values()),
        }
        data.classes = {part: [c for c, name in enumerate(names) if name in split[part]] for part in split}

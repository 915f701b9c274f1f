"""Convert between a label cell and the list of classes in it."""

from collections.abc import Iterable

from fsl.data.labels import NONE


def classes_in(label: str | None, *, multilabel: bool) -> list[str]:
    if not label or not multilabel:
        return [label] if label else []
    return [] if label == NONE else [*dict.fromkeys(filter(None, map(str.strip, label.split(";"))))]


def joined(classes: Iterable[str]) -> str:
    """Write a list of classes, which may be empty, as one label."""
    return ";".join(sorted({*classes})) or NONE

"""A labelled collection of nodes or images."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from fsl.errors import FslError

Inputs = TypeVar("Inputs")

LIMITS = {"rows": 20_000_000, "nodes": 20_000_000, "edges": 400_000_000, "features": 20_000_000}


def check_size(source: object, **counts: int) -> None:
    for what, count in counts.items():
        if count > LIMITS[what]:
            raise FslError(f"{source} has {count:,} {what}, over the limit of {LIMITS[what]:,}. Use a part of it.")


def tidy(text: str) -> str:
    """Strip outer spaces and normalise to NFC, because macOS stores accents separately from their letters."""
    return unicodedata.normalize("NFC", text.strip())


def visible(text: str) -> str:
    """Remove zero-width spaces and other invisible characters, which come with text copied from a web page."""
    return "".join(char for char in text if char != "\0" and unicodedata.category(char) != "Cf")


def lookalikes(labels: Iterable[str]) -> tuple[str, str] | None:
    """Return two labels that differ only in case, spacing, character width or a final full stop, or None."""
    seen: dict[str, str] = {}
    for label in labels:
        plain = "".join(unicodedata.normalize("NFKC", visible(label)).casefold().split()).removesuffix(".")
        if (first := seen.setdefault(plain, label)) != label:
            return first, label
    return None


@dataclass(frozen=True, eq=False)
class Dataset(Generic[Inputs]):
    """Items and their labels. The labels are kept separate from `inputs`, which is all that a method receives."""

    inputs: Inputs
    labels: np.ndarray  # (items,): an index into `class_names`, or −1
    class_names: Sequence[str]  # Omniglot's four rotations of a character are separate classes with one name.
    sha256: str  # of the inputs, labels and names
    split: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the split that the files define, if any
    ids: Sequence[str] = ()  # the user's own ids, or empty if the items are just numbered
    feature_names: Sequence[str] = ()
    name: str = "the data set"  # for messages
    origin: Mapping[str, Any] = field(default_factory=dict)  # the name, format, folder and path it was loaded from

    @cached_property
    def members(self) -> list[np.ndarray]:
        """The indices of the items in each class."""
        order = np.argsort(self.labels, kind="stable")
        bounds = np.searchsorted(self.labels[order], np.arange(len(self.class_names) + 1))
        return np.split(order, bounds)[1:-1]

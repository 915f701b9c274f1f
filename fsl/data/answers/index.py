"""Find the item that a stored label belongs to."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd

from fsl.data.answers import fingerprints
from fsl.data.dataset import tidy
from fsl.data.tables import positions


class Key(NamedTuple):
    """An item's id and fingerprint at the time it was labelled. With no fingerprint, it is matched by id alone."""

    id: str
    fingerprint: str = ""


def shown(name: str) -> str:
    """Escape an id for files and web pages, because a photo's file name may not be valid Unicode."""
    return name if name.isascii() else name.encode(errors="backslashreplace").decode()


class ItemIndex:
    """The items' ids and fingerprints, by position.

    Args:
        own_ids: whether the user chose the ids. Such ids distinguish items with equal content. Row numbers and file
            names do not.
        earlier: takes a fingerprint that was made from a different set of columns, and returns every item's fingerprint
            for that set, or nothing if those columns are gone.
    """

    def __init__(
        self,
        ids: Sequence[str],
        prints: Sequence[str],
        *,
        own_ids: bool,
        earlier: Callable[[str], Sequence[str]] = lambda _: (),
    ) -> None:
        self.ids, self.fingerprints, self.own_ids = [shown(name) for name in ids], prints, own_ids
        self._earlier = earlier
        self._by_content: dict[str, dict[str, list[int]]] = {}

    @classmethod
    def of_photos(cls, ids: Sequence[str], paths: Sequence[Path]) -> Self:
        return cls(ids, fingerprints.of_photos(paths), own_ids=False)

    @classmethod
    def of_rows(cls, cells: pd.DataFrame, read: Sequence[str], folder: Path, *, own_ids: bool) -> Self:
        """Index a table. `cells` has every column except the labels. The columns in `read` are fingerprinted."""

        def earlier(fingerprint: str) -> Sequence[str]:
            names = fingerprints.columns_of(fingerprint, read, list(cells.columns))
            return fingerprints.of_rows(cells[names], folder) if names else ()

        prints = fingerprints.of_rows(cells[list(read)], folder)
        return cls(cells.index.tolist(), prints, own_ids=own_ids, earlier=earlier)

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: item for item, name in enumerate(self.ids)}

    @property
    def of_files(self) -> bool:
        return self.fingerprints[0].startswith("p")

    def key(self, item: int) -> Key:
        return Key(tidy(self.ids[item]), self.fingerprints[item])

    def named(self, ids: Sequence[str]) -> list[int | None]:
        """Return the position of each id, or None. It allows for ids that a spreadsheet has reformatted."""
        found = [self.position.get(name) for name in ids]
        if lost := [i for i, item in enumerate(found) if item is None]:
            again = positions(pd.Index(self.ids, object), pd.Series([ids[i] for i in lost], dtype=object))
            for i, item in zip(lost, again.tolist(), strict=True):
                found[i] = None if item < 0 else item
        return found

    def with_content(self, fingerprint: str) -> list[int]:
        if not fingerprints.FINGERPRINT.fullmatch(fingerprint):
            return []
        if (scheme := fingerprint[:-12]) not in self._by_content:
            current = self.fingerprints[0].startswith(scheme)
            prints = self.fingerprints if current else self._earlier(fingerprint) if scheme[0] == "r" else ()
            items = defaultdict(list)
            for item, each in enumerate(prints):
                items[each].append(item)
            self._by_content[scheme] = items
        return self._by_content[scheme].get(fingerprint, [])

    def matches(self, keys: Sequence[Key]) -> list[list[int]]:
        """For each key separately, return the item with its id and content, or else all the items that it could be."""
        found = []
        for key, item in zip(keys, self.named([key.id for key in keys]), strict=True):
            same_content = self.with_content(key.fingerprint)
            exact = item is not None and (not key.fingerprint or item in same_content)
            found.append(
                [item]
                if item is not None and exact
                else same_content
                if len(same_content) == 1 or not self.own_ids
                else []
            )
        return found

    def locate(self, keys: Sequence[Key], taken: Collection[int] = ()) -> list[int | None]:
        """Return the item of each key, or None. No item is returned twice, and none in `taken` is returned.

        A key matches the item that has both its id and its content, or failing that an item with its content.
        """
        found: list[int | None] = [None] * len(keys)
        used, named = set(taken), self.named([key.id for key in keys])
        same_content = {each: set(self.with_content(each)) for each in {key.fingerprint for key in keys}}
        moved = []
        for i, (key, item) in enumerate(zip(keys, named, strict=True)):
            if item is not None and item not in used and (not key.fingerprint or item in same_content[key.fingerprint]):
                found[i] = item
                used.add(item)
            else:
                moved.append(i)
        free = {
            each: iter(sorted(items)) for each, items in same_content.items() if len(items) == 1 or not self.own_ids
        }
        for i in sorted(moved, key=lambda i: (len(keys[i].id), keys[i].id)):  # Row 2 comes before row 10.
            if (
                item := next((each for each in free.get(keys[i].fingerprint, ()) if each not in used), None)
            ) is not None:
                found[i] = item
                used.add(item)
        return found

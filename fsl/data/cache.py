"""A disk cache of derived arrays, which are built once and then memory-mapped."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from fsl.files import cache_dir, locked, replacing, write_text

Builder = Callable[[dict[str, Any]], Iterable[np.ndarray]]


def cached_rows(name: str, key: str, build: Builder) -> tuple[np.ndarray, dict[str, Any]]:
    """Return a cached array and the notes that were stored with it.

    `build(notes)` yields the array in blocks of rows, which go straight to disk, and may add plain data to `notes`. It
    runs only if the cache called `name` is missing, incomplete, or was built under another `key`.
    """
    folder = cache_dir() / name
    rows, index = folder / "rows.bin", folder / "index.json"
    with locked(folder, wait=True):
        stored = _read_index(index, rows, key)
        if stored is None:
            index.unlink(missing_ok=True)  # The index is written last, to mark the rows as complete.
            notes: dict[str, Any] = {}
            count = 0
            with replacing(rows) as file:
                for block in build(notes):
                    file.write(np.ascontiguousarray(block).data)
                    count += len(block)
            stored = {
                "key": key,
                "shape": [count, *block.shape[1:]],
                "dtype": block.dtype.str,
                "bytes": rows.stat().st_size,
                "notes": notes,
            }
            write_text(index, json.dumps(stored))
        return np.asarray(np.memmap(rows, stored["dtype"], "r", shape=tuple(stored["shape"]))), stored["notes"]


def _read_index(index: Path, rows: Path, key: str) -> dict[str, Any] | None:
    try:
        stored = json.loads(index.read_bytes())
        return stored if stored["key"] == key and stored["bytes"] == rows.stat().st_size else None
    except (OSError, ValueError, KeyError, TypeError):
        return None

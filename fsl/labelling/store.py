"""The file format of a saved labeller: a zip of JSON and arrays. Checksums detect damage, and loading runs no code."""

import json
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from fsl.errors import FslError, reading
from fsl.labelling.migration import from_format_1

FORMAT = 2


def write(file: IO[bytes], state: dict[str, Any]) -> None:
    """Write `state`, which may hold plain data, arrays, and dataclasses of those."""
    arrays: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := f"array{len(arrays)}"] = value
            return {"$array": name}
        if is_dataclass(value):
            return {"$record": type(value).__name__} | {each.name: getattr(value, each.name) for each in fields(value)}
        if isinstance(value, np.generic):
            return value.item()
        raise FslError(f"Cannot save {value!r}. Give classes and columns names that are text or numbers.")

    text = json.dumps(state, default=plain)
    np.savez(file, format=FORMAT, state=np.frombuffer(text.encode(), np.uint8), **arrays)


def read(path: Path, records: Iterable[type]) -> dict[str, Any]:
    """Read a state. Only the dataclasses in `records` can be instantiated."""
    known = {record.__name__: record for record in records}

    def rebuilt(value: Any) -> Any:
        if isinstance(value, list):
            return [rebuilt(each) for each in value]
        if not isinstance(value, dict):
            return value
        entries = {key: rebuilt(each) for key, each in value.items()}
        return known[entries.pop("$record")](**entries) if "$record" in entries else entries

    with reading(path, "a labeller"), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        if (version := int(archive["format"])) > FORMAT:
            raise FslError(f"{path} has format {version}, and this fsl reads up to {FORMAT}. Upgrade fsl.")
        text = archive["state"].tobytes()
        state = json.loads(text, object_hook=lambda value: archive[value["$array"]] if "$array" in value else value)
        return rebuilt(from_format_1(state) if version == 1 else state)

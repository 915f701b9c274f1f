"""Read JSON Lines and Parquet, which store column names and types with the values."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import IO, Any

import pandas as pd

from fsl.data.cells import check_names, column_name
from fsl.data.dataset import check_size
from fsl.errors import FslError

BLANK = re.compile(r"(?:[\s\ufeff]|```\w*)*")  # white space and Markdown code fences


def read_json(path: Path, file: IO[str], counts_as: str) -> pd.DataFrame:
    """Read one JSON object per row, given one per line or in an array. Rows are numbered from 1."""

    def objects(text: str) -> Iterator[dict[str, Any]]:
        decoder, at, count = json.JSONDecoder(), 0, 0
        while (blank := BLANK.match(text, at)) and (start := blank.end()) < len(text):
            try:
                value, at = decoder.raw_decode(text, start)
            except json.JSONDecodeError as error:
                raise FslError(f"Line {error.lineno} of {path} is not valid JSON ({error.msg}). Fix it.") from None
            for record in value if isinstance(value, list) else [value]:
                check_size(path, **{counts_as: (count := count + 1)})
                if not isinstance(record, dict):
                    raise FslError(f'Row {count} of {path} is not a JSON object. Write it as {{"id": …, "label": …}}.')
                yield record

    return from_records(path, objects(file.read()))


def from_records(path: Path, records: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Build a table from objects. A nested object gives columns like `user.age`. An absent key is a missing value."""
    named = cache(column_name)

    def flat(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
        for key, value in record.items():
            if isinstance(value, dict):
                yield from flat(value, f"{prefix}{key}.")
            else:
                yield named(prefix + key), value

    rows = []
    for record in records:
        rows.append(dict(cells := list(flat(record))))
        if len(rows[-1]) < len(cells):
            check_names(path, [name for name, _ in cells])
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1), dtype=object)


def read_parquet(path: Path, counts_as: str) -> pd.DataFrame:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        check_size(path, **{counts_as: file.metadata.num_rows})
        rows = file.read().to_pandas(integer_object_nulls=True)  # As floats, long ids would lose digits.
    named = [name for name in rows.index.names if name is not None and name not in rows.columns]
    rows = rows.reset_index(named) if named else rows
    rows.columns, rows.index = [column_name(str(name)) for name in rows.columns], pd.RangeIndex(2, len(rows) + 2)
    check_names(path, rows.columns)
    return rows

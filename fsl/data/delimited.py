"""Read and edit CSV files, with any common separator, and with blank rows or a title above the header."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import IO

import pandas as pd

from fsl.data.cells import TEXT, column_name
from fsl.data.dataset import LIMITS
from fsl.data.encoding import opened
from fsl.data.quotes import Record, check_records, records
from fsl.errors import FslError, first_line

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # rows
BLOCK = 2**17
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Header:
    names: list[str]  # "" for an unnamed column
    separator: str
    row: int  # as a spreadsheet numbers it
    lines: int  # the number of text lines up to and including the header


@dataclass(frozen=True)
class Layout(Header):
    """A CSV file's header, separator and encoding."""

    encoding: str


def find_header(path: Path, file: IO[str], required: Sequence[str], optional: Sequence[str]) -> Header | None:
    """Find the header: the first row with the most of these column names.

    If no name is required and none is found, it is the first row that does not look like a title.
    """
    file.seek(0)
    top = [line.lstrip("\ufeff") for line in islice(file, HEADER_WITHIN)]
    rows = []
    for start in range(len(top)):
        readings = []
        for separator in SEPARATORS:
            reader = csv.reader(top[start:], delimiter=separator, skipinitialspace=True)
            names = [column_name(cell) for cell in next(reader)]
            readings.append(Header(names, separator, start + 1, start + reader.line_num))
        rows.append(readings)

    def known(header: Header) -> int:
        return len({*required, *optional} & {*header.names}) if {*required} <= {*header.names} else 0

    def width(header: Header) -> int:
        return sum(map(bool, header.names))

    best = max((header for readings in rows for header in readings), key=known, default=None)
    if best and known(best):
        # Sorting a sheet can move its header down among the data. The rows above it are then data, not a title.
        above = [readings[SEPARATORS.index(best.separator)] for readings in rows[: best.row - 1][-2:]]
        full = max(2, width(best) - 1)
        if (
            required
            and len(above) == 2
            and all(width(row) >= full and len(row.names) == len(best.names) for row in above)
        ):
            raise FslError(
                f"{path} has its header in row {best.row}, below rows that look like items. "
                "Move it to the top or, if they are a title, put an empty row after them."
            )
        return best
    rows = [readings for readings in rows if any(re.search(r"\w", name) for name in readings[0].names)]
    for readings, below in pairwise(rows) if not required else ():
        header = max(readings, key=width)
        under = below[SEPARATORS.index(header.separator)]
        if width(header) >= width(under) and (width(header) > 1 or max(map(width, below)) == 1):
            return header
    return None


def check_length(path: Path, file: IO[str], header: Header, what: str) -> None:
    """Enforce the limit on rows by counting them. Parsing a file that large would take gigabytes of memory."""
    _skip(file, header)
    rows, quoted = 0, False
    while block := file.read(BLOCK) + file.readline():
        parts = f"{block}\n".replace("\r", "\n").split('"')
        lines = ("x" * quoted + "x".join(parts[quoted::2])).split("\n")[:-1]
        rows += len(lines) - lines.count("")
        quoted ^= len(parts) % 2 == 0
        if rows > LIMITS[what]:
            raise FslError(f"{path} is over the limit of {LIMITS[what]:,} {what}. Use a part of it.")


def read_rows(path: Path, file: IO[str], header: Header) -> pd.DataFrame:
    """Read every cell as text, indexed by row number."""
    _skip(file, header)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            rows = pd.read_csv(
                file,
                sep=header.separator,
                header=None,
                names=[name or i for i, name in enumerate(header.names)],
                index_col=False,
                dtype=TEXT,
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        check_records(path, _records(file, header), header.separator, len(header.names), failed=True)
        raise FslError(f"A row of {path} does not fit its header ({first_line(error)}). Fix it.") from None
    _skip(file, header)
    if sum(1 for _ in file) > len(rows):  # Some cell holds a line break.
        check_records(path, _records(file, header), header.separator, len(header.names), failed=False)
    rows.index += header.row + 1
    return rows


def _skip(file: IO[str], header: Header) -> None:
    file.seek(0)
    for _ in range(header.lines):
        file.readline()


def _records(file: IO[str], header: Header, *, strict: bool = True) -> Iterator[Record]:
    _skip(file, header)
    return records(file, header.separator, header.row + 1, strict=strict)


def rewritten(
    path: Path,
    layout: Layout,
    changed: Mapping[int, Mapping[str, str] | None] | None = None,
    added: Sequence[Mapping[str, str]] = (),
) -> bytes:
    """Return the file's bytes with some rows changed and others appended. All other rows are copied exactly.

    `changed` maps a row number to its new cells by column, or to None to delete the row. A new column is added to the
    header.
    """
    changed = changed or {}
    given = (name for cells in (*changed.values(), *added) for name in cells or ())
    more = [name for name in dict.fromkeys(given) if name not in layout.names]
    names = [*layout.names, *more]
    with opened(path, layout.encoding) as file:
        *title, header = [file.readline() for _ in range(layout.lines)]
        below = list(_records(file, layout, strict=False))
    end = header[len(header := header.rstrip("\r\n")) :] or "\n"

    def line(cells: Sequence[str]) -> str:
        csv.writer(text := io.StringIO(), delimiter=layout.separator).writerow(cells)
        return text.getvalue().removesuffix("\r\n") + end

    def updated(old: Sequence[str], new: Mapping[str, str]) -> str:
        return line([new.get(name, cell) for name, cell in zip(names, [*old, *[""] * len(names)], strict=False)])

    parts = [*title, header + (layout.separator + line(more) if more else end)]
    for row, cells, lines in below:
        if row not in changed:
            parts += lines
        elif (new := changed[row]) is not None:
            parts.append(updated(cells or (), new))
    if added and not parts[-1].endswith(("\n", "\r")):
        parts.append(end)
    try:
        return "".join([*parts, *(updated((), new) for new in added)]).encode(layout.encoding)
    except UnicodeEncodeError as error:
        raise FslError(
            f"{path} is in the {layout.encoding} encoding, which has no {error.object[error.start]!r}. "
            'Save it as "CSV UTF-8".'
        ) from None

"""Detect stray quotes in a CSV file, which would silently merge several rows into one cell."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from fsl.errors import FslError

FEW_LINES = 5


class Record(NamedTuple):
    row: int  # as a spreadsheet numbers it
    cells: list[str] | None  # None if the row's quotes are malformed
    lines: list[str]


def records(file: IO[str], separator: str, first_row: int, *, strict: bool = True) -> Iterator[Record]:
    lines: list[str] = []

    def noted() -> Iterator[str]:
        for line in iter(file.readline, ""):
            lines.append(line)
            yield line

    reader, row = csv.reader(noted(), delimiter=separator, skipinitialspace=True, strict=strict), first_row
    while True:
        try:
            cells = next(reader)
        except csv.Error:
            cells = None
        except StopIteration:
            return
        yield Record(row, cells, lines.copy())
        lines.clear()
        row += 1


def check_records(path: Path, rows: Iterator[Record], separator: str, width: int, *, failed: bool) -> None:
    """Raise FslError for a row that has too many cells, or whose stray quote swallows the rows below it.

    `failed` is True if pandas has already rejected the file.
    """
    long: list[Record] = []
    quoted = 0  # rows with a separator inside a cell
    starts: list[set[str]] = [set() for _ in range(width)]  # the kinds of first character in each column
    for record in rows:
        row, cells, lines = record
        if cells is None and (len(lines) > 1 or (failed and lines[0].count('"') % 2)):
            raise _stray(path, row)
        if failed and cells and any(cells[width:]):
            raise FslError(
                f"Row {row} of {path} has {len(cells)} cells, and its header {width}. "
                f"Put quotes around cells that hold {separator!r}."
            )
        if len(lines) > 1:
            long.append(record)
        elif cells:
            quoted += any(separator in cell for cell in cells)
            raw = lines[0].split(separator) if '"' not in lines[0] else cells
            for seen, cell in zip(starts, [*raw, *[""] * width], strict=False):
                seen.add(_start(cell))

    # Two stray quotes make one valid multi-line cell. Unlike in real text, its lines look like rows of the table.
    suspects = [record for record in long if _holds_rows(record, separator, starts)]
    # If other cells are properly quoted, a program wrote the file, so a resemblance over a few lines is chance.
    if quoted or len(long) > len(suspects):
        suspects = [record for record in suspects if len(record.lines) > FEW_LINES]
    if suspects and (width > 1 or len(long) <= 2):  # In a single column, any line looks like a row.
        raise _stray(path, suspects[0].row, " If the line breaks are meant, save the table as a workbook.")


def _holds_rows(record: Record, separator: str, starts: list[set[str]]) -> bool:
    quoted = next((i for i, cell in enumerate(record.cells or ()) if "\n" in cell or "\r" in cell), 0)

    def like_a_row(line: str) -> bool:
        cells = line.replace('"', "").split(separator)
        if not min(2, len(starts)) <= len(cells) <= len(starts):
            return False
        pairs = enumerate(zip([*cells, *[""] * len(starts)], starts, strict=False))
        return all(
            i == quoted or not seen or _start(cell) in {*seen, *[""] * (i < len(cells))} for i, (cell, seen) in pairs
        )

    alike = [like_a_row(line) for line in record.lines if line.strip()]
    return sum(alike) > max(1, len(alike) / 2)


def _start(cell: str) -> str:
    first = cell.rstrip("\r\n")[:1]
    return "a" if first.isalpha() else "0" if first.isdigit() or first in ("-", "+") else first


def _stray(path: Path, row: int, more: str = "") -> FslError:
    return FslError(
        f'Row {row} of {path} has a cell that begins with a quote (") and runs on past the end of the row. '
        f"Remove that quote, or put the cell in quotes and double those inside it.{more}"
    )

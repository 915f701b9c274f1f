"""Write the tables that users edit, as CSV, a workbook, Parquet or JSON Lines.

The first row's fingerprint ends in a checksum of all the cells, which later shows whether the file has been edited.
"""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

from fsl.data.answers.escaping import escaped
from fsl.data.suffixes import JSON, PARQUET, WORKBOOKS
from fsl.errors import FslError
from fsl.files import digest

Cells = Sequence[Sequence[Any]]  # the header, and then the rows
SHEET_ROWS, SHEET_COLUMNS, SHEET_TEXT = 2**20, 2**14, 2**15 - 1  # Excel's limits


def check_format(key: str, path: Path) -> None:
    if (suffix := path.suffix.lower()) != ".xlsx" and suffix in (*WORKBOOKS, ".json", ".gz", ".zip"):
        raise FslError(f"{key}={path} is in a format that fsl cannot write. Use .csv, .tsv, .xlsx, .parquet or .jsonl.")


def is_text(path: Path) -> bool:
    """Whether the file's suffix means CSV."""
    return path.suffix.lower() not in (*WORKBOOKS, *PARQUET, *JSON)


def csv_text(cells: Cells, separator: str = ",") -> str:
    text = io.StringIO()
    # The writer quotes only the characters of its own line ending, and a bare \r would split a row.
    bare = any("\r" in cell for row in cells for cell in row if isinstance(cell, str))
    csv.writer(text, delimiter=separator, lineterminator="\r\n" if bare else "\n").writerows(cells)
    return text.getvalue()


def write_sheet(file: IO[bytes], path: Path, cells: Cells, *, escape: bool = True) -> None:
    """Write the cells in the format given by the suffix of `path`. The last column must hold the fingerprints."""
    suffix = path.suffix.lower()

    def stored(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        cell = cell if cell.isascii() else cell.encode(errors="backslashreplace").decode()  # for file names
        return cell[:SHEET_TEXT] if suffix in WORKBOOKS else escaped(cell) if escape and is_text(path) else cell

    table = [[stored(cell) for cell in row] for row in cells]
    header, *rows = table
    if rows:
        rows[0][-1] += f".{_checksum(table)}"
    if suffix in WORKBOOKS:
        _write_workbook(file, path, table)
    elif suffix in PARQUET:
        import pandas as pd

        pd.DataFrame(rows, columns=header).to_parquet(file, index=False)
    elif suffix in JSON:
        file.writelines(
            f"{json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False)}\n".encode() for row in rows
        )
    else:
        file.write(csv_text(table, _separator(path)).encode())


def _separator(path: Path) -> str:
    return "\t" if path.suffix.lower() == ".tsv" else ","


def _write_workbook(file: IO[bytes], path: Path, cells: Cells) -> None:
    import xlsxwriter

    if len(cells) > SHEET_ROWS or len(cells[0]) > SHEET_COLUMNS:
        raise FslError(f"{path} would have more rows or columns than a workbook holds. Use .csv or .parquet.")
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet, text = book.add_worksheet("labels"), book.add_format({"num_format": "@"})
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, 1, 20, text)  # A label that is typed as 007 stays 007.
        for r, row in enumerate(cells):
            for c, cell in enumerate(row):
                if cell != "":
                    (sheet.write_string if isinstance(cell, str) else sheet.write_number)(r, c, cell)


def _checksum(cells: Iterable[Sequence[Any]]) -> str:
    return digest([[cell if isinstance(cell, str) else repr(float(cell)) for cell in row] for row in cells])[:8]


def untouched(path: Path) -> bool:
    """Whether the file is unchanged since `write_sheet` wrote it."""
    try:
        cells = _read(path)
        if len(cells) < 2:
            return not cells or (cells[0][:2] == ["id", "label"] and cells[0][-1] == "fingerprint")
        cells[1][-1], _, checksum = cells[1][-1].partition(".")
        return checksum == _checksum(cells)
    except Exception:  # If it cannot be parsed, fsl did not write it.
        return False


def _read(path: Path) -> list[list[Any]]:
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        from python_calamine import CalamineWorkbook

        with CalamineWorkbook.from_path(path) as book:
            return [row for name in book.sheet_names for row in book.get_sheet_by_name(name).to_python()]
    if suffix in PARQUET:
        import pandas as pd

        frame = pd.read_parquet(path)
        return [frame.columns.tolist(), *frame.to_numpy(object).tolist()]
    with path.open(encoding="utf-8", newline="") as file:
        if suffix in JSON:
            rows = [json.loads(line) for line in file]
            return [[*row] for row in rows[:1]] + [[*row.values()] for row in rows]
        return list(csv.reader(file, delimiter=_separator(path)))

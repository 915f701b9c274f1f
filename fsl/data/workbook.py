"""Find and read the sheet of a workbook that holds the table."""

import csv
import io
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fsl.console import say
from fsl.data.cells import cell_text, check_names, column_name, no_header
from fsl.data.delimited import HEADER_WITHIN, Header, find_header
from fsl.errors import FslError, unknown


class SeveralSheets(FslError):
    """More than one sheet matches, so reading just one could leave out rows."""


class Sheet(NamedTuple):
    name: str
    header: Header
    rows: list[list[Any]]  # below the header


def read_workbook(
    path: Path, required: Sequence[str], optional: Sequence[str], name: str | None, unlike: Collection[str]
) -> pd.DataFrame:
    """Read the sheet called `name`, or else the visible sheet whose header has the most of these columns.

    In a tie, a sheet that has all the columns in `unlike` loses. That tells a graph's nodes from its edges.
    """

    def fit(sheet: Sheet) -> tuple[bool, int, bool]:
        names = {*sheet.header.names}
        return {*required} <= names, len({*optional} & names), not (unlike and {*unlike} <= names)

    sheets = _sheets(path, required, optional, name)
    chosen = max(sheets, key=fit, default=None)
    if chosen is None or not fit(chosen)[0]:
        raise no_header(path, required)
    names = {*chosen.header.names} - {""}
    others = [sheet for sheet in sheets if sheet is not chosen and sheet.rows and fit(sheet)[2]]
    for other in others:
        # The unlabelled rows may be on a separate sheet, with no label column.
        lacking = names - (theirs := {*other.header.names} - {""})
        if fit(other) == fit(chosen) or (len(lacking) == 1 and lacking <= {*required} and names - lacking == theirs):
            raise SeveralSheets(
                f"{path} has a matching table on both the sheets '{chosen.name}' and '{other.name}'. Put all the rows "
                "on one sheet, and remove the other."
            )
    if any(fit(other)[0] for other in others):
        say(f"Only the sheet '{chosen.name}' of {path} is read.")
    check_names(path, chosen.header.names)
    return pd.DataFrame(
        chosen.rows, pd.RangeIndex(len(chosen.rows)) + chosen.header.row + 1, chosen.header.names, object
    )


def _sheets(path: Path, required: Sequence[str], optional: Sequence[str], name: str | None) -> list[Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    found = []
    with CalamineWorkbook.from_path(path) as book:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if name is None:
            sheets = [sheet for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        elif not (sheets := [sheet for sheet in sheets if column_name(sheet.name) == column_name(name)]):
            raise unknown("sheet", name, book.sheet_names)
        for sheet in sheets:
            rows = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
            top = io.StringIO(newline="")
            lines = ([column_name(cell_text(cell)) for cell in row] for row in rows[:HEADER_WITHIN])
            csv.writer(top, quoting=csv.QUOTE_ALL).writerows(lines)
            if header := find_header(path, top, required, optional) or find_header(path, top, (), optional):
                found.append(Sheet(sheet.name, header, rows[header.row :]))
    return found

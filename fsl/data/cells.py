"""Normalise a table's cells. In every format a cell is text, unless the file stores it as a number."""

import datetime
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fsl.data.dataset import tidy
from fsl.errors import FslError

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)  # uses far less memory than Python strings
EXACT = 2**53  # A larger integer would lose digits as a float.


def column_name(text: str) -> str:
    return " ".join(tidy(text.lstrip("\ufeff")).casefold().split())


def check_names(path: Path, names: Sequence[str]) -> None:
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise FslError(f"{path} has two columns called '{twice[0]}'. Rename one.")


class MissingColumns(FslError):
    """No row of the file has all the required column names."""


def no_header(path: Path, required: Sequence[str]) -> FslError:
    if not required:
        return FslError(f"{path} has no header with rows below it. Name its columns in its first row.")
    names = " and ".join(f"'{name}'" for name in required)
    fault = "lacks at least one of the columns" if len(required) > 1 else "has no column named"
    return MissingColumns(f"{path} {fault} {names}. Rename yours in the header row.")


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))  # A workbook stores the id 7 as 7.0.
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return value.decode() if isinstance(value, bytes) else str(value)


def texts(column: pd.Series) -> pd.Series:
    """Return each cell as the text that a CSV file would hold, with "" for a missing value."""
    codes, values = pd.factorize(column)
    cells = np.array([*(tidy(cell_text(value)) for value in values.tolist()), ""], object)
    return pd.Series(cells[codes], column.index, object, column.name)


def tidied(column: pd.Series) -> pd.Series:
    """Strip outer spaces, and make empty cells missing. Dates and booleans become text."""
    if column.dtype.kind in "iuf":
        return column
    if isinstance(column.dtype, pd.StringDtype):
        if not column.str.contains(r"^[^!-~]|[^!-~]$|[^\x00-\x7f]|^$").any():
            return column.astype(TEXT)
    elif any(stored := [type(cell) in (int, float) and cell == cell for cell in column.tolist()]):
        others = texts(column.astype(object).mask(stored))
        cells = column.astype(object).where(stored, others.where(others != "", None))
        exact = (others == "").all() and all(abs(cell) < EXACT for cell in cells[stored])
        return cells.astype(float) if exact else cells
    cells = texts(column)
    return cells.mask(cells == "").astype(TEXT)

"""Parse columns of numbers that may have decimal commas, thousands separators, currency signs and missing values."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from fsl.console import say
from fsl.data.cells import texts
from fsl.errors import FslError

MISSING_MARKERS = {
    "",
    "na",
    "n/a",
    "n.a.",
    "<na>",
    "nan",
    "null",
    "none",
    "\\n",
    "?",
    "-",
    "–",
    "—",
    ".",
    "#n/a",
    "#div/0!",
}
MISSING_MARKERS |= {"#value!", "#ref!", "#num!", "#name?", "#null!"}
TRUTH = {"true": "1", "false": "0"}
MOSTLY = 0.95  # A column is numeric if this fraction of its cells are numbers. The rest are taken for typos.
_NUMBER = r"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d+)(?:[{point}]\d*)?|[{point}]\d+)(?:e[+-]?\d+)?%?"
PATTERNS = {
    ".": _NUMBER.format(group=",", point=".") + "|[+-]?inf(?:inity)?",
    ",": _NUMBER.format(group=".", point=","),
}
AMBIGUOUS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}%?"  # 1,234 can mean 1.234 or 1234.
OTHER = {".": ",", ",": "."}


@dataclass(frozen=True)
class NumberFormat:
    """How a column's numbers were written at fitting time. It decides what 1,234 means in later rows."""

    point: str = "."  # the decimal mark
    grouped: bool = False  # whether the other mark was used as a thousands separator
    semicolons: bool = False  # whether the file's separator was ";", as is usual where the decimal mark is a comma
    whole: bool = False  # whether every value was an integer


def number_formats(frame: pd.DataFrame, names: Sequence[str], forced: Collection[str] = ()) -> dict[str, NumberFormat]:
    """Return the format of each numeric column in `names`, and of every column in `forced`.

    A value such as 3,5 reveals a column's decimal mark. If a column has no such value, the other columns decide, or
    else the file's separator does.
    """
    columns = {
        name: _cells(frame[name])
        for name in dict.fromkeys([*names, *forced])
        if name in forced or _numeric(frame[name])
    }
    evident = {name: _evident_mark(cells) for name, cells in columns.items()}
    marks, semicolons = {*filter(None, evident.values())}, frame.attrs.get("separator") == ";"
    usual = marks.pop() if len(marks) == 1 else None
    formats = {}
    for name, cells in columns.items():
        point = evident[name] or usual or _guessed_mark(cells, semicolons)
        grouped, pointed = (bool(cells.str.contains(mark, regex=False).any()) for mark in (OTHER[point], point))
        whole = not pointed and not (_stored(frame[name]) % 1 > 0).any()
        formats[name] = NumberFormat(point, grouped, semicolons, whole)
    return formats


def read_numbers(column: pd.Series, form: NumberFormat) -> tuple[np.ndarray, np.ndarray]:
    """Return the values, with NaN where one is missing, and a mask of the filled cells that are not finite numbers."""
    semicolons = column.attrs["separator"] == ";" if "separator" in column.attrs else form.semicolons
    cells, values = _cells(column), _stored(column)
    if len(cells):
        point = _evident_mark(cells) or _confirmed_mark(cells, form, semicolons)
        values[cells.index] = _parsed(cells, point)
    unread = np.abs(values) > np.finfo(np.float32).max
    unread[cells.index] |= np.isnan(values[cells.index])
    return np.where(unread, np.nan, values), unread


def _stored(column: pd.Series) -> np.ndarray:
    """Return the cells that are stored as numbers, as in a workbook or DataFrame, with NaN for the others."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan, copy=True)
    if isinstance(column.dtype, pd.StringDtype) or pd.api.types.infer_dtype(column) == "string":
        return np.full(len(column), np.nan)
    return np.array([cell if isinstance(cell, int | float | np.number) else np.nan for cell in column], float)


def _text_cells(column: pd.Series) -> pd.Series:
    """Return the filled cells that are not stored as numbers, as text indexed by position."""
    rows = np.flatnonzero(np.isnan(_stored(column)) & column.notna().to_numpy())
    cells = column if len(rows) == len(column) else column.iloc[rows]
    cells = cells if isinstance(cells.dtype, pd.StringDtype) else texts(cells)
    return pd.Series(cells.array, rows, "string[pyarrow]", column.name)


def _floats(cells: pd.Series) -> np.ndarray | None:
    """The fast path: parse the cells if all are plain numbers such as 1234.5, or else return None."""
    with suppress(pa.ArrowInvalid):
        if not np.isnan(values := pa.array(cells.array).cast(pa.float64()).to_numpy(zero_copy_only=False)).any():
            return values
    return None


def _cells(column: pd.Series) -> pd.Series:
    """Return the text cells without missing values or currency signs. The accounting forms (5) and 5- become -5."""
    if _floats(cells := _text_cells(column)) is not None:
        return cells
    cells = cells.str.strip().str.lower()
    cells = cells[~cells.isin(MISSING_MARKERS)].replace(TRUTH)
    cells = cells.str.normalize("NFKC").str.replace("−", "-").str.replace(" %", "%")
    cells = cells.str.replace(" ?[$€£¥₹] ?", "", regex=True)
    return cells.str.replace(r"^\((.+)\)$", r"-\1", regex=True).str.replace("^(.+)-$", r"-\1", regex=True)


def _fits(cells: pd.Series, pattern: str) -> np.ndarray:
    return cells.str.fullmatch(f"(?i:{pattern})").to_numpy(bool)


def _numeric(column: pd.Series) -> bool:
    def share(some: pd.Series) -> float:
        cells, stored = _cells(some), (~np.isnan(_stored(some))).sum()
        if _floats(cells) is not None:
            return 1
        return (stored + _fits(cells, "|".join(PATTERNS.values())).sum()) / (stored + len(cells))

    # Test a sample first, to avoid matching the patterns against a long column of text.
    return (len(column) <= 1000 or share(column.iloc[::100]) > 0) and share(column) >= MOSTLY


def _evident_mark(cells: pd.Series) -> str | None:
    """Return the decimal mark if some cells can be read in only one way, or else None."""
    if _floats(cells) is not None:  # No cell has a comma, and the long patterns are slow.
        dotted = cells[cells.str.contains(".", regex=False)]
        return None if _fits(dotted.head(20), AMBIGUOUS).all() and _fits(dotted, AMBIGUOUS).all() else "."
    point, comma = (_fits(cells, pattern).sum() for pattern in PATTERNS.values())
    return None if point == comma else "." if point > comma else ","


def _guessed_mark(cells: pd.Series, semicolons: bool) -> str:
    ambiguous = cells[_fits(cells, AMBIGUOUS)]
    commas = ambiguous.str.contains(",").any()
    # In a file with semicolons, 1.200 in the same column as 850 means 1200.
    point = "," if semicolons and (commas or ambiguous.empty or _fits(cells, r"[+-]?\d{3}").any()) else "."
    if commas or (point == "," and len(ambiguous)):
        value = ambiguous.iloc[0]
        say(
            f"The column '{cells.name}' has '{value}', which is read as {_parsed(ambiguous, point)[0]:g}. "
            "If that is wrong, write its numbers like 1234.5, and save the file with commas between its cells."
        )
    return point


def _confirmed_mark(cells: pd.Series, form: NumberFormat, semicolons: bool) -> str:
    """Return the fitted decimal mark. Raise FslError if these cells may have been saved with the other mark."""
    doubtful = cells[_fits(cells, AMBIGUOUS)]
    if semicolons == form.semicolons or semicolons == (form.point == ","):
        # In a column of integers, a thousands separator is plausible, but three decimals are not.
        unexpected = form.point if form.whole else OTHER[form.point]
        doubtful = doubtful[doubtful.str.contains(unexpected, regex=False) & (form.whole or not form.grouped)]
    if len(doubtful):
        raise FslError(
            f"The column '{cells.name}' has '{doubtful.iloc[0]}', where the mark may be a decimal mark or a thousands "
            f"separator. Write such a number as 1234 or as 1{form.point}2340, whichever is meant."
        )
    return form.point


def _parsed(cells: pd.Series, point: str) -> np.ndarray:
    """Parse the cells with this decimal mark. A cell that is valid only with the other mark is read with that one."""
    if point == "." and (plain := _floats(cells)) is not None:
        return plain
    values = np.full(len(cells), np.nan)
    for mark in (OTHER[point], point):
        fits = _fits(cells, PATTERNS[mark])
        digits = cells[fits].str.replace(f"[{OTHER[mark]} '’%]", "", regex=True).str.replace(",", ".")
        values[fits] = np.array(digits.tolist(), float)
    return values / np.where(cells.str.endswith("%").to_numpy(bool), 100, 1)

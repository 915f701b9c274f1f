"""Infer each column's type and format in `fit`, and apply them unchanged to all later rows."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from fsl.console import say
from fsl.data.answers.fingerprints import photo_path
from fsl.data.cells import texts
from fsl.data.dataset import visible
from fsl.data.numbers import MISSING_MARKERS, NumberFormat, number_formats, read_numbers
from fsl.errors import FslError, term
from fsl.labelling import dates
from fsl.labelling.features import hashes
from fsl.labelling.texts import UNSPACED
from fsl.labelling.views import sample

MAX_CATEGORIES = 100
TYPE_FRACTION = 0.9  # If this fraction of a column is dates or photo paths, the other cells count as invalid.
# Include everything that pandas reads as missing, so that a file and its DataFrame give the same predictions.
MISSING = (MISSING_MARKERS - {"-", "–", "—", "."}) | {"#na", "#n/a n/a", "-nan", "??", "???", "#nv"}
MISSING_IN_FORMAT_1 = {"?", "??", "???", "NaN", "nan", "<NA>", "\\N", "#N/A", "#NV", "#VALUE!", "#REF!", "#NAME?"}
MISSING_IN_FORMAT_1 |= {"#DIV/0!"}
PHOTO_NAME = r"(?i).+\.(jpe?g|jfif|png|gif|bmp|tiff?|webp|hei[cf]|avif|p[pgb]m)"
TABLE_INDEX = r"unnamed: \d+(\.\d+)?"  # the name that pandas gives an index column when it reads its own CSV


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # text, category, name, number, date or photo
    number: NumberFormat = field(default_factory=NumberFormat)
    day_first: bool | None = None
    zeros: bool = False  # whether leading zeros distinguish codes, as in 07 and 007
    verbatim: bool = False  # skip normalisation, as labellers in format 1 do: "Paris." then differs from "Paris"
    mistakes: Sequence[int] = ()  # hashes of the invalid cells seen in `fit`, which count as missing

    def read(self, cells: pd.Series) -> np.ndarray:
        """Parse the cells. Numbers and dates become floats (NaN if missing), and the rest text ("" if missing)."""
        values, invalid = self._parse(cells)
        if invalid.any():
            found = texts(cells[invalid])
            for row, cell in found[~np.isin(hashes(found), self.mistakes)].head(1).items():
                raise FslError(f"The column '{self.name}' has '{cell}' in the row '{row}', {self._error_text()}")
        return values

    def _error_text(self) -> str:
        if self.kind == "photo":
            return "which is not a file. The column holds photo paths, relative to the table's folder. Fix that cell."
        if self.kind == "number":
            return "but was fitted as numbers. Fix that cell, or leave it empty."
        order = {None: "", True: " with the day first", False: " with the month first"}[self.day_first]
        return f"which is not a date, or is ambiguous. It was fitted as dates{order}. Write them like 2025-12-31."

    def _parse(self, cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Return the values, and a mask of the non-empty cells that cannot be parsed."""
        fine = np.zeros(len(cells), bool)
        if self.kind == "number":
            if is_numeric_dtype(cells):
                values = cells.to_numpy(float, na_value=np.nan)
                return np.where(np.abs(values) <= np.finfo(np.float32).max, values, np.nan), fine
            values, invalid = read_numbers(cells, self.number)
            invalid[invalid] = ~texts(cells[invalid]).str.fullmatch(r"(?i)[+-]?inf(inity)?").to_numpy(bool)
            return values, invalid
        written = texts(cells)
        if self.kind in ("category", "name", "text"):
            places, distinct = pd.factorize(written)
            return np.array([self.spelling(cell) for cell in distinct], object)[places], fine
        filled = ~written.str.lower().isin(MISSING_MARKERS | MISSING).to_numpy()
        if self.kind == "date":
            days = dates.read_days(written, self.day_first)
            return days, filled & np.isnan(days)
        paths = np.array([_photo_path(cell, cells) for cell in written], object)
        return paths, filled & (paths == "")

    def spelling(self, cell: str) -> str:
        """Normalise a cell, so that different spellings of one value compare equal."""
        if self.verbatim:
            return "" if cell in MISSING_IN_FORMAT_1 and self.name != "text" else cell
        if cell[:12].casefold() in MISSING:
            return ""
        if self.kind == "text":
            return cell
        plain = cell if cell.isascii() else unicodedata.normalize("NFKC", visible(cell))
        plain = " ".join(plain.casefold().split())
        plain = plain.rstrip(".,;。 ") or plain
        if whole := re.fullmatch(r"([0-9]+)(\.0+)?", plain):
            return whole[1] if self.zeros else whole[1].lstrip("0") or "0"
        return plain


def read_columns(frame: pd.DataFrame, columns: Iterable[Column]) -> dict[str, np.ndarray]:
    values = {}
    for column in columns:
        if column.name not in frame:
            raise FslError(f"The table lacks the column '{column.name}', which the labeller was fitted on. Add it.")
        values[column.name] = column.read(frame[column.name])
    return values


def fit_columns(frame: pd.DataFrame, named: Mapping[str, str]) -> list[Column]:
    """Infer the columns that are not constant, sorted by name. `named` holds the types that the user set."""
    written = [name for name in frame if not is_numeric_dtype(frame[name])]
    untyped = [name for name in written if name not in named and not _is_code(frame[name])]
    formats = number_formats(frame, untyped, [name for name in written if named.get(name) == "number"])
    found = []
    for name in sorted(frame):
        cells = frame[name]
        kind = named.get(name) or ("number" if name in formats or name not in written else _infer_type(cells))
        column = Column(name, kind, formats.get(name, NumberFormat()))
        if kind == "date":
            column = replace(column, day_first=dates.day_first(texts(cells)))
        if kind in ("category", "name"):
            codes = [cell for cell in texts(cells).unique() if re.fullmatch("[0-9]+", cell)]
            column = replace(column, zeros=len({code.lstrip("0") for code in codes}) < len(codes))
        values, invalid = column._parse(cells)
        if kind == "number" and name not in named and not invalid.any() and dates.are_serials(name, values):
            column = Column(name, "date")
        if invalid.any():
            column = _with_invalid_cells(column, texts(cells[invalid]), cells.notna().sum())
        if pd.Series(values).nunique(dropna=kind == "number") > 1:
            found.append(column)
    return found


def is_row_numbers(name: str, values: np.ndarray) -> bool:
    """Whether a numeric column is just a row counter that starts at 0 or 1."""
    if re.fullmatch(TABLE_INDEX, name):
        return bool((values % 1 == 0).all()) and len(np.unique(values)) == len(values)
    return len(values) >= 20 and values.min() in (0, 1) and bool((np.diff(np.sort(values)) == 1).all())


def _with_invalid_cells(column: Column, cells: pd.Series, filled: int) -> Column:
    """Record the invalid `cells` as missing values, or raise an error if there are too many."""
    what = {"number": "number", "date": "date", "photo": "file"}[column.kind]
    about = f"The column '{column.name}' has '{cells.iloc[0]}' in the row '{cells.index[0]}', which is not a {what}"
    if len(cells) > filled / 2:
        raise FslError(f"{about}, like most of its cells. Fix them, or set its type with {term('columns')}.")
    if column.kind == "date" and (mixed := cells[cells.str.contains(r"^\d\d?[/.-]\d\d?[/.-]\d\d")]).size > filled / 50:
        raise FslError(
            f"The column '{column.name}' has dates with the day first and with the month first, such as "
            f"'{mixed.iloc[0]}'. Write them like 2025-12-31."
        )
    say(f"{about}. {len(cells)} such cell(s) count as missing.")
    return replace(column, mistakes=np.unique(hashes(cells)).tolist())


def _sample_cells(cells: pd.Series) -> pd.Series:
    """A sample of the non-empty cells, as text."""
    filled = cells.dropna()
    some = texts(filled.iloc[sample(len(filled), 2000)])
    return some[~some.str.lower().isin(MISSING_MARKERS | MISSING)]


def _is_code(cells: pd.Series) -> bool:
    """Whether leading zeros, as in 00417, mark the digits as codes rather than numbers. One stray 05 does not."""
    if isinstance(cells.dtype, pd.StringDtype) and not cells.str.match(r"\s*0\d").any():  # a fast path
        return False
    padded = (some := _sample_cells(cells)).str.fullmatch(r"0\d+")
    return bool(padded.any() and (padded.mean() > 0.05 or some.str.len().nunique() == 1))


def _infer_type(cells: pd.Series) -> str:
    """Infer the type of a column that is not numeric."""
    if (some := _sample_cells(cells)).empty:
        return "category"
    if (written := dates.is_written_as_date(some)).mean() > 1 - TYPE_FRACTION:
        read = np.isfinite(dates.read_days(some, True)) | np.isfinite(dates.read_days(some, False))
        if read.mean() > TYPE_FRACTION and read[written].any():
            return "date"
    if (
        some.str.fullmatch(PHOTO_NAME).mean() > TYPE_FRACTION
        and some.map(lambda cell: _photo_path(cell, cells) != "").mean() > 0.5
    ):
        return "photo"
    words = some.str.count(rf"\s+|[\u3040-\u9fff]{{2}}|{UNSPACED}{{5}}").mean() + 1
    distinct = texts(cells.drop_duplicates())
    if words < 4 and len(distinct) <= 10 * MAX_CATEGORIES:
        values = {*map(Column("", "category").spelling, distinct)} - {""}
        if len(values) <= min(MAX_CATEGORIES, max(cells.notna().sum() / 4, 3)):
            return "category"
    return "name" if words < 3 or not some.str.contains(r"\w").any() else "text"


def _photo_path(cell: str, cells: pd.Series) -> str:
    """The path of the file that `cell` names, or "" if there is none."""
    return str(photo_path(cell, Path(cells.attrs.get("folder", "."))) or "")

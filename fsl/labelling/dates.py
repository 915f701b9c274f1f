"""Parse dates in any common format. The only thing learned from a column is whether the day precedes the month."""

import re
import warnings

import numpy as np
import pandas as pd

# A day and a month in either order, and then the year
NUMERIC = r"(?<![\d/.:-])(\d\d?)[/.-](\d\d?)[/.-](?:\d{4}|\d\d)(?!\d)"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# pandas also parses "3", "May" and "1.2.3", filling in today's date, so cells must match this pattern first.
_DATE = re.compile(
    rf"^\d{{4}}[/.-]\d\d?[/.-]\d\d?(?!\d)|^(?:19|20)\d\d[/.-]\d\d?$|^\d{{8}}T|(?!\d\.\d\d?\.\d\d$){NUMERIC}"
    rf"|\b{_MONTH}\b.*\d{{4}}|\d[ /-]?{_MONTH}[ /-]?\d\d|\b{_MONTH}\.? \d\d?, \d\d",
    re.IGNORECASE,
)
EXCEL_EPOCH = 25569  # Excel's serial number for 1970-01-01
SERIALS = (10_000, 80_000)  # from 1927 to 2119
YEAR = 365.2425


def day_first(cells: pd.Series) -> bool | None:
    """Whether the day comes before the month in cells like 03/04/2025, or None if there are no such cells."""
    first, second = _parts(cells)
    if np.isnan(first).all():
        return None
    if (days := (first > 12).sum()) != (months := (second > 12).sum()):
        return bool(days > months)
    return bool(_is_dotted(cells).any())


def _is_dotted(cells: pd.Series) -> np.ndarray:
    """Which cells look like 03.04.2025. Countries that use dots put the day first."""
    return cells.str.match(r"\d\d?\.\d\d?\.").to_numpy(bool)


def are_serials(name: str, values: np.ndarray) -> bool:
    """Whether a numeric column holds Excel date serials. The column's name must suggest a date."""
    called = re.search(r"(^|[\W_])(date|datum|day|time|(time)?stamp|created|updated)($|[\W_])|.date$|_(at|on)$", name)
    filled = values[np.isfinite(values)]
    return bool(called and len(filled) and (filled > EXCEL_EPOCH).all() and (filled < EXCEL_EPOCH + 80 * YEAR).all())


def is_written_as_date(cells: pd.Series) -> np.ndarray:
    return np.array([_DATE.search(cell) is not None for cell in _from_cjk(cells)], bool)


def read_days(cells: pd.Series, order: bool | None) -> np.ndarray:
    """Return days since 1970. A cell that is empty, invalid or contradicts `order` (see `day_first`) gives NaN."""
    places, distinct = pd.factorize(cells)
    cells = _from_cjk(pd.Series(distinct, dtype=object))
    serials = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").to_numpy(float)
    days = np.where((serials > SERIALS[0]) & (serials < SERIALS[1]), serials - EXCEL_EPOCH, np.nan)

    written = is_written_as_date(cells) | cells.str.fullmatch(r"(19|20)\d{6}").to_numpy(bool)
    year_first = cells.str.match(r"\d{4}").to_numpy(bool)
    days[written & year_first] = _parsed(cells[written & year_first], "ISO8601", False)
    for rows, first in ((year_first, False), (~year_first, order is not False)):
        rows = rows & written & np.isnan(days)
        days[rows] = _parsed(cells[rows], "mixed", first)

    first, second = _parts(cells)
    if order is None:
        days[(first <= 12) & (second <= 12) & (first != second) & ~_is_dotted(cells)] = np.nan
    else:
        days[(second if order else first) > 12] = np.nan
    return days[places]


def calendar(days: np.ndarray) -> np.ndarray:
    """Date features: the day number, and cyclic encodings of the time of year, of week and of day."""
    angles = 2 * np.pi * (days[:, None] / [YEAR, 7, 1] % 1)
    return np.hstack([days[:, None], np.cos(angles), np.sin(angles)])


def _from_cjk(cells: pd.Series) -> pd.Series:
    """Rewrite Chinese, Japanese and Korean dates as year-month-day."""
    return cells.str.replace(r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]", r"\1-\2-\3", regex=True)


def _parts(cells: pd.Series) -> np.ndarray:
    return cells.str.extract(NUMERIC).to_numpy(float, na_value=np.nan).T


def _parsed(cells: pd.Series, form: str, first: bool) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # pandas warns about time zone names.
        dates = pd.to_datetime(cells, format=form, dayfirst=first, errors="coerce", utc=True)
    return (dates.dt.tz_localize(None).to_numpy("datetime64[ms]") - np.datetime64(0, "ms")) / np.timedelta64(1, "D")

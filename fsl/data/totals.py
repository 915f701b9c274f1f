"""Detect rows of totals in a table. They would otherwise become items, and their labels would become classes."""

import numpy as np
import pandas as pd

from fsl.console import silenced
from fsl.data.cells import texts
from fsl.data.numbers import number_formats, read_numbers
from fsl.data.spreadsheet import Spreadsheet

TOTAL = r"(?i)(grand |sub-?)?(totals?|totale?|totaal|sum|summe|gesamt|итого|合计|合計)\s*:?"
NUMBER = r"[-+$€£]?[\d.,' ]+%?"


def without_totals(sheet: Spreadsheet, id_: str, label: str) -> Spreadsheet:
    """Drop the rows that are certainly totals, and raise FslError for one that may be. "Total" can also be a name."""
    rows = sheet.rows
    words = {name: texts(rows[name]) for name in rows if name in (rows.columns[0], id_, label)}
    named_total = pd.Series(False, rows.index)
    for cells in words.values():
        found = cells[cells.astype("string[pyarrow]").str.fullmatch(TOTAL).to_numpy(bool)]
        # A word that is repeated in its column is a category or a class.
        named_total[found.index[~found.duplicated(keep=False) | found.str.match("(?i)grand|sub")]] = True
    if not named_total.any():
        return sheet

    labels = words.get(label, pd.Series("", rows.index))
    others, candidates = rows[~named_total], rows[named_total].apply(texts)
    naming = candidates.apply(lambda cells: cells.str.fullmatch(TOTAL))
    figures = candidates.apply(lambda cells: cells.str.fullmatch(NUMBER))
    has_class = labels[named_total].isin({*labels[~named_total]} - {""})
    matches = _sums(sheet, named_total).reindex(columns=rows.columns, fill_value=False)
    if label in rows:  # A total may count the labels, or add them up if they are numbers.
        has_class |= (labels[named_total] != "") & ~naming[label] & ~figures[label]
        matches[label] |= labels[named_total].isin([str(len(others)), str((labels[~named_total] != "").sum())])
    proven = ~has_class & ((matches & figures).sum(axis=1) > figures.sum(axis=1) / 2)

    bare = (naming | figures | (candidates == "")).all(axis=1)
    is_item = id_ in rows and (candidates[id_] != "") & ~naming[id_]
    doubtful = ~proven & ~has_class & bare & ~np.asarray(is_item, bool)
    # The word is the item's only content, so it is an item unless it has a label.
    if len(rows.columns.drop(label, errors="ignore")) == 1:
        doubtful &= labels[named_total] != ""
    sheet.refuse(doubtful, "may be a total. Remove it or, if it is an item, give it an id that is not that word.")
    return sheet.without(proven.reindex(rows.index, fill_value=False), "is a total")


def _sums(sheet: Spreadsheet, named_total: pd.Series) -> pd.DataFrame:
    """Mark the numbers in the `named_total` rows that equal the sum of their column's other rows."""
    rows, found = sheet.rows, {}
    with silenced():
        formats = number_formats(rows[~named_total], list(rows.columns))
    for name, form in formats.items():
        values = read_numbers(rows[name], form)[0]
        if np.count_nonzero(np.nan_to_num(values[~named_total])) > 1:
            found[name] = np.isclose(values[named_total], np.nansum(values[~named_total]), rtol=1e-3)
    return pd.DataFrame(found, rows.index[named_total], dtype=bool)

"""Read a user's table of items, and the table of edges between them."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fsl.console import say, silenced
from fsl.data.cells import MissingColumns, column_name, texts, tidied
from fsl.data.dataset import tidy
from fsl.data.labels import read_label_column, whole
from fsl.data.numbers import number_formats, read_numbers
from fsl.data.source import Columns, Source
from fsl.data.spreadsheet import Spreadsheet, read_spreadsheet
from fsl.data.suffixes import WORKBOOKS
from fsl.data.totals import without_totals
from fsl.data.workbook import SeveralSheets
from fsl.errors import FslError, term

ESCAPED = re.compile(r"'(?= *[=+\-@\t\r])")  # the apostrophe that stops a spreadsheet from running a formula


@dataclass(frozen=True, eq=False)
class ItemTable:
    path: Path
    frame: pd.DataFrame  # the feature columns, indexed by id, with lower-case names
    cells: pd.DataFrame  # the same, plus the id column and the ignored columns
    labels: list[str | None]
    rows: np.ndarray  # each item's row, as a spreadsheet numbers it
    numbered: bool  # whether the row numbers are the ids, because the table has no id column


def read_items(
    path: Path,
    source: Source,
    *,
    need_labels: bool = True,
    classes: Collection[str] = (),
    multilabel: bool | None = None,
) -> ItemTable:
    """Read the items in file order, without inferring types: `007`, `NA` and `3,5` stay text, and only "" is missing.

    A cell is a number only if the file stores it as one. The frame's `attrs` hold the file's `folder`, and a CSV file's
    `separator`. See `read_label_column` for `classes` and `multilabel`.
    """
    columns = source.columns or Columns()
    id_, label, text = (column_name(name) for name in (columns.id, columns.label, columns.text))
    ignored = [column_name(name) for name in columns.ignore]
    keys = ["id"] * (columns.id != Columns().id) + ["label"] * need_labels
    with _required(columns, keys) as required:
        sheet = _item_rows(path, source, required, [id_, label, text, *ignored]).without_headers()
    for key, name in [("text", text)] * (columns.text != Columns().text) + [("ignore", name) for name in ignored]:
        if name not in sheet.rows:
            say(f"{path} has no column '{name}', which {term(f'columns.{key}')} names.")
    if sheet.rows.empty or (sheet := without_totals(sheet, id_, label)).rows.empty:
        raise FslError(f"{path} lists no items. Add them below its header.")

    rows = sheet.rows
    if numbered := id_ not in rows:
        say(
            f"{path} has no column '{id_}', so an item's id is its row as a spreadsheet numbers it. "
            f"To take the ids from another column, set {term('columns.id')}=NAME."
        )
        ids = [str(row) for row in rows.index]
    else:
        sheet.refuse(rows[id_] == "", "has no id. Give it one, or remove the row.")
        sheet.refuse(rows[id_].duplicated(), "repeats the id '{value}'. Keep one row for each item.")
        ids = rows[id_].tolist()
    labels: list[str | None] = [None] * len(ids)
    if label in rows:
        if numbered:
            _refuse_footnotes(sheet, label)
        labels = read_label_column(sheet, label, source.missing, classes, multilabel=multilabel, all_items=True)

    cells = rows.drop(columns=label, errors="ignore").set_axis(pd.Index(ids, object, name="id"))
    for name in {id_, text, *ignored} & {*cells.columns}:
        cells[name] = tidied(cells[name])
    cells.attrs["folder"] = str(path.absolute().parent)
    frame = cells[[name for name in cells if name not in ignored and (name != id_ or name == text)]]
    return ItemTable(path, frame, cells, labels, rows.index.to_numpy(), numbered)


@contextmanager
def _required(columns: Columns, keys: Sequence[str]) -> Iterator[list[str]]:
    """Yield the names of these columns. If the file lacks them, the error says which settings rename them."""
    try:
        yield [column_name(getattr(columns, key)) for key in keys]
    except MissingColumns as error:
        settings = " and ".join(f"{term(f'columns.{key}')}=NAME" for key in keys)
        raise FslError(f"{error} Or set {settings}.") from None


def _item_rows(path: Path, source: Source, required: Sequence[str], named: Sequence[str]) -> Spreadsheet:
    if source.sheet and path.suffix.lower() not in WORKBOOKS:
        raise FslError(
            f"{term('sheet')}={source.sheet} has no effect on {path}, which is not a workbook. Leave it out."
        )
    graph = source.columns or Columns() if source.name == "graph" else None
    try:
        return read_spreadsheet(path, required, named, encoding=source.encoding, sheet=source.sheet, graph=graph)
    except SeveralSheets as error:
        raise FslError(f"{error} Or name the one to read with {term('sheet')}.") from None


def _refuse_footnotes(sheet: Spreadsheet, label: str) -> None:
    """Reject a footnote below the table. It is in the first column, so if that holds labels it would become a class."""
    rows = sheet.rows
    if rows.columns[0] == label and len(rows.columns) > 1:
        lone = rows[~rows[label].duplicated(keep=False)]
        empty = lone.drop(columns=label).apply(texts).eq("").all(axis=1)
        sheet.refuse(empty.rename(label), "has nothing but the label '{value}'. Complete the row, or remove it.")


def read_edges(path: Path, source: Source, items: ItemTable) -> pd.DataFrame:
    """Return the edges, with the columns source and target (node ids) and weight. A weight of 0 means no edge."""
    columns = source.columns or Columns()
    ends, weight = [column_name(columns.source), column_name(columns.target)], column_name(columns.weight)
    if items.numbered:
        raise FslError(
            f"{items.path} has no column '{columns.id}' for the edges to refer to. "
            f"Add one, or name yours with {term('columns.id')}."
        )
    ids = items.frame.index
    with _required(columns, ["source", "target"] + ["weight"] * (columns.weight != Columns().weight)) as required:
        sheet = read_spreadsheet(path, required, encoding=source.encoding, counts_as="edges", graph=columns)
    if ids.isin(ends).sum() < 2:  # A flow network may have nodes called "source" and "target".
        sheet = sheet.without_headers()

    edges = {}
    for key, end in zip(("source", "target"), ends, strict=True):
        found = positions(ids, sheet.rows[end])
        advice = "Add that node, or remove the row."
        sheet.refuse(found < 0, f"has the {end} '{{value}}', which is not an id in {items.path.name}. {advice}")
        edges[key] = pd.Series(ids.to_numpy()[found], dtype=object)
    if weight in sheet.rows and weight not in ends and (texts(sheet.rows[weight].dropna().head(1)) != "").any():
        values = read_numbers(sheet.rows[weight], number_formats(sheet.rows, [], forced=[weight])[weight])[0]
        weights = pd.Series(values, sheet.rows.index, name=weight)
        sheet.refuse(weights < 0, "has the negative weight {value}. Weights must be 0 or more.")
        sheet.refuse(
            weights.isna(), "has a weight that is empty or not a finite number. Give it one, or 0 for no edge."
        )
        return pd.DataFrame(edges | {"weight": values})
    some = sheet.rows.head(1000).dropna(axis=1, how="all")
    with silenced():
        unread = [*number_formats(some, [name for name in some if name not in ("id", *ends)])]
    if unread:
        say(f"The column '{unread[0]}' of {path} is not read. If it holds weights, set {term('columns.weight')}.")
    return pd.DataFrame(edges).assign(weight=1.0)


def unescaped(cell: str) -> str:
    return tidy(cell[1:]) if ESCAPED.match(cell) else cell


def positions(ids: pd.Index, column: pd.Series) -> pd.Series:
    """Return each cell's position in `ids`, or −1. Without an exact match, 7.0 matches 7, and '=a matches =a."""
    found = ids.get_indexer(pd.Index(column, object))
    if (lost := found < 0).any():
        spelled: dict[str, int] = {}
        for i, name in enumerate(ids):
            key = whole(tidy(name.encode(errors="backslashreplace").decode()))  # as fsl writes a file name
            spelled[key] = -1 if key in spelled else i
        found[lost] = [spelled.get(whole(unescaped(cell)), -1) for cell in column[lost]]
    return pd.Series(found, column.index, name=column.name)

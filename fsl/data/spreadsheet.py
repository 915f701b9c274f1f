"""Read a table from CSV, a workbook, JSON Lines, Parquet, GraphML or GEXF. Every format gives the same result."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fsl.console import say
from fsl.data.cells import cell_text, check_names, column_name, no_header, texts, tidied
from fsl.data.dataset import check_size
from fsl.data.delimited import Layout, check_length, find_header, read_rows
from fsl.data.encoding import encoding_of, opened
from fsl.data.graph_xml import read_graph_xml
from fsl.data.records import read_json, read_parquet
from fsl.data.source import Columns
from fsl.data.suffixes import GRAPHS, JSON, PARQUET, WORKBOOKS
from fsl.data.workbook import read_workbook
from fsl.errors import FslError, reading, term

MAX_BYTES = 20 * 10**9
SMALL_BYTES = 10**6  # Up to this size, parse the file without counting its rows first.
KINDS = {WORKBOOKS: "a workbook", PARQUET: "a Parquet file", JSON: "JSON Lines", GRAPHS: "a graph"}


@dataclass(frozen=True)
class Spreadsheet:
    path: Path
    rows: pd.DataFrame  # indexed by row number, as a spreadsheet shows it
    layout: Layout | None = None  # of a CSV file

    def refuse(self, faulty: pd.Series, fault: str) -> None:
        """Raise FslError for the first row marked in `faulty`. {value} in `fault` is its `faulty.name` cell."""
        if faulty.any():
            raise FslError(self.about(faulty, fault))

    def about(self, marked: pd.Series, remark: str) -> str:
        row = marked.idxmax()
        value = self.rows.at[row, marked.name] if marked.name in self.rows else None
        return f"Row {row} of {self.path} {remark.replace('{value}', str(value)[:60])}"

    def without(self, marked: pd.Series, what: str) -> "Spreadsheet":
        if not marked.any():
            return self
        more = f", like {marked.sum() - 1} more" if marked.sum() > 1 else ""
        say(self.about(marked, f"{what}, and is left out{more}."))
        return replace(self, rows=self.rows[~marked])

    def without_headers(self) -> "Spreadsheet":
        """Drop repeated header rows, which appear when files are concatenated."""
        names = [*self.rows.columns]
        if len(names) < 2:  # With a single column, the header's word could be an item.
            return self
        rows = self.rows
        for name in names:
            codes, values = pd.factorize(rows[name])
            among = [isinstance(cell, str) and column_name(cell) in names for cell in values.tolist()]
            if (rows := rows[np.array([*among, False])[codes]]).empty:
                return self
        found = pd.Series([[*map(column_name, row)] for row in rows.to_numpy()], rows.index)
        reordered = found.map(lambda row: row != names and sorted(row) == sorted(names))
        self.refuse(reordered, "repeats the header in another order. Give all the rows one order of columns.")
        return self.without(found.map(names.__eq__).reindex(self.rows.index, fill_value=False), "repeats the header")


def read_spreadsheet(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    encoding: str | None = None,
    code_page: str | None = None,
    counts_as: str = "rows",
    sheet: str | None = None,
    graph: Columns | None = None,
) -> Spreadsheet:
    """Read a table. Required and optional columns are text, with "" for an empty cell. The others are as in `tidied`.

    Args:
        required: columns that the header must have.
        optional: other columns that help to recognise the header.
        encoding: the encoding of a text file.
        code_page: like `encoding`, but used only if the file is not Unicode.
        counts_as: "rows" or "edges". It selects the size limit, and which table of a graph file to read.
        sheet: the name of a workbook's sheet.
        graph: the column names, if the file may hold both nodes and edges.
    """
    suffix, named, layout = path.suffix.lower(), {*required, *optional}, None
    with reading(path, next((kind for suffixes, kind in KINDS.items() if suffix in suffixes), "a CSV file")):
        if path.is_dir():
            raise FslError(f"{path} is a folder. Name a CSV file, a workbook, JSON Lines or a Parquet file.")
        if path.stat().st_size > MAX_BYTES:
            raise FslError(f"{path} is over the limit of {MAX_BYTES // 10**9} GB. Use a part of it.")
        if suffix in PARQUET:
            rows = read_parquet(path, counts_as)
        elif suffix in GRAPHS:
            rows = read_graph_xml(path, graph or Columns(), edges=counts_as == "edges")
        elif suffix in WORKBOOKS:
            ends = [column_name(graph.source), column_name(graph.target)] if graph and counts_as == "rows" else []
            rows = read_workbook(path, required, optional, sheet, unlike=ends)
        elif suffix in JSON:
            with opened(path, encoding or encoding_of(path, code_page)) as file:
                rows = read_json(path, file, counts_as)
        else:
            rows, layout = _read_csv(path, required, optional, encoding or encoding_of(path, code_page), counts_as)
        if not {*required} <= {*rows.columns}:
            raise no_header(path, required)
        # A column with no name is a row counter or a stray separator, and not data.
        columns = {name: column for name, column in rows.items() if name and isinstance(name, str)}
        rows = pd.DataFrame({name: tidied(_join_lists(path, column, named)) for name, column in columns.items()})
    rows = rows.dropna(how="all")
    if len(rows) and str(rows.iat[-1, 0]) == "```" and rows.iloc[-1, 1:].isna().all():  # pasted from Markdown
        rows = rows.iloc[:-1].copy()
    check_size(path, **{counts_as: len(rows)})
    for name in named & {*rows.columns}:
        rows[name] = texts(rows[name])
    if layout:
        rows.attrs["separator"] = layout.separator  # a hint at the decimal mark
    return Spreadsheet(path, rows, layout)


def _read_csv(
    path: Path, required: Sequence[str], optional: Sequence[str], encoding: str, counts_as: str
) -> tuple[pd.DataFrame, Layout]:
    with opened(path, encoding) as file:
        if not (header := find_header(path, file, required, optional)):
            raise no_header(path, required)
        check_names(path, header.names)
        if path.stat().st_size > SMALL_BYTES:
            check_length(path, file, header, counts_as)
        return read_rows(path, file, header), Layout(**asdict(header), encoding=encoding)


def _join_lists(path: Path, column: pd.Series, named: Collection[str]) -> pd.Series:
    """Join the lists in a required or optional column, such as an item's labels, as a;b. Reject lists elsewhere."""
    lists = (np.ndarray, list, dict)
    if column.dtype != object or not any(isinstance(cell, lists) for cell in column):
        return column
    if column.name not in named:
        raise FslError(
            f"The column '{column.name}' of {path} holds lists. Give each value a column of its own, or leave it "
            f"out with {term('columns.ignore')}=[{column.name}]."
        )

    def joined(cell: object) -> object:
        return ";".join(map(cell_text, cell)) if isinstance(cell, np.ndarray | list) else cell_text(cell)

    return column.map(joined, na_action="ignore")

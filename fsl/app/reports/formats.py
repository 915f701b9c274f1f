"""Format a table as Markdown or for the terminal, without interpreting its text as markup."""

import re

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fsl.app.reports.layout import Entry, TextTable


def markdown(text_table: TextTable, level: int = 1) -> str:
    def text(raw: str) -> str:
        return re.sub(r"([\\`*|<>\[\]&]|(?<!\w)_|_(?!\w))", r"\\\1", raw)

    def cell(entry: Entry) -> str:
        return {"best": "**{}**", "second": "<ins>{}</ins>", None: "{}"}[entry.mark].format(text(entry.text))

    parts = [f"{'#' * level} {text(text_table.title)}"]
    for block in text_table.blocks:
        lines = [map(text, block.header), ["---", *["---:"] * (len(block.header) - 1)]]
        lines += [map(cell, row) for row in block.rows]
        parts += [f"{'#' * (level + 1)} {text(block.title)}"] * bool(block.title)
        parts.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
    return "\n\n".join([*parts, "\n".join(f"- {text(note)}" for note in text_table.notes)]) + "\n"


def show(text_table: TextTable) -> None:
    # Let the terminal wrap a wide table. rich would truncate its cells.
    out = Console(width=1000, markup=False, highlight=False, emoji=False)
    out.print(text_table.title)
    for block in text_table.blocks:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for group, name in block.heads():
            heading = f"{group}\n{name}" if group else "\n".join(name.rsplit(" ", 1))
            table.add_column(Text(heading), justify="right" if table.columns else "left")
        for row in block.rows:
            styles = {"best": "bold", "second": "underline", None: ""}
            table.add_row(*(Text(entry.text, styles[entry.mark]) for entry in row))
        out.print(f"\n{block.title}", table)
    out.print("\n".join(note for note in text_table.notes if not note.startswith("Not run")), soft_wrap=True)

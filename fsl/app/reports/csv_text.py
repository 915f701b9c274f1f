"""Write CSV, escaping any text that a spreadsheet would run as a formula."""

from collections.abc import Mapping, Sequence
from typing import Any

from fsl.data.answers.escaping import escaped
from fsl.data.answers.sheets import csv_text


def as_csv(rows: Sequence[Mapping[str, Any]], *, escape: bool = True) -> str:
    cells = [[*rows[0]], *([*row.values()] for row in rows)]
    return csv_text([[escaped(cell) for cell in row] for row in cells] if escape else cells)

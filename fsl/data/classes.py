"""Read the class names that a user gives as a list or as a table."""

from collections.abc import Sequence
from pathlib import Path

from fsl.data.cells import texts
from fsl.data.dataset import tidy
from fsl.data.spreadsheet import read_spreadsheet
from fsl.errors import FslError, term


def read_classes(given: Sequence[str] | str, encoding: str | None = None) -> list[str] | dict[str, str]:
    """Return the names, or a description by name. A string is the path of a table of `label` and `description`."""
    if not isinstance(given, str):
        return [tidy(name) for name in given]
    if not (path := Path(given).expanduser()).is_file():
        raise FslError(f"{term('classes')}={given} is not a file. Name a table, or list the classes as [a,b].")
    sheet = read_spreadsheet(path, ["label"], ["description"], code_page=encoding).without_headers()
    names = texts(sheet.rows["label"])
    sheet.refuse(names == "", "has no label. Give it one, or remove the row.")
    sheet.refuse(names.duplicated(), "names the class '{value}' again. Keep one row for each class.")
    return dict(zip(names, texts(sheet.rows.get("description", names.str[:0])), strict=True))

"""miniImageNet's lists of `filename,label`."""

import csv
import io
from pathlib import Path

from fsl.errors import FslError, reading


def read_index(path: Path) -> list[tuple[str, str]]:
    """The rows below the header, whatever the separator, the case, the column order or what stands above it."""
    with reading(path, "a CSV file in UTF-8"):
        content = path.read_text(encoding="utf-8-sig")
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(content), delimiter=separator, skipinitialspace=True)
            rows = ([cell.strip() for cell in row] for row in reader)
            for header in ([cell.lower() for cell in row] for row in rows):
                if "filename" in header and "label" in header:
                    found = [dict(zip(header, row, strict=False)) | {"": reader.line_num} for row in rows if any(row)]
                    return _checked(path, found)
    raise FslError(f"{path} has no header with the columns filename and label. Add one.")


def _checked(path: Path, rows: list[dict]) -> list[tuple[str, str]]:
    labels: dict[str, str] = {}
    for row in rows:
        if not (row.get("filename") and row.get("label")):
            raise FslError(f"Line {row['']} of {path} lacks a filename or a label. Complete or remove it.")
        if row["filename"] in labels:
            raise FslError(f"Line {row['']} of {path} repeats {row['filename']}. Remove it.")
        labels[row["filename"]] = row["label"]
    if not labels:
        raise FslError(f"{path} lists no images. Replace it.")
    return sorted(labels.items())

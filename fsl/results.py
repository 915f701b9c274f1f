"""results.json: the record of a finished run."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from fsl.errors import FslError, reading
from fsl.files import write_text

FORMAT = 1
NAME = "results.json"

Results = dict[str, Any]


def interval(values: np.ndarray) -> float:
    """Half the width of the mean's 95% interval."""
    return float(1.96 * values.std(ddof=1) / len(values) ** 0.5) if len(values) > 1 else 0.0


def check_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise FslError(f"{path} has format version {found}, and this fsl reads up to {newest}. Upgrade fsl.")


def write_results(folder: Path, results: Results) -> None:
    # One key a line: indenting further would give each episode's score a line of its own.
    lines = [f" {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in results.items()]
    write_text(folder / NAME, "{\n" + ",\n".join(lines) + "\n}\n")


def read_results(folder: Path) -> Results | None:
    path = folder / NAME
    if not path.is_file():
        return None
    with reading(path, "a run's results"):
        results = json.loads(path.read_bytes())
        check_format(path, results["format"], FORMAT)
    return results

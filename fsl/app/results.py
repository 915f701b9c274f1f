"""Read and write a run's results.json and metrics.csv."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fsl.errors import reading
from fsl.files import write_text
from fsl.migrations import check_format

FORMAT = 1
NAME, METRICS = "results.json", "metrics.csv"

Results = dict[str, Any]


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


def write_metrics(folder: Path, history: Sequence[Mapping[str, float]]) -> None:
    text = io.StringIO()
    keys = dict.fromkeys(["step", *(key for row in history for key in row)])
    writer = csv.DictWriter(text, sorted(keys, key=lambda key: key.startswith("val/")))
    writer.writeheader()
    writer.writerows(history)
    write_text(folder / METRICS, text.getvalue())


def has_step_0(history: Sequence[Mapping[str, float]]) -> bool:
    """Whether the untrained weights were validated."""
    return bool(history) and history[0]["step"] == 0


def read_metrics(folder: Path) -> list[dict[str, float]]:
    """Return the rows of metrics.csv. A run that only evaluated a checkpoint has none."""
    path = folder / METRICS
    with reading(path, "a run's metrics"):
        lines = path.read_text().splitlines() if path.exists() else []
        return [{key: float(value) for key, value in row.items() if value} for row in csv.DictReader(lines)]

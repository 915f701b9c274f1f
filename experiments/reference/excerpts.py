"""Short tables for the docs, cut from the stored results."""

import csv

from experiments.measure import RESULTS
from experiments.reference import markdown

UNITS = {"shot": "-shot", "train_tasks": " tasks"}


def rows_of(name: str) -> list[dict[str, str]]:
    with (RESULTS / name / "table.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _score(row: dict[str, str]) -> str:
    return f"{float(row['accuracy']):.1f} ± {float(row['accuracy_ci95']):.1f}"


def accuracy(name: str, across: str, *conditions: str) -> str:
    """Make a table of a result's accuracy, with a row per method and a column per value of the `across` keys,
    `KEY,KEY`.

    A condition `KEY=A,B` keeps the rows of table.csv that have one of those values, in that order.
    """
    rows = rows_of(name)
    for key, _, values in (condition.partition("=") for condition in conditions):
        if absent := set(values.split(",")) - {row[key] for row in rows}:
            raise ValueError(f"{name} has no row with {key}={min(absent)}.")
        rows = [row for value in values.split(",") for row in rows if row[key] == value]
    cells: dict[str, dict[str, str]] = {}
    for row in rows:
        column = ", ".join(row[key] + UNITS.get(key, "") for key in across.split(",")).replace(":", " → ")
        line = cells.setdefault(f"`{row['method']}`" + " †" * (row["transductive"] == "True"), {})
        if line.setdefault(column, _score(row)) != _score(row):
            raise ValueError(f"Several rows of {name} fall under '{column}'. Add a condition.")
    columns = list(dict.fromkeys(column for line in cells.values() for column in line))
    lines = ([method, *(line.get(column, "") for column in columns)] for method, line in cells.items())
    return markdown.table(["Accuracy, %", *columns], lines, numbers=True)


def best(name: str) -> str:
    """Make a table of each method's best grid point, by its mean accuracy over the shots."""
    points: dict[str, dict[str, dict[str, float]]] = {}
    for row in rows_of(name):
        if row["grid_settings"] and row["accuracy"]:
            scores = points.setdefault(row["method"], {}).setdefault(row["grid_settings"], {})
            scores[f"{row['shot']}-shot"] = float(row["accuracy"])
    lines = []
    for method, tried in points.items():
        settings, scores = max(tried.items(), key=lambda point: sum(point[1].values()))
        chosen = ", ".join(f"`{each.removeprefix('method.')}`" for each in settings.split())
        lines.append([f"`{method}`", str(len(tried)), chosen, *(f"{score:.1f}" for score in scores.values())])
    return markdown.table(["Head", "Settings tried", "The best", *(f"{shot}, %" for shot in scores)], lines)


def columns(name: str, kept: str, *conditions: str) -> str:
    """Return table.md with only the `kept` columns, such as `1,2,5`. A condition `2=A` keeps rows with A there."""
    lines = (RESULTS / name / "table.md").read_text(encoding="utf-8").strip().splitlines()
    rule = next(i for i, line in enumerate(lines) if line.startswith("| ---"))
    wanted = [(int(place), value) for place, _, value in (condition.partition("=") for condition in conditions)]
    brief = []
    for i, line in enumerate(lines):
        cells = [cell.strip() for cell in line.split("|")]
        if not line.startswith("|"):
            brief.append(line)
        elif i <= rule or all(cells[place] == value for place, value in wanted):
            brief.append(f"| {' | '.join(cells[int(place)] for place in kept.split(','))} |")
    return "\n".join(brief)

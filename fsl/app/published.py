"""Published results, in percent, read from experiments/published."""

import csv
from functools import cache

from fsl.files import shipped


@cache
def published_records(table: str | None) -> list[dict[str, str]]:
    if table is None:
        return []
    with (shipped("experiments") / "published" / f"{table}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def published_rows(table: str | None) -> list[str]:
    """Return the names of the rows, in the paper's order."""
    return list(dict.fromkeys(record["row"] for record in published_records(table)))


def published_scores(
    table: str | None, row: str, data: str, way: int, shot: int, tasks: int | None
) -> dict[str, float]:
    """Return the "accuracy" and "macro_f1" that the paper gives for exactly this setting. Either may be absent."""
    wanted = {"row": row, "data": data, "way": str(way), "shot": str(shot), "train_tasks": str(tasks or "")}
    for record in published_records(table):
        if wanted.items() <= record.items():
            return {key: float(record[key]) for key in ("accuracy", "macro_f1") if record[key]}
    return {}


def unimplemented(table: str | None, data: str) -> dict[tuple[str, str], dict[str, str]]:
    """Return the published accuracy of the methods that fsl lacks, by (title, source) and then by number of shots."""
    found: dict[tuple[str, str], dict[str, str]] = {}
    for record in published_records(table):
        if record.get("title") and record["data"] == data:
            found.setdefault((record["title"], record["source"]), {})[record["shot"]] = record["accuracy"]
    return found


def other_sources(table: str | None) -> dict[str, str]:
    """Return the source of each implemented method whose published figure is not from the table's own paper."""
    return {
        each["row"]: each["source"] for each in published_records(table) if each.get("source") and not each["title"]
    }

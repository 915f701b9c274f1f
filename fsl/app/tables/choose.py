"""Choosing a search's best point on validation, and saving it as a method's config."""

import shlex
from collections.abc import Mapping, Sequence
from statistics import mean
from typing import Any

import yaml

from fsl.app.settings.grids import as_text
from fsl.app.settings.tune import HEADER, Search, edges, tuned_method, words_to_use
from fsl.errors import FslError
from fsl.files import write_text


def choose(search: Search, rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Choose by the mean accuracy over the data sets, columns and seeds. A point with a failed run is skipped."""
    scores = {name: [row["accuracy"] for row in rows if row["method"] == name] for name in search.points}
    means = {name: mean(each) for name, each in scores.items() if None not in each}
    if len(means) < 2:
        reason = next(row["reason"] for row in rows if row["reason"])
        raise FslError(f"Fewer than two settings could be scored, so none is chosen. {reason}")
    if len(set(means.values())) == 1:
        raise FslError(
            f"Every setting scored {max(means.values()):.2f}%, so none is chosen. "
            f"Either {', '.join(search.grid)} changes nothing in {search.method}, or its values lie too close together."
        )
    # A tie goes to the point with the fewest values at the grid's edges.
    best = max(means, key=lambda name: (means[name], -len(edges(search.grid, search.points[name]))))
    point, table = search.points[best], search.plan.table
    warnings = edges(search.grid, point)
    notes = [
        f"Chosen from {len(means)} settings on the validation classes of {', '.join(table.datasets)}, "
        f"with {table.seeds} seed(s) and budget={table.budget}: {means[best]:.2f}%.",
        *(f"{key} was one of {as_text(values)}." for key, values in search.grid.items()),
        *(line.partition(" Add ")[0] for line in warnings),
    ]
    tree = yaml.safe_dump(tuned_method(search, point), sort_keys=False, allow_unicode=True)
    write_text(search.file, HEADER + "".join(f"# {' '.join(note.split())}\n" for note in notes) + tree)
    use = shlex.join(f"{key}={as_text(value)}" for key, value in words_to_use(search, point).items())
    found = {"chosen": point, "accuracy": round(means[best], 2), "edges": warnings}
    return found | {"method": search.name, "file": str(search.file), "use": use}

"""A whole table command, start-up included: two jobs beside one, and what W&B's logging costs it."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from experiments.benchmarks.timing import ON_CPU, Ratio, in_turns, timed

TABLE = ("+table=smile_table2", "datasets=cora70", "methods=smile,mlti,gpn,meta_gnn,meta_gps", "budget=quick")


def ratios() -> Iterator[Ratio]:
    scores = set()

    def table(*words: str) -> float:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "fsl.table", *TABLE, *ON_CPU, *words, f"out={folder}"]
            offline = os.environ | {"WANDB_MODE": "offline"}
            seconds = timed(partial(subprocess.run, command, env=offline, check=True, capture_output=True))
            scores.add(Path(folder, "table.csv").read_text())
        return seconds

    seconds = in_turns({"one": partial(table, "jobs=1"), "two": partial(table, "jobs=2")})
    logged = in_turns({"logged": partial(table, "jobs=2", "logger=wandb")}, rounds=1)["logged"]
    assert len(scores) == 1, "The scores differ."
    yield Ratio(
        "72 cells of Table 2 on cora70, `jobs=2`", "`jobs=1`, with the same scores", seconds["two"], seconds["one"]
    )
    yield Ratio("The same, each cell an offline W&B run", "`logger=none`", logged, seconds["two"][-1:])

"""CPU time and peak memory of fsl.predict on large generated graphs and tables.

python -m experiments.label_scale [words] [sparse] [dense] [sentences]. It needs Linux. It prints Markdown.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from experiments.scale import write_graph

CLASSES = 300


def write_table(path: Path, rows: int) -> None:
    """A short text, two numbers and a category. One row in twenty has a label."""
    import pandas as pd

    rng, truth = np.random.default_rng(0), np.arange(rows) % CLASSES
    words = np.hstack([10 * truth[:, None] + rng.integers(10, size=(rows, 3)), rng.integers(5000, size=(rows, 3))])
    frame = pd.DataFrame({"text": [" ".join(map(str, row)) for row in words.tolist()]})
    frame["label"] = np.where(np.arange(rows) < rows // 20, truth.astype(str), "")
    frame["size"], frame["age"] = truth % 7 + rng.standard_normal(rows), rng.random(rows)
    frame["region"] = rng.choice(["north", "south", "east"], rows)
    frame.to_csv(path, index_label="id")


def measure(folder: Path, *words: str) -> tuple[float, float]:
    """Return the command's CPU seconds and peak gigabytes, starting from an empty cache."""
    command = [sys.executable, "-m", "fsl.predict", *words, f"out={folder}/out.csv", "trainer.accelerator=cpu"]
    process = subprocess.Popen(command, env=os.environ | {"FSL_CACHE_DIR": str(folder)}, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(words)} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


JOBS: dict[str, tuple[str, int, Callable[[Path, int], None], list[str]]] = {
    "words": (
        f"A table in {CLASSES} classes, as words",
        200_000,
        write_table,
        ["data=table", "data.text_encoder=words"],
    ),
    "sparse": ("A graph, 10,000 sparse features", 1_000_000, partial(write_graph, sparse=True), ["data=graph"]),
    "dense": ("A graph, 128 dense features", 1_000_000, partial(write_graph, sparse=False), ["data=graph"]),
    "sentences": (f"A table in {CLASSES} classes, with all-MiniLM-L6-v2", 200_000, write_table, ["data=table"]),
}


def main(*jobs: str) -> None:
    print("| Generated data | Items | A tenth of them | All | Ratio of time |\n| --- | ---: | ---: | ---: | ---: |")
    for title, most, write, words in (JOBS[job] for job in jobs or JOBS):
        costs, name = [], "items.csv" if "data=table" in words else "graph.npz"
        for items in (most // 10, most):
            with tempfile.TemporaryDirectory() as folder:
                # Generate in a child, or the command's peak memory would include it.
                with ProcessPoolExecutor(1) as pool:
                    pool.submit(write, Path(folder, name), items).result()
                costs.append(measure(Path(folder), *words, f"data.path={folder}/{name}"))
        cells = " | ".join(f"{seconds:.0f} s, {size:.1f} GB" for seconds, size in costs)
        print(f"| {title} | {most:,} | {cells} | {costs[1][0] / costs[0][0]:.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

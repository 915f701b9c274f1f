"""Time Table 2 on cora70 in full, with 5 and 20 tasks and one seed: python -m experiments.benchmarks.full_table.

It runs one cell at a time, with an empty cache, and prints Markdown.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

from fsl.app.runs.ranks import device_name

TABLE = ("+table=smile_table2", "datasets=cora70", "train_tasks=5,20", "seeds=1", "jobs=1")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "fsl.table", *TABLE, "trainer.accelerator=cpu", "logger=none"]
        environment, start = os.environ | {"FSL_CACHE_DIR": f"{folder}/cache"}, time.monotonic()
        subprocess.run([*command, f"out={folder}/table"], env=environment, stdout=sys.stderr, check=True)
        elapsed, cpu = time.monotonic() - start, os.times().children_user + os.times().children_system
        with Path(folder, "table", "table.csv").open(encoding="utf-8") as file:
            rows = [row for row in csv.DictReader(file) if row["queries"] == "balanced"]
    print(f"{device_name(torch.device('cpu'))}, one thread, PyTorch {torch.__version__}.\n")
    print(f"`python -m fsl.table {' '.join(TABLE)}` took {cpu / 60:.1f} minutes of CPU time, start-up included.")
    print(f"The elapsed time was {elapsed / 60:.1f} minutes.\n")
    print("| Method | Training tasks | Steps | Test accuracy, % |\n| --- | ---: | ---: | ---: |")
    for row in rows:
        print(f"| `{row['method']}` | {row['train_tasks']} | {row['steps_by_seed']} | {float(row['accuracy']):.2f} |")


if __name__ == "__main__":
    main()

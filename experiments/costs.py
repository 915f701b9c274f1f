"""Time each graph method for configs/costs.yaml, from which a table estimates its time: python -m experiments.costs.

It needs cora70. It times Table 2's methods, or those named after the command, and keeps the others' timings.
"""

import csv
import os
import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any
from unittest.mock import patch

import yaml

from experiments.benchmarks.timed_runs import timed
from fsl.app import cli
from fsl.app.settings.schema import RunConfig
from fsl.app.settings.table import plan
from fsl.app.settings.table_config import compose_table
from fsl.app.tables.costs import episodes_a_step, reference_time
from fsl.data import load
from fsl.files import shipped
from fsl.named import find

FILE = shipped("configs") / "costs.yaml"
FULL_SCHEDULE = Path(__file__).parent / "results" / "schedule_full" / "table.csv"
HEADER = """# From python -m experiments.costs: CPU seconds for a training episode and a scored one, on cora70.
# reference_time is a fixed loop's time on the same core, and best_step comes from the stored schedule_full table.
# These figures are used only to estimate a table's time and to order its cells.
"""
POOL = 10


def _seconds(name: str, config: RunConfig) -> tuple[float, float]:
    """For a training episode and a scored one, from a short real run. Its first step and validation fill the caches."""
    steps = 5 if name == "tlp" else 22  # Meta-Inter's cycle is ten steps, and TLP's steps are slow.
    words = [f"method={name}", "data=cora70", f"task.train_tasks={POOL}", "task.test_episodes=null"]
    timing = timed([*words, f"trainer.max_steps={steps}", f"trainer.val_check_interval={steps}"])
    step = mean(timing["steps"][1:] or [0])
    return step / episodes_a_step(config), timing["validations"][-1] / config.task.val_episodes


def main(names: list[str]) -> None:
    cli.hush_libraries()
    table = {"table": "smile_table2", "datasets": "cora70", "train_tasks": POOL, "seeds": 1}
    cells = plan(compose_table(table | ({"methods": names} if names else {}))).cells
    timings: dict[str, Any] = yaml.safe_load(FILE.read_text())
    with FULL_SCHEDULE.open(encoding="utf-8") as file:
        best_steps = {row["method"]: int(row["best_step_by_seed"]) for row in csv.DictReader(file)}
    _graph = load("cora70")  # It stays loaded while we hold it.
    scale = timings["reference_time"] / reference_time()
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, FSL_CACHE_DIR=cache):
        for cell in cells:
            assert cell.config is not None
            target = cell.config.method.target
            timings["graph"][target] = [float(f"{each * scale:.2g}") for each in _seconds(cell.row, cell.config)]
            if cell.config.patience and cell.row in best_steps:
                timings["best_step"][target] = best_steps[cell.row]
    classes: dict[str, Any] = {target: find("method", target) for target in timings["graph"]}
    timings["trained_once"] = [target for target, cls in classes.items() if not cls.learns_from_tasks]
    FILE.write_text(HEADER + yaml.safe_dump(timings, sort_keys=False, default_flow_style=None))


if __name__ == "__main__":
    main(sys.argv[1:])

"""Time each graph method for configs/costs.yaml, from which a table estimates its time: python -m experiments.costs.

It needs cora70. It times Table 2's methods, or those named after the command, and keeps the others' timings.
"""

import csv
import sys
import time
from pathlib import Path
from typing import Any

import torch
import yaml

from fsl.app import cli
from fsl.app.runs.build import fresh_method, open_data
from fsl.app.settings.compose import compose_run
from fsl.app.settings.table import plan
from fsl.app.settings.table_config import compose_table
from fsl.app.tables.costs import episodes_a_step, reference_time
from fsl.episodes.batches import CPU
from fsl.files import shipped
from fsl.hardware import keeping_freed_memory, using_threads
from fsl.named import find
from fsl.training.evaluation import Evaluator

FILE = shipped("configs") / "costs.yaml"
FULL_SCHEDULE = Path(__file__).parent / "results" / "schedule_full" / "table.csv"
HEADER = """# From python -m experiments.costs: CPU seconds for a training episode and a scored one, on cora70.
# reference_time is a fixed loop's time on the same core, and best_step comes from the stored schedule_full table.
# These figures are used only to estimate a table's time and to order its cells.
"""
TASK = {"data": "cora70", "task.train_tasks": 10, "trainer.accelerator": "cpu", "logger": "none"}


def _training(name: str) -> float:
    data = open_data(config := compose_run({**TASK, "method": name}))
    if not (method := fresh_method(data)).trains:
        return 0.0
    optimizer, times = torch.optim.Adam(method.parameter_groups()), list[float]()
    episodes = data.source.sampler("train").draw(range(episodes_a_step(config)))
    while len(times) < 2 or sum(times[1:]) < 0.5:  # The first step is slowed by allocation.
        start = time.process_time()
        losses = method.raw_loss(data.source.task("train", episodes), episodes.query_labels)
        torch.stack(list(losses.values())).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        times.append(time.process_time() - start)
    return sum(times[1:]) / len(times[1:]) / len(episodes)


def _scoring(name: str) -> float:
    data = open_data(compose_run({**TASK, "method": name}))
    method, times = fresh_method(data).eval(), list[float]()
    data.source.serve(method)
    loader = data.source.val_dataloader()
    for _ in range(2):  # The first validation fills the caches.
        start, evaluator = time.process_time(), Evaluator()
        for batch in loader:
            evaluator.logits(method, batch, CPU)
        times.append(time.process_time() - start)
    return times[-1] / len(data.source.val_episodes)


def main(names: list[str]) -> None:
    cli.hush_libraries()
    table = {"table": "smile_table2", "datasets": "cora70", "train_tasks": 10, "seeds": 1}
    cells = plan(compose_table(table | ({"methods": names} if names else {}))).cells
    timings: dict[str, Any] = yaml.safe_load(FILE.read_text())
    with FULL_SCHEDULE.open(encoding="utf-8") as file:
        best_steps = {row["method"]: int(row["best_step_by_seed"]) for row in csv.DictReader(file)}
    _graph = open_data(compose_run({**TASK, "method": "nearest_mean"}))  # It stays loaded while we hold it.
    with using_threads(1), keeping_freed_memory():
        for cell in cells:
            assert cell.config is not None
            target, scale = cell.config.method.target, timings["reference_time"] / reference_time()
            timings["graph"][target] = [float(f"{timed(cell.row) * scale:.2g}") for timed in (_training, _scoring)]
            if cell.config.patience and cell.row in best_steps:
                timings["best_step"][target] = best_steps[cell.row]
    classes: dict[str, Any] = {target: find("method", target) for target in timings["graph"]}
    timings["trained_once"] = [target for target, cls in classes.items() if not cls.learns_from_tasks]
    FILE.write_text(HEADER + yaml.safe_dump(timings, sort_keys=False, default_flow_style=None))


if __name__ == "__main__":
    main(sys.argv[1:])

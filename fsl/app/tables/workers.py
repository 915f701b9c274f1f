"""The parts of a table's work that need PyTorch. A pool calls them, in a worker or in its own process."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from fsl.app import cli
from fsl.app.runs.folder import finished
from fsl.app.runs.run import run
from fsl.app.runs.shared import SharedScores
from fsl.app.runs.tracking import tracking
from fsl.app.settings.groups import Groups
from fsl.app.settings.schema import DataConfig, RunConfig
from fsl.app.tables.places import find_places
from fsl.app.tables.pool import several_ranks
from fsl.console import silenced
from fsl.data.dataset import Dataset
from fsl.data.download import folder_of
from fsl.data.graphs.load import load_graph
from fsl.errors import FslError, first_line

_shared = SharedScores({})  # among this table's cells
_graphs: dict[str, Dataset] = {}  # the last few graphs, kept with their caches for later cells
KEPT_GRAPHS = 4


def _keep_graphs(config: RunConfig) -> None:
    for data in (each for each in (config.data, config.test_data) if each and each.kind == "graph"):
        key = data.model_dump_json()
        dataset = load_graph(data)
        _graphs.pop(key, None)
        _graphs[key] = dataset
    for key in list(_graphs)[:-KEPT_GRAPHS]:
        del _graphs[key]


def load() -> None:
    """Return once this module and its libraries are imported."""


def forget() -> None:
    _shared.clear()
    _graphs.clear()


def survey(configs: Sequence[RunConfig], parent: Path) -> tuple[list[tuple[Path, bool] | str], list[str], bool]:
    """Each cell's folder and state, the GPUs, and whether each cell needs only one core."""
    return find_places(configs, parent), visible_gpus(), all(config.data.kind == "graph" for config in configs)


def is_finished(config: RunConfig) -> bool:
    return bool(finished(Path(str(config.out)), config))


def run_cell(config: RunConfig) -> str | None:
    try:
        with silenced():
            _keep_graphs(config)
            run(config, shared=_shared if config.data.kind == "graph" else None)
    except FslError as error:
        return str(error)
    except Exception as error:
        return f"{type(error).__name__}: {first_line(error)}."
    return None


def run_alone(config: RunConfig) -> str | None:
    return _run_on_devices(config) if several_ranks(config) else run_cell(config)


def visible_gpus() -> list[str]:
    """The GPUs, by the names that CUDA_VISIBLE_DEVICES takes."""
    count, named = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return named.split(",")[:count] if named else [str(i) for i in range(count)]


def _run_on_devices(config: RunConfig) -> str | None:
    """Lightning starts a run's other ranks by repeating its command, so such a cell needs a command of its own."""
    command = [sys.executable, "-m", __name__, config.model_dump_json()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            output, _ = process.communicate()
        finally:
            process.terminate()
    return (output.splitlines() or [f"Exit code {process.returncode}."])[0] if process.returncode else None


def log_table(
    table: Mapping[str, Any], cell: RunConfig, rows: list[dict[str, Any]], pngs: Mapping[str, bytes], out: Path
) -> None:
    """Log the table as a W&B run of its own, in the group of its cells."""
    with tracking(cell.wandb, out, config={"table": table}, job_type="table", tags=[cell.data.kind, "table"]) as logger:
        if logger and rows:
            logger.log_rows("table/scores", rows)
        if logger and pngs:
            logger.log_pictures(pngs)


def present_datasets(kind: str) -> list[str]:
    """The data sets of this kind that need no download, with the built-in one last."""
    groups = Groups()
    configs = [DataConfig.model_validate(groups.read("data", name)) for name in groups.options("data")]
    ours = [config for config in configs if config.kind == kind and config.format != "features" and not config.is_own]

    def is_present(data: DataConfig) -> bool:
        return (
            all((folder_of(data) / name).exists() for name in data.files)
            if kind == "graph"
            else any(folder_of(data).glob("*"))
        )

    built_in = [config.name for config in ours if config.format == "generated"]
    return [config.name for config in ours if config.name not in built_in and is_present(config)] + built_in


if __name__ == "__main__":
    cli.hush_libraries()
    if reason := run_cell(RunConfig.model_validate_json(sys.argv[1])):
        print(reason)
    sys.exit(bool(reason))

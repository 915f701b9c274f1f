"""Running cells as a SLURM job array, through submitit. The table's folder must be on a shared filesystem."""

import time
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import submitit
from submitit.slurm.slurm import SlurmInfoWatcher, SlurmJob

from fsl.app import cli
from fsl.app.settings.schema import RunConfig
from fsl.app.settings.table_config import TableConfig
from fsl.app.tables.pool import Ended
from fsl.app.tables.workers import run_alone
from fsl.errors import FslError, first_line

POLL = 1.0  # seconds. submitit itself asks SLURM far less often.
# A job continues after these states, but submitit treats them as final.
PAUSED = ("SUSPENDED", "STOPPED", "CONFIGURING", "RESIZING", "SIGNALING", "REQUEUE_HOLD", "REQUEUE_FED")


class PatientWatcher(SlurmInfoWatcher):
    """submitit never asks again about a job that it has once seen as done, so the state is corrected here."""

    def get_state(self, job_id: str, mode: str = "standard") -> str:
        state = super().get_state(job_id, mode)
        return "PENDING" if state in PAUSED else state


class ClusterJob(submitit.helpers.Checkpointable):
    """One job's cells. At its time limit it is queued again, and resumes its runs from their last save."""

    def __call__(self, configs: Sequence[RunConfig]) -> list[str | None]:
        cli.hush_libraries()
        return [run_alone(config) for config in configs]


def run_on_cluster(
    configs: Sequence[RunConfig], jobs: int, table: TableConfig, logs: Path
) -> Generator[Ended, None, None]:
    _check_tasks(configs, table)
    batches = [configs[i::jobs] for i in range(min(jobs, len(configs)))]
    running = dict(zip(_submit(batches, table, logs), batches, strict=True)) if batches else {}
    try:
        while running:
            for job in [job for job in running if job.done()]:
                yield from _outcomes(job, running.pop(job))
            time.sleep(POLL * bool(running))
    finally:
        for job in running:
            job.cancel(check=False)


def _check_tasks(configs: Sequence[RunConfig], table: TableConfig) -> None:
    """All the tasks of a job run the same cells, so a job may have several tasks only as the ranks of each cell."""
    given = table.submitit.model_dump()
    each = given.get("slurm_ntasks_per_node") or given.get("tasks_per_node") or 1
    nodes = given.get("slurm_nodes") or given.get("nodes") or 1
    for trainer in (config.trainer for config in configs if (each, nodes) != (1, 1)):
        devices = len(trainer.devices) if isinstance(trainer.devices, list) else trainer.devices
        if table.launcher != "slurm" or devices not in (each, "auto", -1) or trainer.num_nodes != nodes:
            raise FslError(
                f"submitit.tasks_per_node={each} on {nodes} node(s) needs launcher=slurm, trainer.devices={each} and "
                f"trainer.num_nodes={nodes}. To run more cells at once, leave it out and raise jobs=."
            )


def _submit(batches: Sequence[Sequence[RunConfig]], table: TableConfig, logs: Path) -> list[Any]:
    try:
        executor = submitit.AutoExecutor(logs, cluster=table.launcher, slurm_max_num_timeout=100)
        executor.update_parameters(**{"name": table.name} | table.submitit.model_dump(exclude_none=True))
        jobs = executor.map_array(ClusterJob(), batches)
    except Exception as error:
        raise FslError(
            f"Cannot submit with launcher={table.launcher}: {first_line(error)}. Check it and the submitit.* settings."
        ) from error
    watcher = PatientWatcher(delay_s=600)  # as submitit's own
    for job in (job for job in jobs if isinstance(job, SlurmJob)):
        for task in range(job.num_tasks):
            job.task(task).watcher = watcher
    return jobs


def _outcomes(job: Any, batch: Sequence[RunConfig]) -> list[Ended]:
    try:
        by_cell = zip(batch, *job.results(), strict=True)
        return [(config, next(filter(None, problems), None)) for config, *problems in by_cell]
    except (submitit.core.utils.UncompletedJobError, submitit.core.utils.FailedJobError):
        return [(config, f"Its job did not finish. See {job.paths.stderr}.") for config in batch]

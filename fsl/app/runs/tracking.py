"""Log a run or a table to Weights & Biases. W&B gets a copy: the files in the run's folder are the record."""

import io
import secrets
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from PIL import Image

from fsl.app.runs.history import as_row
from fsl.app.settings.schema import RunConfig, WandbConfig
from fsl.console import say
from fsl.files import write_text
from fsl.training import wandb_logger
from fsl.training.wandb_logger import SafeWandbLogger

UPLOAD_TIMEOUT = 900


class RunLogger(SafeWandbLogger):
    """Logs under the keys that the saved workspaces plot. `stage` is a prefix for them, such as "pretrain/"."""

    stage = ""

    def define_axes(self, run: Any) -> None:
        for pattern, axis in (("train/*", "step"), ("val/*", "step"), ("pretrain/*", "pretrain/step")):
            run.define_metric(pattern, step_metric=axis)

    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        row = metrics if step is None else {self.stage + key: value for key, value in as_row(metrics, step).items()}
        super().log_metrics(row)

    def log_pictures(self, pngs: Mapping[str, bytes]) -> None:
        with self.guarded():
            image = wandb_logger.import_wandb().Image
            self.log_metrics({key: image(Image.open(io.BytesIO(png))) for key, png in pngs.items()})

    def log_rows(self, key: str, rows: list[dict[str, Any]]) -> None:
        with self.guarded():
            data = [list(row.values()) for row in rows]
            self.log_metrics({key: wandb_logger.import_wandb().Table(list(rows[0]), data, allow_mixed_types=True)})

    def log_results(self, results: Mapping[str, Any], checkpoint: Path | None) -> None:
        summary = {key: results[key] for key in ("steps", "best_step", "episodes_sha256")}
        groups = {"test": results["test"] or {}, "best_val": results["val"], "seconds": results["seconds"]}
        groups |= {f"test_{protocol}": scores for protocol, scores in results["protocols"].items()}
        for group, values in groups.items():
            summary |= {f"{group}/{key}": value for key, value in values.items() if key != "per_episode"}
        if not self.failed:
            with self.guarded():
                self.experiment.summary.update(summary)
                if checkpoint:
                    self.experiment.log_artifact(
                        checkpoint, name=f"model-{self.version}", type="model", aliases=["best"]
                    )


@contextmanager
def tracking(settings: WandbConfig | None, folder: Path, **description: Any) -> Iterator[RunLogger | None]:
    """Open a W&B run and yield its logger, or None if `settings` is None. `description` is passed to `wandb.init`."""
    if settings is None:
        yield None
        return
    id_file = folder / "wandb" / "run_id"  # A resumed run keeps its id.
    if not id_file.exists():
        write_text(id_file, secrets.token_hex(6))
    logger = RunLogger(
        name=folder.name,
        save_dir=folder.absolute(),  # W&B's service outlives a change of directory.
        id=id_file.read_text(),
        finish_timeout=UPLOAD_TIMEOUT if settings.artifact else wandb_logger.TIMEOUT,
        **settings.model_dump(include={"project", "entity", "group"}),
        **description,
    )
    run, code = logger.experiment, 1
    if not logger.failed and not run.disabled:
        say(f"W&B: offline. To upload: wandb sync {folder}/wandb/offline-run-*" if run.offline else f"W&B: {run.url}")
    try:
        yield None if logger.failed else logger
        code = 0
    finally:
        with logger.guarded():
            logger.experiment.finish(exit_code=code)


def tracking_run(config: RunConfig, folder: Path, *, enabled: bool) -> AbstractContextManager[RunLogger | None]:
    task = config.task
    tags = [config.data.kind, config.method.name, config.data.name, f"{task.way}-way", f"{task.shot}-shot"]
    tags += [f"{task.train_tasks}-tasks"] * bool(task.train_tasks) + [f"budget-{config.budget}"]
    tags += [f"to-{config.test_data.name}"] if config.test_data else []
    settings = config.wandb if enabled and config.logger == "wandb" else None
    return tracking(
        settings, folder, config=config.plain(), job_type="train" if config.train else "evaluate", tags=tags
    )

"""Read and write a run's checkpoints: in Lightning's layout, with only plain types, and atomically."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightning
from pydantic import BaseModel, InstanceOf, NonNegativeInt
from torch import Tensor

from fsl.app.settings.schema import RunConfig
from fsl.console import say
from fsl.errors import Damaged, FslError, reading
from fsl.training import stored
from fsl.training.whole_files import WholeFiles

BEST, LAST, PREVIOUS = "best.ckpt", "last.ckpt", "previous.ckpt"

Checkpoint = dict[str, Any]


class _Record(BaseModel):
    config: RunConfig
    shape: dict[str, NonNegativeInt]
    val: dict[str, float]
    feature_names: list[str]
    seen: list[dict[str, Any]]


class _Layout(BaseModel):
    """The entries that fsl needs in a checkpoint. A file may have others."""

    global_step: NonNegativeInt
    state_dict: dict[str, InstanceOf[Tensor]]
    fsl: _Record


class RunFiles(WholeFiles):
    """Checkpoint I/O for a run. When it replaces last.ckpt, it keeps the old file as previous.ckpt.

    `complete` adds the run's record to each checkpoint. `resume` is the already loaded checkpoint to resume from.
    """

    def __init__(
        self, resume: Checkpoint | None = None, complete: Callable[[Checkpoint, Path], Checkpoint] | None = None
    ) -> None:
        super().__init__()
        self.resume, self.complete = resume, complete

    def save_checkpoint(self, checkpoint: Checkpoint, path: Any, storage_options: Any = None) -> None:
        super().save_checkpoint(self.complete(checkpoint, Path(path)) if self.complete else checkpoint, path)

    def before_replacing(self, path: Path) -> None:
        if path.name == LAST and path.exists():
            path.replace(path.with_name(PREVIOUS))

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> Checkpoint:
        assert self.resume is not None
        return self.resume


def save(checkpoint: Checkpoint, path: Path) -> None:
    RunFiles().save_checkpoint(checkpoint, path)


def of_weights(weights: dict[str, Tensor]) -> Checkpoint:
    state = {f"method.{name}": tensor for name, tensor in weights.items()}
    return {"epoch": 0, "global_step": 0, "pytorch-lightning_version": lightning.__version__, "state_dict": state}


def weights_of(checkpoint: Checkpoint) -> dict[str, Tensor]:
    return {name.removeprefix("method."): tensor for name, tensor in checkpoint["state_dict"].items()}


def load(path: Path) -> Checkpoint:
    """Load a `.ckpt` file, or the best checkpoint in a run's folder."""
    path = path / BEST if path.is_dir() else path
    checkpoint = stored.read(path)
    if "config" not in checkpoint.get("fsl", ()):
        raise FslError(f"{path} was not written by fsl's commands. Name a run's folder, or its {BEST}.")
    with reading(path, "a checkpoint"):
        _Layout.model_validate(checkpoint)
    return checkpoint


def resumable(folder: Path) -> Checkpoint | None:
    """Return `latest(folder)`. If it was migrated from format 1, first write the best weights in it to best.ckpt."""
    last = latest(folder)
    if last and (best := last["fsl"]["progress"].pop("best", None)):
        record = {key: value for key, value in last["fsl"].items() if key != "progress"} | {"val": best["val"]}
        save(of_weights(best["weights"]) | {"global_step": best["step"], "fsl": record}, folder / BEST)
    return last


def latest(folder: Path) -> Checkpoint | None:
    """Return the checkpoint to resume from, or None if the run has not saved one."""
    last, previous = folder / LAST, folder / PREVIOUS
    if not last.exists():
        return load(previous) if previous.exists() else None
    try:
        return load(last)
    except Damaged as error:
        if not previous.exists():
            raise FslError(f"{last} is damaged, with no earlier checkpoint. Delete {folder} to start again.") from error
    checkpoint = load(previous)
    say(f"{last} is damaged. Going back to {previous.name}, from step {checkpoint['global_step']}.")
    last.unlink()  # Otherwise the next save would move it over the good one.
    return checkpoint

"""Save checkpoints from which training resumes exactly."""

import time
from pathlib import Path
from typing import Any

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from fsl.training.callbacks.poll import Poll


def between_steps(trainer: Trainer, batch_idx: int) -> bool:
    """Whether this batch starts with no accumulated gradient."""
    return batch_idx % trainer.accumulate_grad_batches == 0


class ExactResume(Checkpoint):
    """Saves a checkpoint to `path` every `every_seconds`, and at the end. Resume with `Trainer.fit(ckpt_path=path)`.

    It saves between steps, after the previous step's validation, logging and callbacks, so a resumed run matches an
    uninterrupted one bit for bit. Lightning's own timed saves come before the validation, which a resumed run would
    then skip.
    """

    def __init__(self, path: str | Path, every_seconds: float = 30.0) -> None:
        self.path, self.every_seconds = path, every_seconds
        self._saved_at, self._saved_step = 0.0, 0

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._saved_at, self._saved_step = time.monotonic(), trainer.global_step
        self._poll = Poll(min(1.0, self.every_seconds / 10))

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        # Correct the loggers' step, which Lightning counts twice when it resumes at a validation. This counter also
        # decides which steps are logged, so logging our own `step` would not be enough, and it has no public setter.
        trainer.fit_loop.epoch_loop._batches_that_stepped = trainer.global_step
        due = time.monotonic() - self._saved_at >= self.every_seconds
        if between_steps(trainer, batch_idx) and any(self._poll.on_any_rank(trainer, [due])):
            self.save(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.save(trainer)

    def save(self, trainer: Trainer) -> None:
        if trainer.global_step != self._saved_step:
            trainer.save_checkpoint(self.path, weights_only=False)  # with the optimiser
            self._saved_at, self._saved_step = time.monotonic(), trainer.global_step

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        """Rewind the counters past a batch that has been fetched but not started."""
        loop = checkpoint["loops"]["fit_loop"]
        progress = loop["epoch_loop.batch_progress"]
        fetched = progress["total"]["ready"] - progress["total"]["started"]
        for counter in (progress["total"], progress["current"]):
            counter["ready"] -= fetched
        for loader in loop["state_dict"].get("combined_loader", ()):
            loader["step"] -= fetched
        progress["is_last_batch"] &= not fetched

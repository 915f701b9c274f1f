"""The metrics that a stage has logged. They are stored in last.ckpt, so that a resumed run logs each step once."""

import time
from collections.abc import Mapping
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import Logger

Row = dict[str, float]


def as_row(metrics: Mapping[str, float], step: int) -> Row:
    """Make a row of metrics.csv. Lightning counts steps from 0, and a run's files count the steps completed."""
    return {"step": step + 1, **{key: value for key, value in metrics.items() if key != "epoch"}}


class History(Logger):
    """Collects the rows of metrics.csv. On resuming, `CSVLogger` would start a new file or repeat unsaved steps."""

    name, version = "history", None

    def __init__(self, rows: list[Row]) -> None:
        super().__init__()
        self.rows = rows

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        row = as_row(metrics, step or 0)
        if not self.rows or self.rows[-1]["step"] != row["step"]:
            self.rows.append({})
        merged = self.rows[-1] | row
        self.rows[-1] = dict(sorted(merged.items(), key=lambda item: not item[0].startswith(("step", "train/loss"))))

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """Do nothing, because config.yaml records the settings."""


class Pace(Callback):
    """Logs the learning rate and the training speed, and adds up a stage's time across restarts."""

    def __init__(self, seconds: float, every: int) -> None:
        self.seconds, self.every = seconds, every

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._clock = time.monotonic()
        self._steps, self._stepping = 0, 0.0

    def _tick(self) -> float:
        before, self._clock = self._clock, time.monotonic()
        self.seconds += self._clock - before
        return self._clock - before

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        self._rate = trainer.optimizers[0].param_groups[0]["lr"]

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        self._steps, self._stepping, step = self._steps + 1, self._stepping + self._tick(), trainer.global_step
        if self.every and (step % self.every == 0 or step == trainer.max_steps):
            for logger in trainer.loggers:
                logger.log_metrics(
                    {"train/lr": self._rate, "train/steps_per_second": self._steps / self._stepping}, step - 1
                )
            self._steps, self._stepping = 0, 0.0

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn == "fit":
            self._tick()

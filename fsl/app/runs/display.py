"""Telling the user how a stage is going."""

import time
from contextlib import ExitStack
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar

from fsl.console import console, duration, progress, say, waiting

LONG_STAGE = 20  # seconds; the expected time of a shorter stage is not printed
LINE_EVERY = 60


class StageBar(ProgressBar):
    """A progress bar on standard error, with the stage's title. A resumed stage counts its earlier steps too."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title, self._open, self._noted = title, ExitStack(), 0.0

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._update = self._open.enter_context(progress(self.title, trainer.max_steps, trainer.global_step))

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        self._update(completed=trainer.global_step)
        if time.monotonic() - self._noted > 1:  # Reading the loss stalls a GPU.
            self._noted = time.monotonic()
            self._update(note=", ".join(_latest(trainer)))

    def on_train_end(self, *_: Any) -> None:
        self._open.close()

    def on_exception(self, *_: Any) -> None:
        self._open.close()


def _latest(trainer: Trainer, *more: str) -> list[str]:
    loss, best = trainer.callback_metrics.get("train/loss"), _best(trainer)
    return [*([] if loss is None else [f"loss {loss:.3f}"]), *more, *([f"best {best}"] if best else [])]


def _best(trainer: Trainer) -> str | None:
    scores = [
        *(getattr(callback, "best_model_score", None) for callback in trainer.checkpoint_callbacks),
        trainer.callback_metrics.get("val/accuracy"),
    ]
    return f"{max(known):.1%}" if (known := [float(score) for score in scores if score is not None]) else None


class EvaluationBar(Callback):
    """Shows the progress of a validation or a test that takes more than a few seconds."""

    def __init__(self) -> None:
        self._open = ExitStack()

    def _start(self, title: str, loader: Any) -> None:
        self._update = self._open.enter_context(waiting(title, sum(len(batch.episodes) for batch in loader)))

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._start("Scoring the validation episodes", trainer.val_dataloaders)

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._start("Scoring the test episodes", trainer.test_dataloaders)

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, *_: Any
    ) -> None:
        self._update(advance=len(batch.episodes))

    def on_test_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, *_: Any
    ) -> None:
        self._update(advance=len(batch.episodes))

    def on_validation_end(self, *_: Any) -> None:
        self._open.close()

    def on_test_end(self, *_: Any) -> None:
        self._open.close()

    def on_exception(self, *_: Any) -> None:
        self._open.close()


class StageLog(Callback):
    """Prints the expected time. Without a bar, it prints a line each minute, and optionally at each validation."""

    def __init__(self, title: str, *, at_each_validation: bool) -> None:
        self.title, self.at_each_validation = title, at_each_validation

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._first = trainer.global_step
        self._started = self._printed = time.monotonic()

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any) -> None:
        now, taken, left = time.monotonic(), trainer.global_step - self._first, trainer.max_steps - self._first
        on_cpu = pl_module.device.type == "cpu"
        # The first step is slowed by allocation. A GPU queues its steps, so we time more of them.
        if taken == 1:
            self._started = now
        elif taken == min(2 if on_cpu else 20, left):
            expected = (now - self._started) / (taken - 1) * left
            if expected > LONG_STAGE or self.at_each_validation:
                device = "CPU" if on_cpu else "device"
                say(f"Expected time on this {device}: about {duration(expected)} for {left:,} steps, plus validation.")
        if now - self._printed > LINE_EVERY:
            self._print_line(trainer)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.at_each_validation and trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._print_line(trainer, f"validation {trainer.callback_metrics['val/accuracy']:.1%}")

    def _print_line(self, trainer: Trainer, *more: str) -> None:
        self._printed = time.monotonic()
        if not (console.is_terminal and trainer.progress_bar_callback):
            say(f"{self.title}, step {trainer.global_step}: {', '.join(_latest(trainer, *more))}")

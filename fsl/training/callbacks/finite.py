"""Stop a run that has diverged."""

import math
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from torch import Tensor

from fsl.errors import FslError, term

RATE = "the optimizer's lr"


class StopOnNonFiniteLoss(Callback):
    """Raises FslError, with the step, when the loss or the weights become NaN or infinite.

    Lightning's `EarlyStopping(check_finite=True)` would end the run as if it had succeeded.
    """

    def __init__(self) -> None:
        self._unread: list[tuple[int, Tensor]] = []

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any) -> None:
        self._unread.append((trainer.global_step, outputs["loss"]))
        # Reading a loss forces a GPU to synchronise, so off the CPU the losses are read only at logging steps.
        if pl_module.device.type == "cpu" or len(self._unread) >= getattr(trainer, "log_every_n_steps", 0):
            self._read()

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._read()
        if not all(tensor.isfinite().all() for tensor in pl_module.state_dict().values()):
            raise FslError(f"The weights are not finite after step {trainer.global_step}. Lower {term(RATE)}.")

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        self._read()

    def _read(self) -> None:
        unread, self._unread = self._unread, []
        for step, loss in unread:
            if not math.isfinite(value := loss.item()):
                raise FslError(
                    f"The loss is not finite ({value}) at step {step}. Lower {term(RATE)}, or check the data."
                )

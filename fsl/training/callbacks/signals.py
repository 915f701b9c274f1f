"""Stop on a signal without losing a step."""

import signal
import threading
from itertools import compress
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer

from fsl.errors import Interrupted
from fsl.training.callbacks.poll import Poll
from fsl.training.callbacks.resume import ExactResume, between_steps

# In the order that they are handled, so that a job is requeued before it exits. Windows lacks the first two.
SIGNALS = [getattr(signal, name) for name in ("SIGUSR1", "SIGUSR2", "SIGINT", "SIGTERM") if hasattr(signal, name)]


class ExitOnSignal(Callback):
    """On SIGTERM or Ctrl-C, finishes the step, saves with `resume`, and exits with code 143 or 130.

    Lightning would exit with 0 on SIGTERM. If the program has its own handler for the signal, or for SIGUSR1 or
    SIGUSR2, the callback saves and then calls that handler instead of exiting. A submitit job therefore saves before it
    is requeued.
    """

    def __init__(self, resume: ExactResume | None = None) -> None:
        self.resume = resume
        self._received: set[int] = set()
        self._handlers: dict[int, Any] = {}

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._received, self._poll = set(), Poll()
        self._handlers = {signum: signal.getsignal(signum) for signum in (signal.SIGINT, signal.SIGTERM)}
        self._handlers |= {signum: handler for signum in SIGNALS if callable(handler := signal.getsignal(signum))}

    def _listen(self, trainer: Trainer, pl_module: LightningModule) -> None:
        def handle(signum: int, _: object) -> None:
            if trainer.state.fn == "fit":
                self._received.add(signum)
            else:  # There is nothing to save.
                self._pass_on(signum)

        # This replaces Lightning's handlers. Lightning restores the program's own afterwards.
        if threading.current_thread() is threading.main_thread():
            for signum in self._handlers:
                signal.signal(signum, handle)

    on_train_start = on_validation_start = on_test_start = on_predict_start = _listen

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        if between_steps(trainer, batch_idx):
            self._act(trainer, last=False)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._act(trainer, last=True)

    def _act(self, trainer: Trainer, *, last: bool) -> None:
        flags = self._poll.on_any_rank(trainer, [signum in self._received for signum in SIGNALS], now=last)
        if any(flags) and self.resume:
            self.resume.save(trainer)
        for signum in compress(SIGNALS, flags):
            self._received.discard(signum)
            self._pass_on(signum)

    def _pass_on(self, signum: int) -> None:
        handler = self._handlers.get(signum)
        if callable(handler) and handler is not signal.default_int_handler:
            handler(signum, None)
        elif handler is not signal.SIG_IGN:
            raise Interrupted(signum)

"""Share flags among the ranks without synchronising them at every step."""

import time
from collections.abc import Sequence

import torch
from lightning.pytorch import Trainer


class Poll:
    """Polls the ranks about every `seconds`. The interval is counted in steps, because the ranks' clocks differ."""

    def __init__(self, seconds: float = 1.0) -> None:
        self.seconds, self._asked_at = seconds, time.monotonic()
        self._steps = self._stride = 0

    def on_any_rank(self, trainer: Trainer, flags: Sequence[bool], *, now: bool = False) -> list[bool]:
        """Return which flags are set on any rank, or all False between polls. Every rank must call it at every step."""
        if trainer.world_size == 1:
            return list(flags)
        self._steps += 1
        if self._steps < self._stride and not now:
            return [False] * len(flags)
        mine = torch.tensor([*flags, time.monotonic() - self._asked_at], device=trainer.strategy.root_device)
        *agreed, elapsed = trainer.strategy.reduce(mine, reduce_op="max").tolist()
        # At most double the stride, so that a few fast steps cannot make it too long.
        self._stride = int(self._steps * min(2, self.seconds / max(elapsed, 1e-6)))
        self._steps, self._asked_at = 0, time.monotonic()
        return [bool(flag) for flag in agreed]

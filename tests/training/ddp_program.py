"""A user's program on two processes, with the strategy that its argument names. It writes what it saw."""

import atexit
import json
import sys
from functools import partial
from pathlib import Path

import lightning as L
import torch

import fsl.data.module
from fsl import FewShotModule, methods
from fsl.data import GraphDataModule

fsl.data.module.BATCH_ITEMS = 250  # two episodes, so that the ranks' shares are uneven


@atexit.register
def close_group():
    """Lightning closes only NCCL's. A gloo thread that outlives Python can abort the process."""
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


class Small(methods.Smile):
    def tasks_at_once(self, items):
        return 2


def parts():
    data = GraphDataModule("demo_graph", val_episodes=1, test_episodes=7)
    torch.manual_seed(0)
    return FewShotModule(Small(data.graph), partial(torch.optim.SGD, lr=0.1)), data


def main(strategy):
    options = {"accelerator": "cpu", "devices": 2, "strategy": strategy, "logger": False, "enable_checkpointing": False}
    model, data = parts()
    trainer = L.Trainer(max_steps=1, **options)
    trainer.fit(model, data)
    (scores,) = trainer.test(model, data)
    if strategy == "ddp":  # Those that leave weights unused, or take gradients of their own.
        for method in (
            methods.Teg(data.graph),
            methods.MetaInter(data.graph, 1e-3, outer_every=2),
            methods.Maml(data.graph, 5),
        ):
            L.Trainer(max_steps=3, **options).fit(FewShotModule(method), data)
    if trainer.is_global_zero:
        torch.save(model.state_dict(), "weights.pt")
        Path("scores.json").write_text(json.dumps(scores))


if __name__ == "__main__":
    main(sys.argv[1])

"""The start of a run: what the user is told while PyTorch and Lightning load."""

import os
from typing import Any

from fsl.app.results import Results
from fsl.app.settings.schema import RunConfig
from fsl.console import say, waiting

RANK_VARIABLES = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")


def is_first_process() -> bool:
    return all(os.environ.get(name, "") in ("", "0") for name in RANK_VARIABLES)


def run(config: RunConfig, saved: dict[str, Any] | None) -> Results:
    """`fsl.app.runs.run.run`, with the notices that must not wait for its imports."""
    trains_backbone = saved is None and config.backbone and config.backbone.mode != "frozen"
    # Only PyTorch can tell what "auto" finds, so the sentence is worded to hold on any machine.
    if config.about.faster and trains_backbone and config.trainer.accelerator in ("auto", "cpu") and is_first_process():
        say(f"This recipe is slow on a CPU. If you have no GPU, run this shorter one instead: {config.about.faster}")
    with waiting("Loading PyTorch and Lightning", show=is_first_process()):
        from fsl.app.runs import run as runner
    return runner.run(config, saved)

"""Build the LightningModule and the Trainer that a config describes."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer

from fsl.app.runs.display import StageBar
from fsl.app.runs.ranks import Ranks, choose_precision, cluster_environment
from fsl.app.settings.schema import RunConfig
from fsl.console import console
from fsl.errors import FslError, first_line
from fsl.methods.base import Method
from fsl.training import schedules
from fsl.training.module import FewShotModule
from fsl.training.muon import Muon

OPTIMIZERS = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW, "sgd": torch.optim.SGD, "muon": Muon}


def make_module(method: Method, config: RunConfig) -> FewShotModule:
    settings = config.optimizer
    options: dict[str, Any] = {"lr": settings.lr, "weight_decay": settings.weight_decay}
    options |= {"momentum": settings.momentum} if settings.has_momentum else {}
    if settings.name != "muon":
        # Lightning cannot clip the gradients of a fused optimiser under mixed precision.
        options["fused"] = not config.trainer.gradient_clip_val
    scheduler = {
        "constant": None,
        "halve": partial(schedules.halve, every=settings.halve_every),
        "one_cycle": partial(schedules.one_cycle, steps=config.trainer.max_steps),
    }[settings.schedule]
    module = FewShotModule(method, partial(OPTIMIZERS[settings.name], **options), scheduler)
    # With a time limit any step may be the last, and loggers read the last step's metrics.
    module.logs_every_step = config.data.kind != "graph" or bool(config.trainer.max_time)
    return module


def make_trainer(
    config: RunConfig,
    ranks: Ranks,
    folder: Path,
    title: str,
    callbacks: list[Callback],
    plugins: list[Any],
    loggers: list[Any],
) -> Trainer:
    options = config.trainer.model_dump(exclude_none=True)
    options["accelerator"] = ranks.device.type
    options["precision"] = choose_precision(config, ranks.device)
    options["strategy"] = "ddp_find_unused_parameters_true" if ranks.size > 1 else "auto"
    options["enable_progress_bar"] &= console.is_terminal and not console.quiet
    options.setdefault("sync_batchnorm", ranks.size > 1 and ranks.device.type == "cuda")
    options.setdefault("enable_model_summary", False)
    options.setdefault("num_sanity_val_steps", 0)
    environment = cluster_environment(config.trainer)
    try:
        return Trainer(
            **options,
            callbacks=[*callbacks, *[StageBar(title)] * options["enable_progress_bar"]],
            plugins=[*plugins, *filter(None, [environment])],
            logger=loggers or False,
            default_root_dir=folder,
            enable_checkpointing=bool(plugins),
            max_epochs=-1,
            check_val_every_n_epoch=None,
        )
    except Exception as error:
        raise FslError(f"Lightning rejects the trainer.* settings: {first_line(error)}.") from error

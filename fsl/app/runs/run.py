"""One run, from its config to its results."""

import platform
import time
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from fsl.app import results as records
from fsl.app.runs import checkpoints
from fsl.app.runs.build import RunData, build_method, fresh_method, open_data, restore_method
from fsl.app.runs.display import EvaluationBar
from fsl.app.runs.fit import Stage, adopt_shared_training, fit
from fsl.app.runs.folder import claim, default_folder
from fsl.app.runs.pretraining import prepare_backbone
from fsl.app.runs.provenance import run_identity
from fsl.app.runs.ranks import Ranks, choose_hardware, choose_precision, device_name, launched
from fsl.app.runs.shared import SharedScores, weights_sha256
from fsl.app.runs.tracking import RunLogger, tracking_run
from fsl.app.runs.trainer import make_module, make_trainer
from fsl.app.settings.schema import RunConfig
from fsl.app.settings.terms import KEYS
from fsl.console import say, silenced, waiting
from fsl.episodes.episodes import Episodes
from fsl.errors import using_terms
from fsl.files import locked
from fsl.hardware import keep_small_blocks, keeping_freed_memory, using_threads
from fsl.methods.base import Method
from fsl.training.callbacks.signals import ExitOnSignal

LIBRARIES = ("fsl", "torch", "lightning", "torch-geometric", "torchmetrics", "numpy", "scipy", "pillow")
LARGE_GRAPH = 100_000  # nodes; from here on, a low memory peak matters more than the speed of reusing freed memory


@using_terms(KEYS)
def run(
    config: RunConfig, saved: checkpoints.Checkpoint | None = None, shared: SharedScores | None = None
) -> records.Results:
    """Train and test, or with `saved` only test. Returns what results.json holds, and its folder under "out"."""
    shared = shared or SharedScores()
    keep_small_blocks()
    fabric = choose_hardware(config.trainer)
    with ExitStack() as stack:
        stack.enter_context(using_threads(config.threads))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Checkpoint directory .* is not empty")  # `claim` checks the folder.
        if not fabric.is_global_zero:
            stack.enter_context(silenced())
        # Check everything here, before other processes start or a folder is made.
        with waiting("Preparing the data and the method"):
            data = open_data(config, saved)
            method = restore_method(saved, data) if saved else fresh_method(data)
        data.check(method)
        key = run_identity(config, data.sha256)
        key |= {"checkpoint (contents)": weights_sha256(method)} if saved else {}
        folder = Path(config.out or default_folder(Path("runs"), config, key))

        ranks = stack.enter_context(launched(fabric))
        done = None
        if ranks.leads:
            stack.enter_context(locked(folder, wait=False))
            done = claim(folder, config, key)
        if done := ranks.share(done):
            say("This run is already finished.")
            if ranks.leads:
                _visualise(done, folder, data, None)
            return {**done, "out": str(folder)}

        say(f"Run folder: {folder}")
        small_graph = config.data.kind == "graph" and len(data.source.dataset.inputs) < LARGE_GRAPH
        if (config.backbone or small_graph) and ranks.device.type == "cpu":
            stack.enter_context(keeping_freed_memory())
        logger = stack.enter_context(tracking_run(config, folder, enabled=ranks.leads))
        if saved:
            training: dict[str, Any] = {"steps": 0, "best_step": saved["global_step"], "resumed_from": None}
            training |= {"val": saved["fsl"]["val"], "seconds": {"train": 0.0}}
        else:
            title = f"Training {config.method.name}"
            training = _train(Stage(title, folder, config, method, data.source, ranks, key, data.shape, logger, shared))
            if data.target is not data.source:  # A graph method is built on its graph.
                weights, method = method.state_dict(), build_method(config, data.shape, data.target.dataset.inputs)
                method.load_state_dict(weights)
        start = time.monotonic()
        tested = shared.of("test", key, method, lambda: _test(method, data, ranks, folder))
        training["seconds"] |= {"test": time.monotonic() - start}
        results = _results(method, data, ranks, training) | tested
        if ranks.leads:
            records.write_results(folder, results)
            (folder / checkpoints.PREVIOUS).unlink(missing_ok=True)
            if logger:
                logger.log_results(results, folder / checkpoints.BEST if config.wandb.artifact and not saved else None)
            _visualise(results, folder, data, logger)
        return {**results, "out": str(folder)}


def _visualise(results: records.Results, folder: Path, data: RunData, logger: RunLogger | None) -> None:
    logger = logger if data.config.wandb.pictures else None
    if logger or data.config.report:
        from fsl.app.runs.visualise import visualise  # Matplotlib is slow to import.

        visualise(results, folder, data, logger)


def _train(stage: Stage) -> dict[str, Any]:
    earlier = prepare_backbone(stage)
    if not stage.method.learns_from_tasks:
        adopt_shared_training(stage)
    outcome = fit(stage)
    return {
        "steps": outcome.steps,
        "best_step": outcome.best_step,
        "resumed_from": outcome.resumed_from if stage.method.learns_from_tasks else None,
        "val": outcome.val,
        **earlier,
        "seconds": {"train": outcome.seconds, **earlier["seconds"]},
    }


def _test(method: Method, data: RunData, ranks: Ranks, folder: Path) -> dict[str, Any]:
    config, task = data.config, data.config.task
    tested: dict[str, Any] = {"episodes_sha256": None, "test": None, "protocols": {}, "confusion": None}
    if task.test_episodes:  # Tuning leaves the test classes unseen.
        module, trainer = (
            make_module(method, config),
            make_trainer(config, ranks, folder, "", [ExitOnSignal(), EvaluationBar()], [], []),
        )
        trainer.test(module, datamodule=data.target, verbose=False)
        scores, episodes = module.scores["test"], trainer.test_dataloaders.sets["test"]  # type: ignore[union-attr]
        per_episode = {metric: values.tolist() for metric, values in scores.per_episode.items()}
        tested = {
            "episodes_sha256": episodes.sha256(),
            "test": scores.summary() | {"per_episode": per_episode},
            "protocols": {name[5:] or task.queries: each.summary() for name, each in module.scores.items()},
            "confusion": confusion(scores.predictions, episodes, data.target.dataset.class_names),
        }
    return tested


def _results(method: Method, data: RunData, ranks: Ranks, training: dict[str, Any]) -> records.Results:
    config = data.config
    return {
        "format": records.FORMAT,
        "method": config.method.name,
        "data": config.data.name,
        "test_data": (config.test_data or config.data).name,
        "seed": config.seed,
        "transductive": method.transductive,
        "trains": method.trains,
        **training,
        "data_sha256": data.sha256,
        "hardware": _hardware(method, config, ranks),
        "versions": versions(),
        "config": config.plain(),
    }


def confusion(predictions: Tensor, episodes: Episodes, names: Sequence[str]) -> dict[str, dict[str, int]]:
    """How often each true class got each predicted class, by their names in the data set."""
    classes = (episodes.classes.gather(1, each).flatten().tolist() for each in (episodes.query_labels, predictions))
    counts: dict[str, dict[str, int]] = {}
    for (truth, taken), count in sorted(Counter((names[a], names[b]) for a, b in zip(*classes, strict=True)).items()):
        counts.setdefault(truth, {})[taken] = count
    return counts


def _hardware(method: Method, config: RunConfig, ranks: Ranks) -> dict[str, Any]:
    kernels = [weight for weight in method.parameters() if weight.ndim == 4]
    last = all(kernel.is_contiguous(memory_format=torch.channels_last) for kernel in kernels)
    return {
        "device": device_name(ranks.device),
        "processes": ranks.size,
        "threads": torch.get_num_threads(),
        "precision": choose_precision(config, ranks.device),
        "layout": ("channels_last" if last else "channels_first") if kernels else None,
    }


@cache
def versions() -> dict[str, str]:
    found = {name: package.version for name in LIBRARIES for package in metadata.distributions(name=name)}
    return {"python": platform.python_version(), **found}

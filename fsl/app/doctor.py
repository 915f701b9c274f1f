"""Check a machine by training for a few steps on each device and comparing the results with the CPU's."""

import os
import platform
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from fsl.app.results import read_results
from fsl.app.runs import checkpoints
from fsl.app.runs.build import fresh_method, open_data
from fsl.app.runs.ranks import choose_precision, device_name
from fsl.app.runs.run import versions
from fsl.app.settings.compose import compose_run
from fsl.app.settings.overrides import parse
from fsl.app.settings.schema import RunConfig
from fsl.app.tables.workers import run_alone
from fsl.console import silenced
from fsl.files import cache_dir, data_dir
from fsl.training.wandb_logger import choose_mode

# Under SGD, the weights' change is the sum of the gradients.
COMMON = ["logger=none", "optimizer.name=sgd", "optimizer.lr=0.001", "optimizer.weight_decay=0", "trainer.max_steps=3"]
COMMON += ["task.val_episodes=4", "task.test_episodes=20", "task.all_protocols=false"]
# Devices draw different random numbers, so turn off dropout and augmentation for a close comparison.
TRPN = ["method=trpn", "data=demo_images", "data.size=20", "task.per_step=16", "backbone.dropout=0,0"]
TRPN += ["augment.crop=0", "augment.flip=false", "augment.jitter=0"]
ACCURACY_TOLERANCE = 0.1


class Check(NamedTuple):
    name: str
    words: list[str]
    precision: str
    tolerance: float  # the largest relative error in the weight update, measured against the CPU's


class Target(NamedTuple):
    name: str
    accelerator: str
    devices: int | list[int]


CHECKS = [
    Check("SMILE without mixup", ["method=smile_no_mixup"], "32-true", 0.02),
    Check("SMILE", ["method=smile"], "32-true", 0.6),
    Check("TRPN", TRPN, "32-true", 0.1),  # A GPU's convolutions round to 10 bits.
    Check("TRPN, precision=auto", TRPN, "auto", 0.6),
]


def targets() -> list[Target]:
    found, gpus = [Target(device_name(torch.device("cpu")), "cpu", 1)], torch.cuda.device_count()
    found += [Target(f"cuda:{i}, {torch.cuda.get_device_name(i)}", "cuda", [i]) for i in range(gpus)]
    found += [Target(f"{gpus} GPUs together", "cuda", gpus)] * (gpus > 1)
    return found + [Target("mps", "mps", 1)] * torch.backends.mps.is_available()


def _config(check: Check, **settings: Any) -> RunConfig:
    return compose_run(parse([*COMMON, *check.words]) | settings)


def _train(config: RunConfig) -> tuple[Tensor, float] | str:
    """Return the weight update and the test accuracy, or the reason that the run failed."""
    with tempfile.TemporaryDirectory() as folder, silenced():
        if problem := run_alone(config.model_copy(update={"out": folder})):
            return problem
        last = checkpoints.weights_of(checkpoints.load(Path(folder, checkpoints.LAST)))
        results = read_results(Path(folder))
        first = fresh_method(open_data(config)).named_parameters()
    assert results is not None
    return torch.cat([(last[name] - weight.detach()).flatten() for name, weight in first]), results["test"]["accuracy"]


def _compare(check: Check, target: Target, reference: tuple[Tensor, float]) -> tuple[bool, str]:
    settings = {"trainer.accelerator": target.accelerator, "trainer.devices": target.devices, "threads": None}
    found = _train(_config(check, **settings, **{"trainer.precision": check.precision}))
    if isinstance(found, str):
        return False, found
    error, gap = float((found[0] - reference[0]).norm() / reference[0].norm()), abs(found[1] - reference[1])
    detail = f"weight update differs by {error:.1e} (limit {check.tolerance}), accuracy by {gap:.3f}"
    return error <= check.tolerance and gap <= ACCURACY_TOLERANCE, detail


def describe() -> Iterator[str]:
    yield f"System: {platform.platform()}, {os.cpu_count()} cores"
    yield "Versions: " + ", ".join(f"{name} {version}" for name, version in versions().items())
    yield f"CUDA: {torch.version.cuda or 'not in this build'}, {torch.cuda.device_count()} GPU(s)"
    devices = [torch.device("cpu"), *[torch.device("cuda")] * torch.cuda.is_available()]
    chosen = (f"{choose_precision(_config(CHECKS[-1]), device)} on {device}" for device in devices)
    yield f"Precision for a backbone: {', '.join(chosen)}"
    for name, folder in (("Data", data_dir()), ("Cache", cache_dir())):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        yield f"{name} folder: {folder} ({'writable' if os.access(nearest, os.W_OK) else 'read-only'})"
    yield f"W&B mode: {choose_mode()}"


def examine() -> Iterator[tuple[bool, str]]:
    """For each device and check, yield whether it matches one CPU thread in full precision, and a line to print."""
    plain = {"trainer.accelerator": "cpu", "trainer.precision": "32-true", "threads": 1}
    references: dict[str, tuple[Tensor, float] | str] = {}
    for target in targets():
        for check in CHECKS:
            if (key := " ".join(check.words)) not in references:
                references[key] = _train(_config(check, **plain))
            reference = references[key]
            good, detail = (False, reference) if isinstance(reference, str) else _compare(check, target, reference)
            yield good, f"{'ok      ' if good else 'MISMATCH'} {check.name} on {target.name}: {detail}"

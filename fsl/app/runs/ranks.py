"""Choose a run's hardware, and launch its processes. They are launched once, and every stage's Trainer uses them."""

import atexit
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import torch
import torch.distributed as dist
from lightning.fabric import Fabric
from lightning.fabric.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from lightning.pytorch.utilities import rank_zero_only

from fsl.app.settings.schema import RunConfig, TrainerConfig
from fsl.console import say
from fsl.errors import FslError, first_line
from fsl.hardware import unusable

T = TypeVar("T")


@dataclass(frozen=True)
class Ranks:
    device: torch.device
    rank: int = 0
    size: int = 1
    group: Any = None  # a CPU process group, so that a broadcast never waits for a GPU

    @property
    def leads(self) -> bool:
        """Whether this is rank 0, the only process that writes files."""
        return self.rank == 0

    def share(self, value: T) -> T:
        """Broadcast rank 0's value to every rank."""
        box = [value]
        if self.size > 1:
            dist.broadcast_object_list(box, src=0, group=self.group)
        return box[0]


def cluster_environment(config: TrainerConfig) -> ClusterEnvironment | None:
    """Treat SLURM tasks as this run's ranks only if srun started as many tasks as the run has devices.

    By default, Lightning would treat the tasks of any SLURM allocation as ranks.
    """
    tasks = int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))
    if not SLURMEnvironment.detect() or TorchElasticEnvironment.detect():
        return None
    devices = len(config.devices) if isinstance(config.devices, list) else config.devices
    wanted = tasks if devices in ("auto", -1) else int(devices) * config.num_nodes
    # Lightning's own requeueing would save a checkpoint in the middle of a step, and resume from it instead of ours.
    return SLURMEnvironment(auto_requeue=False) if 1 < tasks == wanted else LightningEnvironment()


def choose_hardware(config: TrainerConfig) -> Fabric:
    """Validate the hardware settings and select the devices, without starting any process."""
    if config.strategy not in ("auto", "ddp"):
        raise FslError(f"trainer.strategy={config.strategy} is not supported. Use auto or ddp.")
    if config.precision in ("bf16-true", "16-true", "64-true", "64"):
        raise FslError(
            f"trainer.precision={config.precision} is not supported: the weights stay in 32 bits. "
            "Use auto, 32-true, bf16-mixed or 16-mixed."
        )
    fabric = _fabric(config, config.accelerator)
    # Each rank tests only its own GPU, because testing another would allocate memory there.
    if fabric.device.type == "cuda" and (reason := unusable(fabric.device)):
        if config.accelerator != "auto" or config.devices not in (1, "auto", -1) or fabric.local_rank:
            raise FslError(
                f"This PyTorch cannot run on the GPU ({reason}). Choose a device other than {fabric.device} with "
                "trainer.devices, install a PyTorch that supports it, or use the CPU."
            )
        say(f"This PyTorch cannot run on the GPU ({reason}). Using the CPU.")
        return _fabric(config, "cpu")
    return fabric


def _fabric(config: TrainerConfig, accelerator: str) -> Fabric:
    try:
        return Fabric(
            accelerator=accelerator,
            devices=config.devices,
            num_nodes=config.num_nodes,
            strategy="ddp" if config.num_nodes > 1 else "auto",
            plugins=cluster_environment(config),
        )
    except Exception as error:
        raise FslError(
            f"Cannot use trainer.accelerator={config.accelerator} with trainer.devices={config.devices}: "
            f"{first_line(error)}."
        ) from error


def choose_precision(config: RunConfig, device: torch.device) -> str:
    """Resolve `auto`: bf16 if a backbone trains on hardware that has it. Otherwise casts cost more than they save."""
    if config.trainer.precision != "auto":
        return config.trainer.precision
    if config.backbone is None or config.backbone.mode == "frozen":
        return "32-true"
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and _cpu_gains_by_bf16()
    return "bf16-mixed" if native else "32-true"


def _cpu_gains_by_bf16() -> bool:
    """Whether bf16 is faster on this CPU. Intel cores without AMX multiply bf16 at half the rate of fp32."""
    has = torch.cpu.get_capabilities().get
    return bool(has("amx_bf16") or (has("avx512_bf16") and "Intel" not in has("cpu_name", "")))


def device_name(device: torch.device) -> str:
    if device.type == "cpu":
        name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
        return f"{name} CPU with {torch.backends.cpu.get_cpu_capability()}"
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


@contextmanager
def launched(fabric: Fabric) -> Iterator[Ranks]:
    """Launch the other ranks, if there are any. Each reruns the command, and joins the process group here."""
    if not hasattr(fabric.strategy, "cluster_environment"):
        # Lightning has set the rank from SLURM_PROCID, but this run has only one process.
        rank_zero_only.rank = 0  # type: ignore[attr-defined]
        yield Ranks(fabric.device)
        return
    if not dist.is_initialized():
        fabric.launch()
        atexit.register(_close)  # A later run in this program joins the same processes.
    group = cast(dist.ProcessGroup, dist.new_group(backend="gloo"))
    ranks = Ranks(fabric.device, dist.get_rank(), dist.get_world_size(), group)
    yield ranks
    dist.barrier(group)
    dist.destroy_process_group(group)


def _close() -> None:
    if dist.is_initialized():
        dist.destroy_process_group()

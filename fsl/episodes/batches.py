"""What the loaders yield."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from fsl.episodes.episodes import Episodes
from fsl.episodes.task import Task, send

CPU = torch.device("cpu")


@dataclass(frozen=True)
class TrainingBatch:
    """The episodes of one step, as raw items."""

    step: int  # its index in the stream, from 0
    seed: int  # for the step's own random draws, such as dropout and mixup
    task: Task
    query_labels: Tensor
    validation_tasks: Callable[[int, torch.device], tuple[Task, Tensor]]  # draws that many, for a bilevel method
    weight: float = 1.0  # corrects for ranks that hold unequal shares of a step

    def to(self, device: torch.device) -> Self:
        return replace(self, task=self.task.to(device), query_labels=send(self.query_labels, device))


@dataclass(frozen=True, eq=False)
class ItemSet:
    """Every item in a loader's episodes. Episodes overlap, so evaluation embeds these rather than each episode's."""

    ids: Tensor  # sorted
    inputs: Callable[[Tensor, torch.device], Tensor]  # from ids to what a method's `embed` takes
    at_once: int | None  # how many may be embedded in one call


@dataclass(frozen=True)
class EvaluationBatch:
    """Some consecutive episodes of a fixed set. Under DDP, a rank's last batch may have none."""

    name: str  # the prefix of their metrics: "val", "test", or "test_" and another protocol
    first: int  # the index of the first of them
    episodes: Episodes
    items: ItemSet
    seed_key: tuple[int, str]

    @property
    def task(self) -> Task:
        """The episodes as a task of raw items."""
        return self.episodes.task().map(lambda ids: self.items.inputs(ids, CPU))

    @property
    def query_labels(self) -> Tensor:
        return self.episodes.query_labels

    def to(self, device: torch.device) -> Self:
        return self  # Its indices are read on the CPU.

"""Iterables of episodes for a Trainer. They shard themselves, because a DistributedSampler pads with repeats.

Each keeps its data module as `data`, so that it is available when a Trainer is given only the loader.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch.distributed as dist

from fsl.episodes.batches import EvaluationBatch, ItemSet, TrainingBatch
from fsl.episodes.episodes import Episodes


def rank_and_size() -> tuple[int, int]:
    return (dist.get_rank(), dist.get_world_size()) if dist.is_available() and dist.is_initialized() else (0, 1)


class TrainingLoader:
    """An endless stream of batches. A batch depends only on its step, so a checkpoint needs to store only the step."""

    def __init__(self, data: Any, batch: Callable[[int], TrainingBatch]) -> None:
        self.data, self.batch, self.step = data, batch, 0

    def __len__(self) -> int:
        return sys.maxsize  # Lightning reads ahead in a loader with no length, and would save the wrong step.

    def __iter__(self) -> Iterator[TrainingBatch]:
        while True:  # A new epoch continues where the last one ended.
            self.step += 1
            yield self.batch(self.step - 1)

    def state_dict(self) -> dict[str, int]:
        return {"step": self.step}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        self.step = state["step"]


class EvaluationLoader:
    """This rank's batches of named sets of episodes. Each episode goes to one rank, and all get the same number."""

    def __init__(
        self, data: Any, sets: Mapping[str, Episodes], items: ItemSet, seed_key: tuple[int, str], batch_size: int
    ) -> None:
        rank, size = rank_and_size()
        self.data, self.sets = data, sets
        self.batches = [
            EvaluationBatch(name, first, episodes[first : first + batch_size], items, seed_key)
            for name, episodes in sets.items()
            for first in range(rank * batch_size, len(episodes) + rank * batch_size, batch_size * size)
        ]

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[EvaluationBatch]:
        return iter(self.batches)

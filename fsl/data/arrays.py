"""Episodes of items that are stored as the rows of one array: images or saved features."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from fsl.data.dataset import Dataset
from fsl.data.loaders import rank_and_size
from fsl.data.module import EpisodeDataModule
from fsl.data.splits import Split
from fsl.episodes.spec import usual_train_queries
from fsl.episodes.task import Task, send
from fsl.errors import FslError, term


def has_room(device: torch.device, size: int) -> bool:
    """Whether `size` bytes fit on a GPU and still leave two thirds of its free memory for training."""
    return device.type == "cuda" and 3 * size < torch.cuda.mem_get_info(device)[0]


class ArrayDataModule(EpisodeDataModule):
    """The base of the image and feature data modules. Under DDP, a step's episodes are split among the ranks."""

    def __init__(self, dataset: Dataset, seed: int, split: Split | None, **task: Any) -> None:
        task["train_queries"] = task["train_queries"] or usual_train_queries(dataset.origin)
        super().__init__(dataset, seed, split, **task)
        self._resident: dict[tuple[int, torch.device], tuple[np.ndarray, Tensor | None]] = {}

    def inputs(self, split: str, items: Tensor, device: torch.device) -> Tensor:
        return self._rows(self.dataset.inputs, items.numpy(), device)

    def _rows(self, array: np.ndarray, index: np.ndarray, device: torch.device) -> Tensor:
        """Return the given rows on `device`, with images channels first. A GPU that has room caches the whole array."""
        key = id(array), device
        if key not in self._resident:
            with torch.inference_mode(False):  # Training may reuse a tensor that was cached during a test.
                copy = torch.tensor(array, device=device) if has_room(device, array.nbytes) else None
            self._resident[key] = array, copy  # Holding the array keeps its id from being reused.
        if (resident := self._resident[key][1]) is None:
            rows = send(torch.from_numpy(array[index]), device)
        else:
            rows = resident[send(torch.from_numpy(index), device)]
        return rows if rows.ndim == 2 else rows.permute(0, 3, 1, 2)

    def training_task(self, step: int, device: torch.device) -> tuple[Task, Tensor, float]:
        size, (rank, ranks) = self.tasks_per_step, rank_and_size()
        if size < ranks:
            raise FslError(f"{term('per_step')}={size} cannot be split among {ranks} processes. Raise it.")
        episodes = self.training_episodes(range(step * size + rank, (step + 1) * size, ranks))
        return self.task("train", episodes, device), send(episodes.query_labels, device), len(episodes) * ranks / size

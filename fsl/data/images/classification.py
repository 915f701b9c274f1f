"""The data module for pre-training a backbone by ordinary classification."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fsl.data.images.augment import shrink, zoom
from fsl.data.images.module import ImageDataModule
from fsl.data.loaders import rank_and_size
from fsl.episodes.seeds import generator, seed_torch
from fsl.episodes.task import Task, send


class ClassificationDataModule(ImageDataModule):
    """Each training batch is one task with no support set, whose classes are all the training classes.

    Images are resized to `train_size`, or to `small_size` before step `small_until`. If `least_area` is below 1, each
    is first cropped at random to at least that fraction of its area.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int,
        small_size: int | None = None,
        small_until: float = 0,
        train_size: int | None = None,
        least_area: float = 1.0,
        **episodes: Any,
    ) -> None:
        super().__init__(dataset, **episodes)
        self.batch_size, self.small_size, self.small_until = batch_size, small_size, small_until
        self.train_size, self.least_area = train_size, least_area
        self._shuffled = -1, np.empty(0)

    @cached_property
    def _train_items(self) -> np.ndarray:
        return self.items("train")

    def _order(self, epoch: int) -> np.ndarray:
        if self._shuffled[0] != epoch:
            self._shuffled = epoch, generator(self.seed, "epoch", epoch).permutation(self._train_items)
        return self._shuffled[1]

    def _views(self, step: int, images: Tensor) -> Tensor:
        whole = images.shape[-1]
        size = min(filter(None, (whole, self.train_size, self.small_size if step < self.small_until else None)))
        if self.least_area < 1:
            seed_torch(images.device, self.seed, "zoom", step, rank_and_size()[0])
            return self.augmented(step, zoom(images, self.least_area, size))
        images = self.augmented(step, images)
        return images if size == whole else shrink(images, size)

    def training_task(self, step: int, device: torch.device) -> tuple[Task, Tensor, float]:
        size, (rank, ranks) = min(self.batch_size, len(self._train_items)), rank_and_size()
        epoch, place = divmod(step, len(self._train_items) // size)
        items = self._order(epoch)[place * size : (place + 1) * size][rank::ranks]
        images = self._views(step, self._rows(self.dataset.inputs, items, device))
        labels = send(torch.from_numpy(np.searchsorted(self.classes["train"], self.dataset.labels[items])), device)
        task = Task.unchecked(images[None, :0], labels[None, :0], images[None], len(self.classes["train"]))
        return task, labels[None], len(items) * ranks / size

"""The data module for images."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeInt
from torch import Tensor

from fsl.arguments import Fraction, validated
from fsl.console import progress
from fsl.data.arrays import ArrayDataModule
from fsl.data.cache import cached_rows
from fsl.data.catalogue import load
from fsl.data.dataset import Dataset
from fsl.data.images.augment import augment, transformed
from fsl.data.images.torchvision_sets import class_names, from_torchvision
from fsl.data.loaders import rank_and_size
from fsl.data.splits import Split, named_split
from fsl.episodes.seeds import seed_torch
from fsl.episodes.spec import Protocol, TaskSpec
from fsl.episodes.task import Task
from fsl.errors import FslError
from fsl.files import digest
from fsl.hardware import full_precision

AUGMENTATION = {"crop": 4, "flip": True, "jitter": 0.4}
SHARD = 2048  # Features are cached in shards of this many images, so that an interruption loses little.


class ImageDataModule(ArrayDataModule):
    """Draws episodes of images, with pixel values from 0 to 255. The defaults are TRPN's protocol.

    Under DDP, a step's episodes are split among the ranks.

    Args:
        dataset: a data set from `load`, or its name, or any torchvision-style data set of (image, class) pairs, which
            is read into memory once.
        size: the width and height of the images, in pixels. By default it is the size that `load` used, or 84.
        train_queries: how training queries are drawn. The default is "independent", because a transductive method would
            learn to rely on balanced queries, and real ones are not balanced. For the built-in benchmarks it is
            "balanced".
        crop, flip, jitter: the augmentation of training images, as in the `augment.*` keys. They default to 4, True and
            0.4, or to no augmentation if there is a `transform`.
        transform: a torchvision transform that is applied to each training image at every step. It receives a uint8
            tensor (3, size, size). Leave `Normalize` out of it, because the encoder normalises.
        split: class names or ids under "train", "val" and "test", or the path of such a JSON file. By default the data
            set's own split is used, or else one is drawn from `seed`. The other arguments are the `task.*` keys.
    """

    items_at_once = 64

    def __init__(
        self,
        dataset: Any,
        size: int | None = None,
        *,
        way: int = 5,
        shot: int = 1,
        query: int = 1,
        train_way: int | None = None,
        train_query: int | None = None,
        train_tasks: int | None = None,
        per_step: int | None = 20,
        val_episodes: int = 2000,
        test_episodes: int | None = 10_000,
        queries: Protocol = "balanced",
        train_queries: Protocol | None = None,
        dirichlet_alpha: float = 2.0,
        all_protocols: bool | None = None,
        labelled: float = 1.0,
        keep_unlabelled: bool = True,
        seed: int = 0,
        split: Split | None = None,
        crop: NonNegativeInt | None = None,
        flip: bool | None = None,
        jitter: Fraction | None = None,
        transform: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        task = {name: value for name, value in locals().items() if name in TaskSpec.model_fields}
        if isinstance(dataset, str):
            dataset = load(dataset, size=size) if size else load(dataset)
        elif not isinstance(dataset, Dataset):
            split = named_split(split, class_names(dataset)) if isinstance(split, Mapping) else split
            dataset = from_torchvision(dataset, size or 84)
        if not isinstance(dataset.inputs, np.ndarray):
            raise TypeError("dataset is a graph. Use GraphDataModule.")
        if size and dataset.inputs.shape[1:3] != (size, size):
            raise FslError(f"size={size} is not the size at which {dataset.name} was loaded. Give it to `load`.")
        super().__init__(dataset, seed, split, **task)
        given = validated(ImageDataModule.__init__, {"crop": crop, "flip": flip, "jitter": jitter})
        usual = AUGMENTATION if transform is None else dict.fromkeys(AUGMENTATION, 0)
        self._augment: dict[str, Any] = {name: usual[name] if value is None else value for name, value in given.items()}
        self.transform = transform
        self._frozen: Any = None  # if set, this encoder's cached features replace the images
        self._embedded_by: tuple[Any, str] = None, ""
        self._features: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def _serve_features(self, frozen: Any) -> None:
        self._frozen = frozen if self.dataset.inputs.ndim == 4 and self.transform is None else None
        if self._frozen is not None:
            frozen.takes_images = True
            if (encoder := (frozen, frozen.fingerprint())) != self._embedded_by:
                self._embedded_by, self._features, self._resident = encoder, {}, {}

    def inputs(self, split: str, items: Tensor, device: torch.device) -> Tensor:
        if self._frozen is None:
            return super().inputs(split, items, device)
        index, features = self.features(split)
        return self._rows(features, index.searchsorted(items.numpy()), device)

    def features(self, split: str) -> tuple[np.ndarray, np.ndarray]:
        """Return a split's sorted item indices, and the frozen backbone's features for them."""
        if split not in self._features:
            items = self.items(split)
            with progress(f"Embedding the {split} images", len(items)) as update:
                shards = []
                for start in range(0, len(items), SHARD):
                    shards.append(self._shard(items[start : start + SHARD]))
                    update(advance=len(shards[-1]))
            self._features[split] = items, np.concatenate(shards)
        return self._features[split]

    def _shard(self, items: np.ndarray) -> np.ndarray:
        encoder, weights = self._embedded_by
        device = encoder.centre.device

        def embed(_: object) -> Iterator[np.ndarray]:
            for start in range(0, len(items), self.items_at_once):
                images = torch.from_numpy(self.dataset.inputs[items[start : start + self.items_at_once]])
                with torch.no_grad(), full_precision(device):
                    features = encoder.features(images.permute(0, 3, 1, 2).to(device))
                yield features.cpu().numpy()

        if encoder.cache_key is None:
            return np.concatenate(list(embed(None)))
        key = digest([self.dataset.sha256, items.tolist()])
        return cached_rows(f"features/{weights[:16]}/{key[:16]}", weights + key, embed)[0]

    def training_task(self, step: int, device: torch.device) -> tuple[Task, Tensor, float]:
        task, labels, weight = super().training_task(step, device)
        return task.map(partial(self.augmented, step)) if task.support.ndim == 5 else task, labels, weight

    def augmented(self, step: int, images: Tensor) -> Tensor:
        seed_torch(images.device, self.seed, "augment", step, rank_and_size()[0])
        images = images if self.transform is None else transformed(images, self.transform)
        return augment(images, *self._augment.values())

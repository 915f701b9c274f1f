"""The data module for saved features."""

from typing import Any

import numpy as np

from fsl.data.arrays import ArrayDataModule
from fsl.data.catalogue import load
from fsl.data.dataset import Dataset
from fsl.data.features.read import from_arrays
from fsl.data.splits import Split
from fsl.episodes.spec import Protocol, TaskSpec


class FeatureDataModule(ArrayDataModule):
    """Draws episodes from precomputed feature vectors. The defaults are those of `ImageDataModule`.

    >>> data = FeatureDataModule(np.eye(30).repeat(4, axis=0), np.arange(30).repeat(4), way=5, shot=1, query=3)
    >>> data.dim, [len(classes) for classes in data.classes.values()]
    (30, [18, 6, 6])

    Args:
        features: an array or tensor of shape (items, dim). Without `labels`, a data set from `load`, or its name.
        labels: a number or a name for each item. An item with a negative number is left out.
        split: class names or numbers under "train", "val" and "test", or the path of such a JSON file. By default the
            files' own split is used, or else one is drawn from `seed`. The other arguments are the `task.*` keys.
    """

    items_at_once = 4096

    def __init__(
        self,
        features: Any,
        labels: Any = None,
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
    ) -> None:
        task = {name: value for name, value in locals().items() if name in TaskSpec.model_fields}
        dataset = load(features) if isinstance(features, str) else features
        dataset = dataset if labels is None else from_arrays(features, labels)
        if not (isinstance(dataset, Dataset) and isinstance(dataset.inputs, np.ndarray) and dataset.inputs.ndim == 2):
            raise TypeError("Give features and their labels, or saved features from `load`.")
        super().__init__(dataset, seed, split, **task)

    @property
    def dim(self) -> int:
        """The width of the features. Pass it to `Vectors`."""
        return self.dataset.inputs.shape[1]

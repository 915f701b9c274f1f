"""A batch of episodes: which items, under which labels."""

import hashlib
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from fsl.episodes.task import Task

UNLABELLED = -1


@dataclass(frozen=True)
class Episodes:
    """Indices into a data set, with labels that run from 0 to way − 1 within each episode.

    The labelled support comes first, class by class. Any unlabelled support follows in random order,
    as the queries do, so that no position gives a class away.
    """

    classes: Tensor  # (tasks, way): the data set's class behind each label
    support: Tensor  # (tasks, supports)
    support_labels: Tensor  # (tasks, supports), UNLABELLED where withheld
    query: Tensor  # (tasks, queries)
    query_labels: Tensor  # (tasks, queries)

    @property
    def way(self) -> int:
        return self.classes.shape[1]

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, tasks: slice | Tensor) -> Self:
        return type(self)(*(field[tasks] for field in vars(self).values()))

    def renamed(self, ids: Tensor) -> Self:
        """Change label k of task t to ids[t, k]. The items keep their order, on which the encoders' caches rely."""
        labelled = self.support_labels != UNLABELLED
        return replace(
            self,
            classes=self.classes.gather(1, ids.argsort(dim=1)),
            support_labels=ids.gather(1, self.support_labels.clamp_min(0)).where(labelled, UNLABELLED),
            query_labels=ids.gather(1, self.query_labels),
        )

    def task(self) -> Task:
        """The episodes without their query labels, with indices as the items."""
        return Task.unchecked(self.support, self.support_labels, self.query, self.way)

    def sha256(self) -> str:
        """A hash that is equal for two runs only if their episodes are."""
        fields = torch.cat([self.support, self.support_labels, self.query, self.query_labels], dim=1)
        return hashlib.sha256(fields.numpy().astype("<i8").tobytes()).hexdigest()

"""Drawing episodes. Each is a pure function of (seed, split, index)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch

from fsl.episodes.episodes import UNLABELLED, Episodes
from fsl.episodes.seeds import generator
from fsl.episodes.spec import DIRICHLET_ALPHA
from fsl.errors import FslError, term

MAX_REDRAWS = 10_000


@dataclass(frozen=True)
class Sampler:
    """The endless sequence of episodes of one split.

    `members` maps each of its classes to that class's items, of which there must be shot + query.
    Of each class's `shot` supports, the last `unlabelled` lose their label, or are dropped.
    """

    members: Mapping[int, np.ndarray]
    split: str
    seed: int
    way: int
    shot: int
    query: int
    protocol: Literal["balanced", "independent", "dirichlet"] = "balanced"
    unlabelled: int = 0
    keep_unlabelled: bool = True
    dirichlet_alpha: float = DIRICHLET_ALPHA

    @torch.inference_mode(False)  # Trainer.test is in that mode, and a method that adapts needs the labels in a graph.
    def draw(self, indices: Iterable[int]) -> Episodes:
        classes = np.array(sorted(self.members))
        episodes = [self._episode(classes, generator(self.seed, self.split, int(i))) for i in indices]
        return Episodes(*(torch.from_numpy(np.stack(field)).long() for field in zip(*episodes, strict=True)))

    def _episode(self, classes: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        chosen = rng.choice(classes, self.way, replace=False)
        members = [self.members[c] for c in chosen]
        counts = self._query_counts(np.array([len(m) - self.shot for m in members]), rng)
        picks = [rng.choice(m, self.shot + n, replace=False) for m, n in zip(members, counts, strict=True)]

        order = rng.permutation(self.way * self.query)
        query = np.concatenate([items[self.shot :] for items in picks])[order]
        query_labels = np.repeat(np.arange(self.way), counts)[order]

        labelled = self.shot - self.unlabelled
        support = np.concatenate([items[:labelled] for items in picks])
        support_labels = np.repeat(np.arange(self.way), labelled)
        if self.unlabelled and self.keep_unlabelled:
            rest = rng.permutation(np.concatenate([items[labelled : self.shot] for items in picks]))
            support = np.concatenate([support, rest])
            support_labels = np.concatenate([support_labels, np.full(len(rest), UNLABELLED)])
        return chosen, support, support_labels, query, query_labels

    def _query_counts(self, spare: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """How many of the way × query queries each class gets, within the items that it has left after its support."""
        # With nothing to spare, the balanced counts are the only ones that redrawing could reach.
        if self.protocol == "balanced" or spare.sum() == self.way * self.query:
            return np.full(self.way, self.query)
        shares = np.full(self.way, 1 / self.way)
        for _ in range(MAX_REDRAWS):
            if self.protocol == "dirichlet":
                shares = rng.dirichlet(np.full(self.way, self.dirichlet_alpha))
            counts = rng.multinomial(self.way * self.query, shares)
            if (counts <= spare).all():
                return counts
        raise FslError(
            f"The {self.split} classes have too few spare items ({spare.tolist()}) for {self.protocol} "
            f"queries at {term('query')}={self.query}. Lower {term('query')}."
        )

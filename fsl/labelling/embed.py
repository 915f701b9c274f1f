"""Embedding code shared by texts and photos. Each distinct input is embedded once, and a missing one is all zeros."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from fsl.console import progress, say
from fsl.encoders.hub import located, model_type, revision_of
from fsl.encoders.pretrained import PARTIAL
from fsl.encoders.text import prefix_for
from fsl.errors import FslError, term
from fsl.hardware import unusable
from fsl.labelling.cache import EmbeddingCache

VERSION = 1  # Increase this when a code change alters the embeddings, to invalidate the cache.


@dataclass(frozen=True)
class Encoder:
    """A pretrained model at a fixed revision, with its preprocessing. The defaults are those of format 1."""

    name: str
    revision: str
    prefix: str = ""  # prepended to each text
    whole_image: bool = False  # set for a model that by default sees only part of the image

    @classmethod
    def named(cls, model: str, argument: str) -> "Encoder":
        revision = revision_of(model, argument)
        return cls(located(model), revision, prefix_for(model), model_type(model, revision) in PARTIAL)

    @property
    def key(self) -> list[object]:
        """The values that the embeddings depend on, for the cache key."""
        return [self.revision, *filter(None, (self.prefix, self.whole_image))]

    def confirmed(self, model: str | None) -> "Encoder":
        """Check that the same revision is still available, at `model` if it has moved, and return the encoder.

        The hub keeps old revisions, so only a local folder or a new name needs checking.
        """
        if model in (None, self.name) and not Path(self.name).is_absolute():
            return self
        if (found := Encoder.named(model or self.name, "encoder")).revision != self.revision:
            raise FslError(
                f"The labeller was fitted with {self.name} at revision {self.revision[:12]}, and {found.name} is at "
                f"{found.revision[:12]}. Give the original with {term('encoder')}=, or fit it again."
            )
        return replace(self, name=found.name)


@lru_cache(maxsize=8)  # called for every batch
def chosen_device(device: str) -> str:
    if device == "auto":
        found = str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
        if reason := unusable(found):
            say(f"This PyTorch cannot run on the GPU ({reason}). Using the CPU.")
        return "cpu" if reason else found
    if reason := unusable(device):
        raise FslError(f"Cannot use {term('device')}={device} ({reason}). Use auto, or a device that this machine has.")
    return device


def embedded(
    cache: EmbeddingCache,
    keys: Sequence[bytes | None],
    make_batches: Callable[[Mapping[bytes, int]], list[list[int]]],
    embed: Callable[[list[int]], Mapping[int, np.ndarray]],
    title: str,
) -> np.ndarray:
    """Return a unit vector for each key, and compute only those that are not cached.

    `make_batches` groups the positions of the uncached items. `embed` embeds one batch, and may omit unreadable items.
    """
    places = {key: i for i, key in enumerate(keys) if key is not None}
    found = cache.get(list(places))
    batches = make_batches({key: i for key, i in places.items() if key not in found})
    with progress(title, len(places), len(found), show=len(batches) > 1) as update:
        for batch in batches:
            fresh = {keys[i] or b"": vector for i, vector in embed(batch).items()}
            cache.put(fresh)
            found |= fresh
            update(advance=len(batch))
    vectors = np.zeros((len(keys), len(next(iter(found.values()), [0]))), np.float32)
    for i, key in enumerate(keys):
        if key in found:
            vectors[i] = found[key] / (np.linalg.norm(found[key]) or 1)
    return vectors


def batched(positions: list[int], size: int) -> list[list[int]]:
    return [positions[start : start + size] for start in range(0, len(positions), size)]

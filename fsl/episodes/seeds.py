"""Seeds derived from a key such as (seed, split, index), so that a run has no generator state to save."""

import hashlib

import numpy as np
import torch


def derive(*key: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(key).encode(), digest_size=8).digest()) >> 1


def generator(*key: object) -> np.random.Generator:
    return np.random.default_rng(derive(*key))


def seed_torch(device: torch.device, *key: object) -> None:
    set_seed(device, derive(*key))


def set_seed(device: torch.device, seed: int) -> None:
    """Seed the CPU and `device` alone: `torch.manual_seed` visits every back end, too slowly for each step."""
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(seed)

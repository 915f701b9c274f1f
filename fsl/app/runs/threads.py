"""How a run uses the CPU's threads."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch


def flushes_denormals() -> bool:
    return sys.float_info.min / 2 == 0


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """A single thread also takes numbers below 1e-38 for 0.

    A method that fits its few tasks has gradients that small, and a CPU is many times slower on them. The setting is
    each thread's own, so with more threads it could be neither applied nor undone for all.
    """
    threads, flushed = torch.get_num_threads(), flushes_denormals()
    torch.set_num_threads(count or threads)
    torch.set_flush_denormal(flushed or torch.get_num_threads() == 1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(flushed)

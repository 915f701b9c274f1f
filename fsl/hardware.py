"""Control CPU threads, memory allocation and GPU precision."""

import ctypes
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from fsl.errors import first_line

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4  # from glibc's malloc.h
KEEPING = {M_MMAP_MAX: 0, M_TRIM_THRESHOLD: -1}
USUAL = {M_MMAP_MAX: 2**16, M_MMAP_THRESHOLD: 2**25, M_TRIM_THRESHOLD: 2**26}  # the limits of glibc's auto-tuning


def unusable(device: torch.device | str) -> str | None:
    """Return why PyTorch cannot use this device, or None. A build may detect a GPU that it has no kernels for."""
    try:
        (torch.ones(1, device=device) + 1).item()
    except Exception as error:
        return first_line(error)
    return None


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """Turn off autocast, and TF32, to which cuDNN rounds a convolution's inputs by default."""
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    before, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
    try:
        with torch.autocast(device.type, enabled=False):
            yield
    finally:
        convolutions.fp32_precision = before


def flushes_denormals() -> bool:
    return sys.float_info.min / 2 == 0


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Use `count` threads. With a single thread, also flush denormal numbers (below 1e-38) to zero.

    A method that has fitted its few training tasks gets gradients that small, and CPUs are many times slower on them.
    Flushing is set per thread, so with several threads it cannot be turned on or off for all of them.
    """
    threads, flushed = torch.get_num_threads(), flushes_denormals()
    torch.set_num_threads(count or threads)
    torch.set_flush_denormal(flushed or torch.get_num_threads() == 1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(flushed)


def keep_small_blocks() -> None:
    """Make glibc reuse freed blocks of up to 31 MB, by freeing one of that size. A graph step needs none larger."""
    np.empty(31 * 2**20, np.uint8)


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Make glibc reuse large blocks instead of returning them to the system. Peak memory rises by about a third."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for setting in KEEPING.items():
        libc.mallopt(*setting)
    try:
        yield
    finally:
        for setting in USUAL.items():
            libc.mallopt(*setting)
        libc.malloc_trim(0)

import platform

import psutil
import pytest
import torch

from fsl.hardware import keeping_freed_memory

BLOCK = 2**28


def resident():
    return psutil.Process().memory_info().rss


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
@pytest.mark.slow
def test_freed_blocks_are_kept_within_and_returned_afterwards():
    with keeping_freed_memory():
        block = torch.ones(BLOCK, dtype=torch.uint8)
        held = resident()
        del block
        assert resident() > held - BLOCK / 2
    assert resident() < held - BLOCK / 2
    block = torch.ones(4 * BLOCK, dtype=torch.uint8)  # Too large for any gap in the heap.
    held = resident()
    del block
    assert resident() < held - BLOCK

"""Few-shot classification of graph nodes and images. The public Python names are in `fsl.api`."""

import os

# Page faults on large activations are much of a CPU step. PyTorch reads this before it first allocates.
if os.path.isdir("/sys/kernel/mm/transparent_hugepage"):  # noqa: PTH112
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

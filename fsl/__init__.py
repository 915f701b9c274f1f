"""Few-shot classification of graph nodes and images, on PyTorch Lightning."""

import os

import lazy_loader

__version__ = "0.2.0"

# Page faults on large activations take much of a CPU training step, and huge pages avoid most of them.
# PyTorch reads this variable before its first allocation.
if os.path.isdir("/sys/kernel/mm/transparent_hugepage"):  # noqa: PTH112
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

# The public names are in __init__.pyi, and each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

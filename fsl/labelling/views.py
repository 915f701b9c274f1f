"""A view is one feature matrix that describes all items. Views do not depend on the labels, so refits reuse them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from fsl.encoders.sparse import constant

Matrix: TypeAlias = sp.csr_array | np.ndarray
CPU = torch.device("cpu")
WIDTH = 256  # High-dimensional features are reduced to this width.
COMPONENTS = 32  # A high-dimensional view gets a second view with this many principal components.
SAMPLE = 20_000  # the maximum number of items on which a reduction is fitted


@dataclass(frozen=True, eq=False)
class View:
    name: str
    group: str  # the columns that it comes from
    values: Matrix  # (items, width) in float32. A row of zeros is a missing value.
    prior: float  # its weight before any label is seen
    linked: bool = False  # whether it needs the graph, and so is not available for new items
    plain: bool = False  # whether it holds the item's own unsmoothed features, which outlier detection uses
    tabular: float = 0  # from 0 to 1, how likely its individual columns are to be meaningful, as an age is
    optional: bool = False  # whether it is an extra encoding of a text, which very large fits drop
    smoothed: bool = False  # whether each item was averaged with its nearest neighbours
    names: Matrix | None = None  # (classes, width): the encoded class names, if this view can encode text


def unit(rows: np.ndarray) -> np.ndarray:
    """Scale the rows to length 1, in place."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return np.divide(rows, np.maximum(lengths, 1e-12), out=rows)


def chunks(items: int, size: int = 4096) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, items, size))


def sample(items: int, most: int, seed: int = 0) -> np.ndarray:
    """Return a sorted random sample of at most `most` of the indices below `items`."""
    return np.sort(np.random.default_rng(seed).permutation(items)[:most])


def times(matrix: Matrix, dense: np.ndarray) -> np.ndarray:
    if isinstance(matrix, np.ndarray):
        return matrix @ dense
    return (constant(matrix, CPU) @ torch.from_numpy(np.ascontiguousarray(dense))).numpy()


def leading(gram: Callable[[Tensor], Tensor], size: int, width: int, rounds: int) -> np.ndarray:
    """Return the (size, width) leading eigenvectors of the linear operator `gram`, by subspace iteration."""
    basis = torch.randn(size, min(width + 16, size), generator=torch.Generator().manual_seed(0))
    for _ in range(rounds):
        basis = torch.linalg.qr(gram(basis)).Q
    return (basis @ torch.linalg.eigh(basis.T @ gram(basis)).eigenvectors[:, -width:]).numpy()


def reduction(features: sp.csr_array) -> np.ndarray:
    """Return the basis of a truncated SVD, as in latent semantic analysis."""
    x = constant(features[sample(features.shape[0], SAMPLE)], CPU)
    return leading(lambda basis: x.T @ (x @ basis), features.shape[1], WIDTH, rounds=2)


def principal(values: np.ndarray) -> np.ndarray:
    """Return the principal components, scaled by their standard deviations. A few labels could not find them."""
    some = values[sample(len(values), SAMPLE)]
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(some.T, bias=True, dtype=np.float32)))
    return (directions * np.sqrt(variances.clip(0) / (variances[-1] + 1e-12)))[:, -COMPONENTS:].astype(np.float32)

"""Constant sparse matrices that multiply trainable dense ones."""

import warnings
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

THIN = 32  # columns; for fewer than this, MKL's kernel is faster
FULL = 0.3  # A column with more values than this for each row of the product is faster dense.
FEW = 2  # A row that is used at most this often is multiplied out in advance.
WORTHWHILE = 50_000  # The full columns must hold this many values to be worth a separate dense product.
BLOCK = 2**25  # the most values in an intermediate product, while the full columns are multiplied out


class _Constant:
    """`constant @ dense`, differentiable in `dense`, and in full precision."""

    def __matmul__(self, dense: Tensor) -> Tensor:
        dense = dense.float()
        return _Product.apply(self, dense, False) if dense.requires_grad else self.times(dense, transposed=False)

    def times(self, dense: Tensor, *, transposed: bool) -> Tensor:
        """The product, or the transpose's product, without autograd."""
        raise NotImplementedError


class SparseMatrix(_Constant):
    """`matrix @ dense`, differentiable in `dense`.

    A row of the product is a weighted sum of `dense`'s rows. `embedding_bag` is PyTorch's fastest kernel for that,
    except on thin matrices. The transpose is kept, so the backward pass uses the same kernel.
    """

    def __init__(self, matrix: sp.csr_array, device: torch.device) -> None:
        self.matrix, self.device = matrix, device
        self.columns = torch.from_numpy(matrix.indices.astype(np.int32)).to(device)
        self.bounds = torch.from_numpy(matrix.indptr.astype(np.int32)).to(device)
        self.values = torch.from_numpy(matrix.data.astype(np.float32, copy=False)).to(device)

    @cached_property
    def T(self) -> "SparseMatrix":
        return SparseMatrix(self.matrix.T.tocsr(), self.device)

    @cached_property
    def _csr(self) -> Tensor:
        with warnings.catch_warnings(action="ignore"):  # that the layout is in beta
            return torch.sparse_csr_tensor(
                self.bounds, self.columns, self.values, self.matrix.shape, check_invariants=False
            )

    def times(self, dense: Tensor, *, transposed: bool) -> Tensor:
        if transposed:
            return self.T.times(dense, transposed=False)
        dense = dense.contiguous()
        if dense.is_cpu and dense.shape[1] < THIN and torch.backends.mkl.is_available():
            product = dense.new_empty(self.matrix.shape[0], dense.shape[1])
            return torch.addmm(product, self._csr, dense, beta=0, out=product)
        return F.embedding_bag(
            self.columns, dense, self.bounds, mode="sum", per_sample_weights=self.values, include_last_offset=True
        )


def _joined(factors: list[sp.csr_array]) -> list[sp.csr_array]:
    """Multiply out the first factors, as long as that adds few terms. Longer rows are faster for each term."""
    if len(factors) < 2:
        return factors
    a, b, *rest = factors
    return _joined([a @ b, *rest]) if np.diff(b.indptr)[a.indices].sum() < 2 * (a.nnz + b.nnz) else factors


def _rearranged(left: sp.csr_array, right: sp.csr_array) -> list[sp.csr_array]:
    """The same product, with the rows of `right` that `left` rarely uses multiplied out.

    The others are sorted by length, which helps the CPU's branch prediction.
    """
    uses = np.bincount(left.indices, minlength=left.shape[1])
    rare, common = np.flatnonzero(uses <= FEW), np.flatnonzero(uses > FEW)
    common = common[np.lexsort((uses[common], np.diff(right.indptr)[common] // 4))]
    itself = sp.eye_array(left.shape[0], dtype=left.dtype)
    joined = sp.hstack([left[:, common], itself]), sp.vstack([right[common], left[:, rare] @ right[rare]])
    return [sp.csr_array(factor).sorted_indices() for factor in joined]


def _multiplied_out(left: list[sp.csr_array], columns: sp.csc_array) -> np.ndarray:
    """The dense product, a few columns at a time, because it may pass through most of a large graph's nodes."""
    width = max(BLOCK // max(factor.shape[0] for factor in left), 1)
    blocks = (columns[:, start : start + width].tocsr() for start in range(0, columns.shape[1], width))
    return np.hstack([reduce(lambda right, factor: factor @ right, left[::-1], block).toarray() for block in blocks])


class Factored(_Constant):
    """A product of sparse matrices, such as some rows of Â²Z.

    The full product would be nearly dense, so the factors are applied in turn. The exception is a common word, which
    has more values in Z than the product has rows. Such columns are multiplied out.
    """

    def __init__(self, factors: Sequence[sp.csr_array], device: torch.device) -> None:
        *left, last = factors
        left = _joined(left)
        counts = np.bincount(last.indices)
        full = np.flatnonzero(counts > FULL * factors[0].shape[0])
        self.dense: Tensor | None = None
        if left and counts[full].sum() > WORTHWHILE:
            dense = _multiplied_out(left, last[:, full].tocsc())
            self.dense, self.full = torch.from_numpy(dense).float().to(device), torch.from_numpy(full).to(device)
            last = last.copy()
            last.data[np.isin(last.indices, full)] = 0
            last.eliminate_zeros()
        factors = [*left[:-1], *_rearranged(left[-1], last)] if left else [last]
        self.factors = [SparseMatrix(factor, device) for factor in factors]

    def times(self, dense: Tensor, *, transposed: bool) -> Tensor:
        product = dense
        for factor in self.factors if transposed else reversed(self.factors):
            product = factor.times(product, transposed=transposed)
        if self.dense is None:
            return product
        if transposed:  # With `out`, autocast leaves a product alone.
            return product.index_copy_(0, self.full, torch.mm(dense.T, self.dense, out=dense.new_empty(0)).T)
        return product.addmm_(self.dense, dense.index_select(0, self.full))


def constant(matrix: sp.sparray | np.ndarray, device: torch.device) -> Tensor | SparseMatrix:
    """A sparse or dense matrix, converted for use on the left of `@`."""
    if isinstance(matrix, np.ndarray):
        return torch.tensor(matrix, dtype=torch.float32, device=device)
    return SparseMatrix(sp.csr_array(matrix), device)


class Chain(_Constant):
    """A product of sparse or dense matrices, which are applied in turn. Unlike `Factored`, it is quick to build."""

    def __init__(self, factors: Sequence[sp.sparray | np.ndarray], device: torch.device) -> None:
        self.factors = [constant(factor, device) for factor in factors]

    def times(self, dense: Tensor, *, transposed: bool) -> Tensor:
        with torch.autocast(dense.device.type, enabled=False):
            for factor in self.factors if transposed else reversed(self.factors):
                dense = (factor.T if transposed else factor) @ dense
        return dense


def product(factors: Sequence[sp.csr_array | np.ndarray], device: torch.device) -> Chain | Factored:
    """The product of these matrices, in the form that is quickest to apply many times."""
    return Factored(factors, device) if all(map(sp.issparse, factors)) else Chain(factors, device)


def ids_of(nodes: Tensor) -> bytes:
    """Node ids as a cache key."""
    return nodes.long().cpu().numpy().tobytes()


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: _Constant, dense: Tensor, transposed: bool) -> Tensor:
        ctx.matrix, ctx.transposed = matrix, transposed
        return matrix.times(dense.detach(), transposed=transposed)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, None]:
        if gradient.requires_grad:  # for a second derivative
            return None, _Product.apply(ctx.matrix, gradient, not ctx.transposed), None
        return None, ctx.matrix.times(gradient, transposed=not ctx.transposed), None

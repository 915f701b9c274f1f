"""The centred, weighted and concatenated views of some items, as an implicit matrix that keeps sparse views sparse."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from fsl.labelling.views import Matrix, View, sample


def _squares(values: Matrix) -> np.ndarray:
    return np.einsum("ij,ij->i", values, values) if isinstance(values, np.ndarray) else (values * values).sum(axis=1)


def means_of(views: Sequence[View], rows: np.ndarray | slice) -> list[np.ndarray]:
    """Return each view's mean over those of `rows` in which it is not missing."""
    return [_mean(view.values[rows]) for view in views]


def _mean(values: Matrix) -> np.ndarray:
    return (values.sum(axis=0) / max(np.count_nonzero(_squares(values)), 1)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Block:
    """One centred view: `values` − `shift` ⊗ `mean`. A missing row stays at zero, where it favours no class."""

    values: Matrix
    shift: np.ndarray | None  # 1 for a row that is not missing. None if `values` is dense and already centred.
    mean: np.ndarray
    squares: np.ndarray  # each row's squared norm

    @classmethod
    def centred(cls, values: Matrix, mean: np.ndarray) -> "Block":
        squares = _squares(values)
        shift = (squares > 0).astype(np.float32)
        if isinstance(values, np.ndarray):
            values = values - np.outer(shift, mean)
            return cls(values, None, mean, _squares(values))
        return cls(values, shift, mean, (squares - 2 * (values @ mean) + shift * (mean @ mean)).clip(0))

    def __getitem__(self, rows: np.ndarray) -> "Block":
        return Block(self.values[rows], None if self.shift is None else self.shift[rows], self.mean, self.squares[rows])

    def times(self, right: np.ndarray) -> np.ndarray:
        product = self.values @ right
        return product if self.shift is None else product - np.outer(self.shift, self.mean @ right)

    def transposed_times(self, shares: np.ndarray) -> np.ndarray:
        product = self.values.T @ shares
        return product if self.shift is None else product - np.outer(self.mean, self.shift @ shares)

    def gram(self) -> np.ndarray:
        products = self.values @ self.values.T
        if self.shift is None:
            return products
        half = np.outer(self.values @ self.mean - self.shift * (self.mean @ self.mean) / 2, self.shift)
        products = sp.csr_array(products).toarray()
        products -= half
        products -= half.T
        return products


@dataclass(frozen=True, eq=False)
class Space:
    blocks: Sequence[Block]
    weights: np.ndarray  # each block's kernel weight

    @classmethod
    def of(
        cls, views: Sequence[View], rows: np.ndarray | slice, means: Sequence[np.ndarray], weights: np.ndarray
    ) -> "Space":
        return cls([Block.centred(view.values[rows], mean) for view, mean in zip(views, means, strict=True)], weights)

    @classmethod
    def neutral(cls, views: Sequence[View], rows: np.ndarray) -> "Space":
        """Weight the views by their priors, without using any label."""
        some = sample(views[0].values.shape[0], 1000)
        means = means_of(views, some)
        variances = [block.squares.mean() for block in cls.of(views, some, means, np.ones(len(views))).blocks]
        return cls.of(views, rows, means, np.array([view.prior for view in views]) / np.maximum(variances, 1e-6))

    def __getitem__(self, rows: np.ndarray) -> "Space":
        return replace(self, blocks=[block[rows] for block in self.blocks])

    def __len__(self) -> int:
        return len(self.blocks[0].squares)

    def centred_on(self, rows: np.ndarray) -> "Space":
        return replace(self, blocks=[Block.centred(block.values, _mean(block.values[rows])) for block in self.blocks])

    def weighted(self, weights: np.ndarray) -> "Space":
        return replace(self, weights=weights)

    def _active(self) -> list[tuple[np.float32, Block, slice]]:
        """Each block with a non-zero weight, with its scale factor and its range of columns."""
        ends = np.cumsum([0, *(len(block.mean) for block in self.blocks)])
        factors = np.sqrt(self.weights, dtype=np.float32)
        return [each for each in zip(factors, self.blocks, map(slice, ends, ends[1:]), strict=True) if each[0]]

    @property
    def lengths(self) -> np.ndarray:
        """The (items, 1) row norms, kept just above zero."""
        squares = self.weights @ np.stack([block.squares for block in self.blocks])
        return np.sqrt(squares + 1e-12, dtype=np.float32)[:, None]

    def times(self, right: np.ndarray) -> np.ndarray:
        """(items, width) @ (width, n)."""
        product = np.zeros((len(self), right.shape[1]), np.float32)
        for factor, block, columns in self._active():
            product += block.times(factor * right[columns])
        return product

    def transposed_times(self, shares: np.ndarray) -> np.ndarray:
        """(items, width)ᵀ @ (items, n)."""
        sums = np.zeros((sum(len(block.mean) for block in self.blocks), shares.shape[1]), np.float32)
        for factor, block, columns in self._active():
            sums[columns] = factor * block.transposed_times(shares)
        return sums

    def joined(self, blocks: Sequence[int]) -> np.ndarray:
        """Concatenate some dense blocks, without their weights."""
        return np.hstack([self.blocks[i].values for i in blocks])

    def is_dense(self, max_width: int) -> bool:
        """Whether the blocks with a non-zero weight are dense, and have between 1 and `max_width` columns in total."""
        blocks = [block for _, block, _ in self._active()]
        return (
            all(block.shift is None for block in blocks) and 0 < sum(len(block.mean) for block in blocks) <= max_width
        )

    def dense(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns with a non-zero weight, and their indices."""
        active = self._active()
        values = np.hstack([factor * block.values for factor, block, _ in active])
        return values, np.r_[tuple(columns for _, _, columns in active)]

    def gram(self) -> np.ndarray:
        """(items, width) @ (items, width)ᵀ."""
        total = np.zeros((len(self), len(self)), np.float32)
        for factor, block, _ in self._active():
            total += factor**2 * block.gram()
        return total

    def directions(self) -> np.ndarray:
        """Concatenate the dense views into unit rows. A column with a sparse view has a dense one too."""
        dense = [
            np.float32((weight + 1e-6) ** 0.5) * block.values
            for weight, block in zip(self.weights, self.blocks, strict=True)
            if block.shift is None
        ]
        rows = np.hstack(dense)
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)

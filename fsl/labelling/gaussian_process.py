"""Gaussian process regression on one-hot labels. Its kernel is a weighted sum of the views' linear kernels.

The marginal likelihood and its gradient are equations 5.8 and 5.9 of Rasmussen and Williams (2006).
"""

import numpy as np
import scipy.linalg
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, cg

from fsl.labelling.space import Space

PRIOR_STD = 2.0  # the standard deviation of the normal prior on each log-weight
NOISE, MIN_NOISE = 0.3, 0.01  # The floor keeps the kernel positive definite after rounding.
MAX_EVALUATIONS = 12
# The kernel matrix is always built up to the first number of labels, and never above the second.
ALWAYS_KERNEL, MAX_KERNEL = 2500, 15_000
MAX_DIRECT = 2500  # Up to this many dense features, the normal equations are solved directly.
ITERATIONS = 25  # of conjugate gradients


def targets(labels: np.ndarray, way: int) -> np.ndarray:
    """Centred one-hot targets, scaled to a variance of 1 in each of their way − 1 dimensions."""
    hot = (labels[:, None] == np.arange(way)).astype(np.float32)
    hot -= hot.mean(axis=0)
    return hot / np.float32(np.sqrt((hot**2).sum(axis=1).mean() / max(way - 1, 1)) or 1)


def _inverted(kernel: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the inverse and half the log-determinant of a positive definite matrix, which is overwritten."""
    factor = scipy.linalg.cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    half_log_determinant = float(np.log(factor.diagonal()).sum())
    inverse = scipy.linalg.get_lapack_funcs("potri", [factor])(factor, lower=True, overwrite_c=True)[0]
    inverse += np.tril(inverse, -1).T
    return inverse, half_log_determinant


def fit_view_weights(kernels: np.ndarray, labels: np.ndarray, priors: np.ndarray) -> tuple[np.ndarray, float]:
    """Fit the weights of `kernels`, (views, labels, labels), and the noise, by maximum a posteriori estimation."""
    classes, labels = np.unique(labels, return_inverse=True)
    # With one example in each class, the view in which all items differ most would always win.
    if not 1 < len(classes) < len(labels):
        return priors, NOISE
    return fit_weights_to_targets(kernels, targets(labels, len(classes)), len(classes) - 1, priors)


def fit_weights_to_targets(
    kernels: np.ndarray, y: np.ndarray, outputs: int, priors: np.ndarray
) -> tuple[np.ndarray, float]:
    """Like `fit_view_weights`, for any centred targets `y` with a variance of 1 in `outputs` independent dimensions."""
    y, centre = y.astype(float), np.log([*priors, NOISE])
    flat, size = kernels.reshape(len(kernels), -1), y.size**0.5

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        weights = np.exp(logs)
        # Add a constant kernel. Centring removed that direction from the kernels and y, which would look like no noise.
        kernel = 1 + (weights[:-1].astype(flat.dtype) @ flat).reshape(len(y), -1) + weights[-1] * np.eye(len(y))
        inverse, half_log_determinant = _inverted(kernel)
        alpha = inverse @ y
        slope = (outputs * inverse - alpha @ alpha.T) / 2
        gradient = np.append(flat @ slope.ravel().astype(flat.dtype), slope.trace()) * weights
        deviation = (logs - centre) / PRIOR_STD
        value = (y * alpha).sum() / 2 + outputs * half_log_determinant + (deviation**2).sum() / 2
        return value / size, (gradient + deviation / PRIOR_STD) / size

    bounds = [(-12, 4)] * len(kernels) + [(np.log(MIN_NOISE), 4)]
    found = minimize(
        loss, centre, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": MAX_EVALUATIONS, "ftol": 1e-5}
    )
    return np.exp(found.x[:-1]), float(np.exp(found.x[-1]))


class KernelSolver:
    """Computes the posterior mean for any subset of the labels, from one inverse of the full kernel matrix."""

    def __init__(self, known: Space, noise: np.ndarray, y: np.ndarray) -> None:
        # For a large matrix, float32 halves the time and the memory.
        kernel = known.gram().astype(np.float32 if len(y) > ALWAYS_KERNEL else float, copy=False)
        kernel[np.diag_indices(len(y))] += noise
        self.known = known
        self.inverse = _inverted(kernel)[0]
        self.alpha = self.inverse @ y

    def regress(self, train: np.ndarray) -> np.ndarray:
        """Return (width, way) coefficients. Labels outside `train` are removed by block matrix inversion."""
        alpha = self.alpha
        if len(held := np.flatnonzero(~train)):
            columns = self.inverse[:, held]
            alpha = alpha - columns @ scipy.linalg.cho_solve(scipy.linalg.cho_factor(columns[held]), alpha[held])
        return self.known[train].transposed_times(alpha[train].astype(np.float32))


def prefers_kernel_solver(known: Space, way: int) -> bool:
    """Whether `KernelSolver` is faster than `regress`, whose cost on sparse views grows with the classes."""
    return len(known) <= ALWAYS_KERNEL or (
        len(known) <= MAX_KERNEL and way >= len(known) / 50 and not known.is_dense(MAX_DIRECT)
    )


def regress(known: Space, noise: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the posterior mean as (width, way) coefficients, given each label's `noise`, in time linear in labels."""
    precision = (1 / noise[:, None]).astype(np.float32)
    first = known.transposed_times(precision * y)
    if known.is_dense(MAX_DIRECT):
        x, columns = known.dense()
        x *= np.sqrt(precision)
        factor = scipy.linalg.cho_factor(x.T @ x + np.eye(x.shape[1]), overwrite_a=True, check_finite=False)
        first[columns] = scipy.linalg.cho_solve(factor, first[columns], check_finite=False)
        return first

    def product(flat: np.ndarray) -> np.ndarray:
        return known.transposed_times(precision * known.times(flat.reshape(first.shape))).ravel() + flat

    system = LinearOperator((first.size, first.size), product, dtype=np.float32)
    return cg(system, first.ravel(), rtol=1e-3, maxiter=ITERATIONS)[0].reshape(first.shape)

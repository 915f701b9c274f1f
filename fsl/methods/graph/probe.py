"""A linear probe: the head of the contrastive baselines."""

import numpy as np
import torch
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits
from torch import Tensor

from fsl.episodes.task import Task
from fsl.methods.prototypes import membership

STOPPING = {"gtol": 1e-4, "ftol": 64 * np.finfo(float).eps, "maxls": 50}  # scikit-learn's settings for L-BFGS


def _fit(x: np.ndarray, targets: np.ndarray, iterations: int) -> np.ndarray:
    """The weights, (way, dim + 1), for a support x whose last column is 1, and its one-hot labels (way, supports)."""
    way, supports = targets.shape
    # scikit-learn fits two classes with a single weight vector, which is the same as doubling the penalty.
    penalty = np.append(np.full(x.shape[1] - 1, 2.0 if way == 2 else 1.0), 0)

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(way, -1)
        logits, decay = weights @ x.T, penalty * weights
        log_p = logits - np.logaddexp.reduce(logits)
        loss = np.vdot(decay, weights) / 2 - np.vdot(log_p, targets)
        return loss / supports, ((np.exp(log_p) - targets) @ x + decay).ravel() / supports

    start, options = np.zeros(way * x.shape[1]), STOPPING | {"maxiter": iterations}
    return minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, options=options).x.reshape(way, -1)


def logistic_probe(task: Task, iterations: int) -> Tensor:
    """Fit multinomial logistic regression to each task's support, and give the queries' log-probabilities.

    This is the objective and solver of scikit-learn's default `LogisticRegression`, which the papers use. On tasks
    this small, that class spends most of its time outside the solver.
    """
    supports = np.pad(task.support.detach().cpu().double().numpy(), ((0, 0), (0, 0), (0, 1)), constant_values=1)
    targets = membership(task.support_labels.cpu(), task.way).mT.double().numpy()
    with threadpool_limits(1):  # More threads only slow such small problems down.
        fitted = np.stack([_fit(*each, iterations) for each in zip(supports, targets, strict=True)])
    weights, biases = torch.from_numpy(fitted).float().to(task.query.device).mT.tensor_split([-1], dim=1)
    return biases.baddbmm(task.query.detach().float(), weights).log_softmax(dim=-1)

"""The within-class covariance of the training classes, by which some heads whiten their features."""

import torch
from torch import Tensor, nn

from fsl.methods.prototypes import class_means

DIRECTIONS = (
    256  # Wider features keep only this many principal directions, so the cost grows linearly with their width.
)


class WithinClassCovariance(nn.Module):
    """The principal directions in which items differ from their class's mean, and the variance along each.

    Both are zero until `fit` is called.
    """

    directions: Tensor
    variances: Tensor

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.register_buffer("directions", torch.zeros(dim, min(DIRECTIONS, dim)))
        self.register_buffer("variances", torch.zeros(min(DIRECTIONS, dim)))

    @property
    def fitted(self) -> bool:
        return bool(self.directions.any())

    def fit(self, x: Tensor, labels: Tensor) -> None:
        """Estimate it from embeddings (items, dim) and their labels, which start at 0."""
        x, labels = x.cpu(), labels.cpu()  # The randomised SVD then gives the same result on every device.
        residuals = x - class_means(x, labels, int(labels.max()) + 1)[labels]
        rank = min(len(x), len(self.variances))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            _, values, directions = torch.svd_lowrank(residuals, q=rank)
        self.directions[:, :rank], self.variances[:rank] = directions, values**2 / len(x)

    def rescale(self, x: Tensor, scales: Tensor) -> Tensor:
        """Multiply the component of x along each direction by its scale. The rest of x stays as it is."""
        return x + (x @ self.directions * (scales - 1)) @ self.directions.mT

    def whiten(self, x: Tensor) -> Tensor:
        """Whiten with shrinkage: each variance has their mean added, so that no weak direction is blown up."""
        return self.rescale(x, (1 + self.variances / self.variances.mean().clamp_min(1e-12)).rsqrt())

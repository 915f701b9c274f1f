"""Hu et al., "Adaptive Dimension Reduction and Variational Inference for Transductive Few-Shot Classification",
AISTATS 2023."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.methods.heads.covariance import WithinClassCovariance
from fsl.methods.heads.soft_kmeans import assignments, known_labels, soft_kmeans
from fsl.methods.heads.unit_length import UnitLength
from fsl.methods.prototypes import nearness

CLASS_SIZE = 60  # The authors sum the scatter over a class's items, and their settings assume CUB's 60 items.


class Bavardage(UnitLength):
    """Soft k-means, refined by variational Bayes in a mixture of Gaussians whose proportions are inferred too.

    Distances are measured after whitening by the within-class covariance of the training classes. The head estimates
    that from the first data module that it is used with, and keeps it in its checkpoint. Without training classes,
    it does not whiten.

    Args:
        start_sharpness: the inverse temperature of the soft k-means, T_km.
        start_steps: the number of soft k-means iterations.
        sharpness: the precision of the Gaussians, T_vb. The authors' 4 suits CUB's well separated classes. Where
            classes overlap, it lets one of them take every query.
        steps: the number of iterations on each task.
        max_scale: the most that whitening stretches a direction, s_max.
        share_prior: the Dirichlet prior on the classes' proportions, α₀. A large one expects balanced queries.
        centre_prior: how many items' worth of weight pulls each centre to the origin, β₀.
    """

    transductive = True

    @checked
    def __init__(
        self,
        encoder: nn.Module | Graph,
        start_sharpness: PositiveFloat = 10.0,
        start_steps: NonNegativeInt = 5,
        sharpness: PositiveFloat = 32.0,
        steps: NonNegativeInt = 5,
        max_scale: PositiveFloat = 5.0,
        share_prior: PositiveFloat = 2.0,
        centre_prior: NonNegativeFloat = 10.0,
    ) -> None:
        super().__init__(encoder)
        self.start_sharpness, self.start_steps = start_sharpness, start_steps
        self.sharpness, self.steps, self.max_scale = sharpness, steps, max_scale
        self.share_prior, self.centre_prior = share_prior, centre_prior
        self.covariance = WithinClassCovariance(self.encoder.dim)

    @property
    def wants_training_classes(self) -> bool:
        return not self.covariance.fitted

    def fit_training_classes(self, x: Tensor, labels: Tensor) -> None:
        self.covariance.fit(x, labels)

    def whiten(self, x: Tensor) -> Tensor:
        scales = (CLASS_SIZE * self.covariance.variances).rsqrt().clamp_max(self.max_scale)
        return self.max_scale * self.covariance.rescale(x, scales / self.max_scale)

    def forward(self, task: Task) -> Tensor:
        x, known = task.items, known_labels(task)
        logits = soft_kmeans(x, known, self.start_sharpness, self.start_steps)
        x, shots = self.whiten(x), known.sum(dim=2, keepdim=True)
        for _ in range(self.steps):
            responsibilities = assignments(logits, known)
            counts = responsibilities.sum(dim=2, keepdim=True)
            precision = counts + self.centre_prior
            # The paper projects onto the way − 1 dimensions between the centres. What lies outside them is equally
            # far from every centre, so leaving it in changes no probability.
            fit = self.sharpness / 2 * nearness(x, responsibilities @ x / precision).mT
            logits = fit + (counts - shots + self.share_prior).digamma() - (task.way - 1) / (2 * precision)
        return logits.mT[:, task.support.shape[1] :]

"""Veilleux et al., "Realistic Evaluation of Transductive Few-Shot Learning", NeurIPS 2021."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.methods.heads.unit_length import UnitLength, fitted_weights
from fsl.methods.prototypes import membership


def tsallis_entropy(p: Tensor, alpha: float) -> Tensor:
    """The α-entropy of distributions that lie along the second axis."""
    return (1 - (p**alpha).sum(dim=1)) / (alpha - 1)


class AlphaTim(UnitLength):
    """Fits class weights to each task, for low cross-entropy on the support and high mutual information on queries.

    The mutual information uses α-entropies, which push much less towards balanced classes than Shannon's entropy does.

    Args:
        alpha: the order of the entropies. The default is the authors': 2 at one shot, 7 from five shots, and 5 between.
        temperature: the scale of the logits.
        steps: the number of iterations on each task.
        lr: the learning rate of those iterations.
    """

    transductive = True

    @checked
    def __init__(
        self,
        encoder: nn.Module | Graph,
        alpha: Annotated[float, Field(gt=1)] | None = None,
        temperature: PositiveFloat = 15.0,
        steps: NonNegativeInt = 1000,
        lr: PositiveFloat = 1e-4,
    ) -> None:
        super().__init__(encoder)
        self.alpha, self.temperature, self.steps, self.lr = alpha, temperature, steps, lr

    def logits(self, weights: Tensor, x: Tensor) -> Tensor:
        """(tasks, way, items): −½ the scaled squared distance, without the term that is equal for all classes."""
        return self.temperature * (weights @ x.mT - 0.5 * (weights * weights).sum(dim=-1, keepdim=True))

    def objective(self, weights: Tensor, x: Tensor, labels: Tensor, alpha: float) -> Tensor:
        """Summed over tasks, for the support and then the queries in `x`, and one-hot labels (tasks, way, supports)."""
        support, query = self.logits(weights, x).log_softmax(dim=1).tensor_split([labels.shape[2]], dim=2)
        fit = -(labels * support).sum(dim=(1, 2)) / labels.sum(dim=(1, 2))
        p = query.exp()
        information = tsallis_entropy(p.mean(dim=2), alpha) - tsallis_entropy(p, alpha).mean(dim=1)
        return (fit - information).sum()

    def forward(self, task: Task) -> Tensor:
        x, labels = task.items.detach(), membership(task.support_labels, task.way).mT
        shots = float(labels[0].sum()) / task.way
        alpha = self.alpha or (2.0 if shots < 2 else 5.0 if shots < 5 else 7.0)
        weights = fitted_weights(task, lambda w: self.objective(w, x, labels, alpha), self.steps, self.lr)
        return self.logits(weights, task.query).mT

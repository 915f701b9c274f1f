"""Boudiaf et al., "Transductive Information Maximization for Few-Shot Learning", NeurIPS 2020."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.methods.heads.unit_length import UnitLength, fitted_weights
from fsl.methods.prototypes import membership


class Tim(UnitLength):
    """Fits class weights to each task, for low cross-entropy on the support and high mutual information on queries.

    Mutual information rewards confident predictions and balanced classes, so accuracy falls on unbalanced queries.
    The logits are cosines, as in easyfsl, where the paper has squared distances.

    Args:
        temperature: the scale of the logits.
        steps: the number of iterations on each task.
        lr: the learning rate of those iterations.
        support_weight: the weight of the support's cross-entropy.
        balance_weight: the weight of the marginal entropy of the predictions, which is maximised.
        confidence_weight: the weight of their conditional entropy, which is minimised.
    """

    transductive = True

    @checked
    def __init__(
        self,
        encoder: nn.Module | Graph,
        temperature: PositiveFloat = 15.0,
        steps: NonNegativeInt = 1000,
        lr: PositiveFloat = 1e-4,
        support_weight: NonNegativeFloat = 0.1,
        balance_weight: NonNegativeFloat = 1.0,
        confidence_weight: NonNegativeFloat = 0.1,
    ) -> None:
        super().__init__(encoder)
        self.temperature, self.steps, self.lr = temperature, steps, lr
        self.support_weight, self.balance_weight = support_weight, balance_weight
        self.confidence_weight = confidence_weight

    def logits(self, weights: Tensor, x: Tensor) -> Tensor:
        """(tasks, way, items)."""
        return weights @ x.mT * (self.temperature / weights.norm(dim=-1, keepdim=True).clamp_min(1e-12))

    def objective(self, weights: Tensor, x: Tensor, labels: Tensor) -> Tensor:
        """Summed over tasks, for the support and then the queries in `x`, and one-hot labels (tasks, way, supports)."""
        support, query = self.logits(weights, x).log_softmax(dim=1).tensor_split([labels.shape[2]], dim=2)
        fit = -(labels * support).sum(dim=(1, 2)) / labels.sum(dim=(1, 2))
        p = query.exp()
        proportions = p.mean(dim=2).clamp_min(1e-12)
        marginal, conditional = -(proportions * proportions.log()).sum(dim=1), -(p * query).sum(dim=1).mean(dim=1)
        return (self.support_weight * fit - self.balance_weight * marginal + self.confidence_weight * conditional).sum()

    def forward(self, task: Task) -> Tensor:
        x, labels = task.items.detach(), membership(task.support_labels, task.way).mT
        weights = fitted_weights(task, lambda w: self.objective(w, x, labels), self.steps, self.lr)
        return self.logits(weights, task.query).mT

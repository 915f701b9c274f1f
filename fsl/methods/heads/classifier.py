"""Pre-training a backbone by ordinary classification of the training classes."""

import torch.nn.functional as F
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.episodes.task import Task
from fsl.methods.base import Method
from fsl.methods.prototypes import prototype_logits


class Classifier(Method):
    """Trains a linear head, but predicts by nearest mean, so that validation measures transfer to new classes."""

    @checked
    def __init__(self, encoder: nn.Module, classes: int, label_smoothing: float) -> None:
        super().__init__(encoder)
        self.head = nn.Linear(self.encoder.dim, classes)
        self.label_smoothing = label_smoothing

    def forward(self, task: Task) -> Tensor:
        return prototype_logits(task.with_items(F.normalize(task.items, dim=-1)))

    def loss(self, task: Task, query_labels: Tensor) -> dict[str, Tensor]:
        logits = self.head(task.query).flatten(0, 1)
        return {"classes": F.cross_entropy(logits, query_labels.flatten(), label_smoothing=self.label_smoothing)}

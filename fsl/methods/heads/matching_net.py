"""Vinyals et al., "Matching Networks for One Shot Learning", NeurIPS 2016."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.methods.base import Method
from fsl.methods.prototypes import membership


class MatchingNet(Method):
    """A query attends to the supports, which vote for their classes.

    As in easyfsl, only the supports are normalised, so a query's length sets how sharply it attends. The paper's
    optional full context embeddings are left out: their LSTM makes an answer depend on the support's order.
    On a frozen encoder, the head trains a square linear map of the features, initialised to the identity.
    """

    @checked
    def __init__(self, encoder: nn.Module | Graph) -> None:
        super().__init__(encoder)
        self.metric = nn.Parameter(torch.eye(self.encoder.dim)) if self.encoder.frozen else None

    def embed(self, items: Tensor) -> Tensor:
        features = self.encoder(items)
        return features if self.metric is None else features @ self.metric

    def forward(self, task: Task) -> Tensor:
        labels = membership(task.support_labels, task.way).mT
        scores = (F.normalize(task.support, dim=-1) @ task.query.mT).float()
        attention = scores.masked_fill(task.support_labels.unsqueeze(-1) < 0, -torch.inf).softmax(dim=1)
        return (labels @ attention + 1e-6).log().mT

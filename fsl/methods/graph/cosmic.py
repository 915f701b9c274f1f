"""Wang, Tan, Liu and Li, "Contrastive Meta-Learning for Few-shot Node Classification", KDD 2023."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.caching import cached_on_owner
from fsl.data.graphs.graph import Graph, restricted
from fsl.encoders.sparse import SparseMatrix, constant, ids_of
from fsl.encoders.subgraphs import induced, top_pagerank
from fsl.episodes.task import Task
from fsl.methods.base import Method
from fsl.methods.graph.probe import logistic_probe
from fsl.methods.mixing import mix

MIXING = 2.69  # λ ~ Beta(2.69, 1): the constant to which the authors' code reduces


class Padded(NamedTuple):
    """Subgraphs, each filled to one size with isolated nodes that have no features."""

    features: Tensor | SparseMatrix  # (subgraphs × size, features)
    normalised: Tensor  # (subgraphs, size, size)
    real: Tensor  # (subgraphs, size, 1)


@cached_on_owner(64)
def _padded(graph: Graph, size: int, ids: bytes, device: torch.device) -> Padded:
    nodes = top_pagerank(graph, np.frombuffer(ids, dtype=np.int64).tolist(), size)
    normalised = induced(graph, nodes)
    real = (nodes >= 0).astype(np.float32)
    features = sp.diags_array(real.ravel()) @ graph.features[nodes.ravel()]
    return Padded(constant(features, device), *(torch.from_numpy(a).to(device) for a in (normalised, real[..., None])))


@cached_on_owner(8)
def _centre_rows(graph: Graph, size: int, ids: bytes, device: torch.device) -> list[Tensor | SparseMatrix]:
    """The aggregation at each subgraph's centre alone, and the features that it reads."""
    nodes = top_pagerank(graph, np.frombuffer(ids, dtype=np.int64).tolist(), size)
    weights = np.concatenate([induced(graph, nodes[i : i + 1024])[:, 0] for i in range(0, len(nodes), 1024)])
    where = weights.nonzero()
    rows, reached = restricted(sp.csr_array((weights[where], (where[0], nodes[where])), shape=(len(nodes), len(graph))))
    return [constant(rows, device), constant(graph.features[reached], device)]


def supervised_contrast(z: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """For each view (views, dim), the mean cross-entropy of picking each other view of its class."""
    itself = torch.eye(len(z), dtype=torch.bool, device=z.device)
    log_p = (z @ z.T / temperature).masked_fill(itself, -torch.inf).log_softmax(dim=1)
    positive = (labels.unsqueeze(0) == labels.unsqueeze(1)) & ~itself
    return -(log_p.where(positive, 0).sum(dim=1) / positive.sum(dim=1)).mean()


class Cosmic(Method):
    """Contrasts two views of each support node's subgraph, its centre and its mean, against the other classes'
    and against new classes made by mixing subgraphs. Training uses no query. A linear probe classifies.

    Args:
        hidden: the width of the embedding.
        subgraph_size: the most nodes in a node's subgraph.
        temperature: the temperature of the contrastive loss.
    """

    training_settings = ("temperature",)

    @checked
    def __init__(
        self,
        graph: Graph,
        hidden: PositiveInt = 1024,
        subgraph_size: PositiveInt = 20,
        temperature: PositiveFloat = 0.07,
    ) -> None:
        super().__init__()
        self.graph, self.size, self.temperature = graph, subgraph_size, temperature
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(graph.features.shape[1], hidden)))
        self.bias, self.activation = nn.Parameter(torch.zeros(hidden)), nn.PReLU(hidden)

    def _finish(self, aggregated: Tensor) -> Tensor:
        return F.normalize(self.activation((aggregated + self.bias).flatten(0, -2)), dim=-1).view_as(aggregated)

    def embed(self, items: Tensor) -> Tensor:
        rows, features = _centre_rows(self.graph, self.size, ids_of(items), self.weight.device)
        return self._finish(rows @ (features @ self.weight))

    def forward(self, task: Task) -> Tensor:
        return logistic_probe(task, iterations=500)

    def raw_loss(self, task: Task, query_labels: Tensor) -> dict[str, Tensor]:
        """One task of the step is the episode, and the next task's support is what it is mixed with."""
        first = int(torch.randint(len(task.support), ()))
        pair = task.support[[first, (first + 1) % len(task.support)]]
        features, normalised, real = _padded(self.graph, self.size, ids_of(pair.flatten()), self.weight.device)
        # The layer is linear up to its activation, so mixing after the projection is mixing the features.
        own, partners = (features @ self.weight).unflatten(0, (2, -1, self.size))
        lam = torch.rand_like(own[..., :1]) ** (1 / MIXING)
        z = self._finish(normalised @ torch.cat([own, mix(own, partners, lam)]))

        counted = torch.cat([real[: len(own)], torch.ones_like(lam)])  # A mixed subgraph's padding counts.
        views = torch.cat([z[:, 0], (z * counted).sum(dim=1) / counted.sum(dim=1)])
        labels = torch.cat([task.support_labels[first], task.support_labels[first] + task.way])
        return {"contrast": supervised_contrast(views, labels.repeat(2), self.temperature)}

"""Tan et al., "Transductive Linear Probing", LoG 2022, with GRACE (Zhu et al. 2020) as its encoder."""

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph, normalise, restricted
from fsl.encoders.sparse import Chain, SparseMatrix
from fsl.episodes.task import Task
from fsl.methods.base import Method
from fsl.methods.graph.grace import grace_loss
from fsl.methods.graph.probe import logistic_probe

VIEWS = ((0.4, 0.0), (0.1, 0.2))  # for each view, the probabilities of dropping an edge and a feature


class Tlp(Method):
    """A GCN learns from the whole graph by contrast, with no labels and no tasks. A linear probe classifies.

    "Transductive" in its name means that it has seen the test nodes. A query's answer ignores the other queries.

    Args:
        contrasted: how many nodes, drawn afresh each step, enter the loss. The authors' code contrasts them all.
        hidden: the width of the embedding.
        temperature: the temperature of the contrastive loss.
    """

    learns_from_tasks = False
    training_settings = ("temperature", "contrasted")

    @checked
    def __init__(
        self, graph: Graph, hidden: PositiveInt = 256, temperature: PositiveFloat = 0.7, contrasted: PositiveInt = 4096
    ) -> None:
        super().__init__()
        self.graph, self.temperature, self.contrasted = graph, temperature, contrasted
        sizes = [(graph.features.shape[1], 2 * hidden), (2 * hidden, hidden)]
        self.weights = nn.ParameterList(nn.init.xavier_uniform_(torch.empty(size)) for size in sizes)
        self.biases = nn.ParameterList(torch.zeros(outputs) for _, outputs in sizes)
        self.projector = nn.Sequential(nn.Linear(hidden, hidden), nn.ELU(), nn.Linear(hidden, hidden))

    def encode(self, nodes: Tensor, drop_edges: float = 0, drop_features: float = 0) -> Tensor:
        """The GCN's output at these nodes, on a copy of the graph that lacks random edges and feature columns."""
        (w1, w2), (b1, b2) = self.weights, self.biases
        edges, weights = self.graph.edge_index, self.graph.edge_weight
        left = torch.rand(edges.shape[1]) >= drop_edges
        a = normalise(edges[:, left], len(self.graph), None if weights is None else weights[left])
        kept = (torch.rand_like(w1[:, :1]) >= drop_features).cpu().numpy().ravel()
        # Each layer is computed only at the nodes that the next one reads.
        second, neighbours = restricted(a[nodes.numpy()])
        first, reached = restricted(a[neighbours])
        features = self.graph.features[reached] @ sp.diags_array(kept.astype(np.float32))
        hidden = (Chain([first, features], w1.device) @ w1).add_(b1).relu_()
        return torch.addmm(b2, SparseMatrix(second, w1.device) @ hidden, w2).relu_()

    def raw_loss(self, task: Task, query_labels: Tensor) -> dict[str, Tensor]:
        nodes = torch.randperm(len(self.graph))[: self.contrasted]
        u, v = (F.normalize(self.projector(self.encode(nodes, *view))) for view in VIEWS)
        return {"contrast": grace_loss(u, v, self.temperature)}

    def embed(self, items: Tensor) -> Tensor:
        """Each dimension is scaled to run from 0 to 1 over the whole graph."""
        z = self.encode(torch.arange(len(self.graph)))
        low, high = z.aminmax(dim=0)
        return (z[items] - low) / (high - low).clamp_min(1e-12)

    def forward(self, task: Task) -> Tensor:
        return logistic_probe(task, iterations=1000)

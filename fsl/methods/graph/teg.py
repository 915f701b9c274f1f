"""Kim et al., "Task-Equivariant Graph Few-shot Learning", KDD 2023."""

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from scipy.sparse.csgraph import shortest_path
from torch import Tensor, nn

from fsl.arguments import Fraction, checked
from fsl.caching import cached_on_owner
from fsl.data.graphs.graph import Graph
from fsl.encoders.sparse import constant
from fsl.episodes.seeds import generator
from fsl.episodes.task import Task
from fsl.methods.base import Method, cross_entropy
from fsl.methods.prototypes import prototype_logits, squared_distances

ANCHORS = 16


@cached_on_owner(4)
def structural_features(graph: Graph, seed: int) -> Tensor:
    """1 / (1 + hops) to each virtual anchor, of which the a-th is joined to n / 2ᵃ random nodes."""
    n, rng = len(graph), generator(seed, "anchors")
    links = np.zeros((ANCHORS, n), dtype=np.float32)
    for a, row in enumerate(links, start=1):
        row[rng.choice(n, max(1, n >> a), replace=False)] = 1
    joined = sp.block_array([[graph.adjacency, sp.csr_array(links.T)], [sp.csr_array(links), None]], format="csr")
    hops = shortest_path(joined, unweighted=True, indices=n + np.arange(ANCHORS))
    return torch.from_numpy(1 / (1 + hops[:, :n].T)).float()


class Silu(nn.Module):
    """In place where no gradient needs its input, so that the messages stay in the CPU's cache."""

    def forward(self, x: Tensor) -> Tensor:
        return F.silu(x, inplace=not x.requires_grad)


class EquivariantLayer(nn.Module):
    """Messages between every query and every support node, which move each node along its differences from the
    others. They read x only through distances, so rotating and shifting x rotates and shifts the result.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        silu = Silu()
        self.first = nn.Linear(2 * ANCHORS + 1, width)
        self.message = nn.Sequential(silu, nn.Linear(width, width), silu)
        last = nn.Linear(width, 1, bias=False)
        nn.init.xavier_uniform_(last.weight, gain=0.001)
        self.pull = nn.Sequential(nn.Linear(width, width), silu, nn.Linear(width, width), silu, last)
        self.update = nn.Sequential(nn.Linear(ANCHORS + width, width), nn.SiLU(), nn.Linear(width, ANCHORS))

    def _receive(self, x: Tensor, s: Tensor, x_from: Tensor, s_from: Tensor) -> tuple[Tensor, Tensor]:
        own, theirs, distance = self.first.weight.split([ANCHORS, ANCHORS, 1], dim=1)
        m = F.linear(s, own, self.first.bias).unsqueeze(2) + F.linear(s_from, theirs).unsqueeze(1)
        m = self.message(m.addcmul_(squared_distances(x, x_from).unsqueeze(-1), distance.T.contiguous()))
        pull = self.pull(m).squeeze(-1) / x_from.shape[1]  # (tasks, receivers, senders)
        moved = x + pull.sum(dim=-1, keepdim=True) * x - pull @ x_from
        return moved, s + self.update(torch.cat([s, m.sum(dim=2)], dim=-1))

    def forward(self, x: Task, s: Task) -> tuple[Task, Task]:
        support = self._receive(x.support, s.support, x.query, s.query)
        query = self._receive(x.query, s.query, x.support, s.support)
        new_x, new_s = (x.with_items(torch.cat(pair, dim=1)) for pair in zip(support, query, strict=True))
        return new_x, new_s


class Teg(Method):
    """A GCN embeds the nodes, and an equivariant network adapts those embeddings to the task at hand.

    Args:
        hidden: the width of the messages, and of the GCN.
        encoder: takes the place of the GCN.
        dropout: the dropout rate.
        layers: layers of the network that relates an episode's items.
    """

    transductive = True
    leaves_weights_unused = True  # Nothing reads the last layer's structural features.
    training_settings = ("dropout",)
    anchor_seed: Tensor

    @checked
    def __init__(
        self,
        graph: Graph,
        hidden: PositiveInt = 64,
        dropout: Fraction = 0.5,
        layers: PositiveInt = 2,
        encoder: nn.Module | None = None,
    ) -> None:
        super().__init__(encoder)
        self.graph, self.dropout = graph, dropout
        if encoder is None:
            self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(graph.features.shape[1], hidden)))
            self.bias = nn.Parameter(torch.zeros(hidden))
        self.norm = nn.LayerNorm(hidden if encoder is None else self.encoder.dim)
        self.layers = nn.ModuleList(EquivariantLayer(hidden) for _ in range(layers))
        self.register_buffer("anchor_seed", torch.randint(2**31, ()))

    def tasks_at_once(self, items: int) -> int:
        return max(1, 2**14 // items**2)

    def _convolved(self, items: Tensor) -> Tensor:
        rows, features = self.graph.factors(items.numpy(), hops=1)
        if self.training:  # The input dropout touches only the entries that are stored.
            values = torch.from_numpy(features if isinstance(features, np.ndarray) else features.data)
            F.dropout(values, self.dropout, inplace=True)
        device = self.weight.device
        return constant(rows, device) @ (constant(features, device) @ self.weight) + self.bias

    def embed(self, items: Tensor) -> Tensor:
        """z, followed by the structural features s."""
        z = self.encoder(items) if self._encodes else self._convolved(items)
        return torch.cat([z, structural_features(self.graph, int(self.anchor_seed))[items].to(z.device)], dim=-1)

    def adapted(self, x: Task, s: Task) -> Task:
        for layer in self.layers:
            x, s = layer(x, s)
        return x

    def forward(self, task: Task) -> Tensor:
        z, s = task.items.tensor_split([-ANCHORS], dim=-1)
        return prototype_logits(self.adapted(task.with_items(self.norm(z)), task.with_items(s)))

    def loss(self, task: Task, query_labels: Tensor) -> dict[str, Tensor]:
        plain = prototype_logits(task.with_items(task.items[..., :-ANCHORS]))
        return {
            "query": 0.5 * cross_entropy(self(task), query_labels),
            "plain": 0.5 * cross_entropy(plain, query_labels),
        }

"""Our head for TRPN, which applies the same weights to every query."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsl.episodes.episodes import UNLABELLED
from fsl.methods.heads.pairs import mlp, relations

SCALE = 4.0  # gives the cosines between centred features a standard deviation of about 1
ROUNDS = 2


def cosines(g: Tensor) -> Tensor:
    """Scaled cosine similarities: (tasks, nodes, dim) → (tasks, nodes, nodes)."""
    g = F.normalize(g, dim=-1)
    return SCALE * g @ g.mT


class SlotLinear(nn.Module):
    """A permutation-equivariant layer on (..., slots, width): a linear map of each slot, plus one of their mean."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.own, self.shared = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs, bias=False)

    def forward(self, slots: Tensor) -> Tensor:
        return self.own(slots) + self.shared(slots.mean(dim=-2, keepdim=True))


class TiedHead(nn.Module):
    """A relational node is one vector for each query, so the head takes any number of them, in any order.

    A pair [gᵢ, g_q] enters by its cosine. Weights on the features themselves would learn the training classes'
    directions, which new classes do not have.
    """

    def __init__(self, phi_hidden: tuple[int, int], scorer_hidden: tuple[int, int]) -> None:
        super().__init__()
        width, last = scorer_hidden
        self.phi = mlp([1, *phi_hidden, 1])
        self.start = nn.Sequential(SlotLinear(3, width), nn.ReLU(), SlotLinear(width, width), nn.ReLU())
        self.rounds = nn.ModuleList(SlotLinear(3 * width, width) for _ in range(ROUNDS))
        self.scorer = nn.Sequential(SlotLinear(width, last), nn.ReLU(), nn.Linear(last, 1))

    def nodes(self, similarity: Tensor, labels: Tensor, queries: int) -> Tensor:
        """(tasks, nodes, queries, 3): the pair's cosine, the dominant sample's tightness, and whether it is labelled.

        Tightness is the mean cosine to the supports of its class. A diffuse class is less similar to its queries too.
        """
        same = relations(labels)[1]
        tightness = (similarity * same).sum(dim=-1, keepdim=True) / same.sum(dim=-1, keepdim=True).clamp_min(1)
        labelled = (labels != UNLABELLED).unsqueeze(-1).to(similarity.dtype)
        return torch.stack(torch.broadcast_tensors(similarity[..., -queries:], tightness, labelled), dim=-1)

    def forward(self, a: Tensor, nodes: Tensor, supports: int) -> Tensor:
        """Logits, (tasks, queries, nodes), from A′ and the relational nodes, of which the support's come first."""
        v, sides = self.start(nodes), (slice(supports), slice(supports, None))
        # Average the support's and the queries' edges separately, or many queries would outweigh the support.
        edges = [a[..., side] / (a[..., side].abs().sum(dim=-1, keepdim=True) + 1e-6) for side in sides]
        for layer in self.rounds:
            spread = [(each @ v[:, side].flatten(2)).view_as(v) for each, side in zip(edges, sides, strict=True)]
            v = v + layer(torch.cat([v, *spread], dim=-1)).relu()
        return self.scorer(v).squeeze(-1).mT

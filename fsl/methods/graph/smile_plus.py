"""Our variant of SMILE: its mixup and loss, on a model with too few parameters to overfit the training tasks."""

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.caching import cached_on_owner
from fsl.data.graphs.graph import Graph
from fsl.encoders.diffused import reduced_features
from fsl.encoders.sparse import constant, ids_of
from fsl.episodes.batches import CPU
from fsl.methods.graph.smile import Smile

HOPS = (0, 1, 2, 4, 8)


@cached_on_owner(2)
@torch.no_grad()
def hop_features(graph: Graph, width: int) -> tuple[Tensor, Tensor]:
    """Unit rows of ÂᵏX for each of HOPS, (nodes, hops, width), and Â²X's singular values over their mean."""
    a, x = constant(graph.normalised, CPU), reduced_features(graph, width)
    singular = (a @ (a @ x)).norm(dim=0)
    singular = (singular / singular.mean().clamp_min(1e-12)).clamp_min(1e-3)  # X may have a lower rank than `width`.
    rows = []
    for hops in range(max(HOPS) + 1):
        x = a @ x if hops else x
        if hops in HOPS:
            rows.append(F.normalize(x))
    spare = (0, width - len(singular))  # One width for every graph, so that weights move between them.
    return F.pad(torch.stack(rows, dim=1), spare), F.pad(singular, spare, value=1)


@cached_on_owner(2)  # the pool, and the validation nodes
def _rows(graph: Graph, width: int, ids: bytes, device: torch.device) -> Tensor:
    """Those nodes' rows, (hops, items × width), so that the mean over hops is one product."""
    rows = hop_features(graph, width)[0][torch.tensor(np.frombuffer(ids, dtype=np.int64))]
    return rows.transpose(0, 1).flatten(1).to(device)


class SmilePlus(Smile):
    """In place of eq. 1's free map, a weighted mean over hops of reduced TF-IDF features, compared by angle.

    The features are reduced to `width` as for `Diffusion`. A node's unit rows at 0, 1, 2, 4 and 8 hops are averaged,
    scaled by a power of the singular values, and brought to one length for all nodes.

    It learns the hop weights, a power on the singular values, a temperature and eq. 2's κ. It has most of its accuracy
    before it trains: compare it with `smile_plus_untrained`.

    Args:
        width: the dimensions that the features are reduced to.
    """

    @checked
    def __init__(
        self,
        graph: Graph,
        width: PositiveInt = 192,
        degree: bool = True,
        within_ratio: NonNegativeFloat = 1.0,
        across_ratio: NonNegativeFloat = 1.0,
        concentration: PositiveFloat = 0.5,
    ) -> None:
        super().__init__(
            graph,
            hidden=1,
            degree=degree,
            theta=False,
            within_ratio=within_ratio,
            across_ratio=across_ratio,
            concentration=concentration,
        )
        del self.encoder
        self._encodes = False
        self.graph, self.width = graph, width
        self.hop_logits, self.kappa = nn.Parameter(torch.zeros(len(HOPS))), nn.Parameter(torch.zeros(width))
        self.power, self.log_scale = nn.Parameter(torch.zeros(())), nn.Parameter(torch.ones(()))

    def embed(self, items: Tensor) -> Tensor:
        """H, with α ⊙ κ as a last column."""
        device, singular = self.kappa.device, hop_features(self.graph, self.width)[1]
        mean = (self.hop_logits.softmax(dim=0) @ _rows(self.graph, self.width, ids_of(items), device)).view(
            -1, self.width
        )
        h = F.normalize(mean * singular.to(device) ** self.power)
        score = self.alpha[items.to(device)] * (h @ self.kappa)
        return torch.cat([self.log_scale.exp() * h, score.unsqueeze(-1)], dim=-1)

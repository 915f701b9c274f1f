"""Our own graph method. It needs no training task, and it combines known parts: SGC (Wu et al. 2019), personalised
PageRank as in APPNP (Gasteiger et al. 2019), and soft k-means over the queries (Ren et al. 2018).
"""

import torch.nn.functional as F
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from fsl.arguments import Fraction, checked
from fsl.data.graphs.graph import Graph
from fsl.encoders.diffused import Diffused
from fsl.episodes.task import Task
from fsl.methods.base import Method, frozen, refuse_beside
from fsl.methods.prototypes import membership


class Diffusion(Method):
    """Spreads reduced features along the edges, and gives each query the class whose centre is nearest in angle.

    1. Word counts get TF-IDF, and dense features are standardised. With none, a node is described by its neighbours.
    2. They are averaged over two hops and reduced to `width` dimensions, and a node's own features are added back.
    3. Ten steps of diffusion follow. Rows are then centred and normalised.
    4. If `transductive`, the centres first take `rounds` steps of soft k-means over the queries. Nothing asks for
       classes of equal size.

    Args:
        own: the weight of a node's own features beside those averaged over two hops.
        restart: the share of its starting point that a node keeps at each step of the diffusion.
        anchor: how strongly a centre is held to its support, however many queries pull at it.
        encoder: takes the place of steps 1 to 3, and is frozen.
        transductive: whether the centres take steps of soft k-means.
        width: the dimensions that the features are reduced to.
        rounds: steps of soft k-means over the queries.
        sharpness: the inverse temperature of the soft assignments.
    """

    needs_features = False

    @checked
    def __init__(
        self,
        graph: Graph,
        transductive: bool = True,
        width: PositiveInt = 128,
        own: NonNegativeFloat = 0.5,
        restart: Fraction = 0.3,
        rounds: NonNegativeInt = 5,
        sharpness: PositiveFloat = 15.0,
        anchor: NonNegativeFloat = 0.3,
        encoder: nn.Module | None = None,
    ) -> None:
        super().__init__(Diffused(graph, width, own, restart) if encoder is None else frozen(encoder))
        if encoder is not None:
            refuse_beside(self.encoder, width=(width, 128), own=(own, 0.5), restart=(restart, 0.3))
        self.transductive, self.rounds, self.sharpness, self.anchor = transductive, rounds, sharpness, anchor

    def embed(self, items: Tensor) -> Tensor:
        x = self.encoder(items)
        return x if isinstance(self.encoder, Diffused) else F.normalize(x, dim=-1)

    def forward(self, task: Task) -> Tensor:
        query, sums = task.query, membership(task.support_labels, task.way).mT @ task.support
        centres = first = F.normalize(sums, dim=-1)
        for _ in range(self.rounds if self.transductive else 0):
            shares = (self.sharpness * centres @ query.mT).softmax(dim=1)
            centres = F.normalize(F.normalize(sums + shares @ query, dim=-1) + self.anchor * first, dim=-1)
        return self.sharpness * query @ centres.mT

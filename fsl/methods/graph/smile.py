"""SMILE: Liu et al., "Dual-level Mixup for Graph Few-shot Learning with Fewer Tasks", WWW 2025.

docs/smile.md maps each equation to its function, and lists the departures from the paper.
"""

from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.encoders.sgc import Sgc
from fsl.episodes.task import Task
from fsl.methods.base import Method, cross_entropy, refuse_beside
from fsl.methods.graph.mixup import across_tasks, pair_classes, within_task
from fsl.methods.mixing import Samples, beta, mix, permutations
from fsl.methods.prototypes import class_means, membership, nearness, weighted_means


class Smile(Method):
    """A prototypical network on SGC embeddings, for when there are only a few training tasks.

    Support nodes are weighted by a learned function of their degree. In training, mixup within each
    task adds nodes, and mixup across tasks adds whole tasks of new classes.

    Args:
        within_ratio: how many nodes within-task mixup adds for each real node.
        across_ratio: how many tasks across-task mixup adds for each real task, T_aug / T.
        concentration: both parameters of the Beta distribution from which the mixing weight λ is drawn.
        mixup: "dual" is the paper's method. "vanilla" and "internal" are the ablations in its Table 4.
        encoder: replaces the SGC of eq. 1. The score κ of eq. 2 then comes from a separate SGC.
        hidden: the width of the embedding.
        hops: how many times the SGC averages each node's features with its neighbours'.
        degree: whether support nodes are weighted by their degree, as in eq. 2.
        theta: whether the queries are scaled by the learned vector θ of eq. 6 and 7.
    """

    training_settings = ("within_ratio", "across_ratio", "concentration", "mixup")
    alpha: Tensor

    @checked
    def __init__(
        self,
        graph: Graph,
        hidden: PositiveInt = 16,
        hops: NonNegativeInt = 2,
        degree: bool = True,
        theta: bool = True,
        within_ratio: NonNegativeFloat = 1.0,
        across_ratio: NonNegativeFloat = 1.0,
        concentration: PositiveFloat = 0.5,
        mixup: Literal["dual", "vanilla", "internal"] = "dual",
        encoder: nn.Module | None = None,
    ) -> None:
        # By default one SGC computes both H of eq. 1 and, as one more output, κ of eq. 2.
        super().__init__(Sgc(graph, hidden + 1, hops) if encoder is None else encoder)
        self.scorer = None if encoder is None else Sgc(graph, 1, hops)
        if encoder is not None:
            refuse_beside(self.encoder, hidden=(hidden, 16))
            hidden = self.encoder.dim
        self.degree, self.mixup, self.concentration = degree, mixup, concentration
        self.within_ratio, self.across_ratio = within_ratio, across_ratio
        self.theta = nn.Parameter(torch.ones(hidden)) if theta else None
        self.register_buffer("alpha", self.centrality(graph.degree), persistent=False)

    def centrality(self, degree: Tensor) -> Tensor:
        """α of eq. 2. The self-loop counts, so an isolated node has α = 0."""
        return degree.log1p()

    def embed(self, items: Tensor) -> Tensor:
        """Eq. 1: the embeddings H. The score α ⊙ κ of eq. 2 is appended as a last column, for `refine`."""
        h = self.encoder(items)
        if self.scorer is not None:
            h = torch.cat([h, self.scorer(items)], dim=-1)
        alpha = self.alpha.index_select(0, items.to(h.device, non_blocking=h.is_cuda))
        return h * F.pad(alpha.unsqueeze(-1), (h.shape[1] - 1, 0), value=1)

    def importance(self, score: Tensor) -> Tensor:
        """The numerator of eq. 2's softmax."""
        return score.sigmoid().exp()

    def refine(self, task: Task) -> tuple[Samples, Tensor]:
        """Eq. 2: X = β ⊙ H for the support, and H for the queries, whose class is unknown.

        β is a softmax over one class's support, times its size, so that the weights average 1.
        """
        h, score = task.support.split_with_sizes([task.support.shape[-1] - 1, 1], dim=-1)
        if self.degree:
            weight = self.importance(score)
            means = class_means(weight, task.support_labels, task.way)
            h = h * (weight / means.gather(1, task.support_labels.unsqueeze(-1)))
        return Samples(h, task.support_labels), task.query[..., :-1]

    def draw(self, tasks: int, samples: int) -> Tensor:
        """A fresh λ for each new sample."""
        return beta(self.concentration, tasks, samples, 1, device=self.alpha.device)

    def mix_within(self, samples: Samples, way: int) -> Samples:
        """Eq. 3: add `within_ratio` mixed samples for each real one."""
        tasks, size = samples.labels.shape
        new = round(self.within_ratio * size)
        return within_task(samples, way, self.draw(tasks, new)) if new else samples

    def mix_both_within(self, support: Samples, query: Samples, way: int) -> tuple[Samples, Samples]:
        return self.mix_within(support, way), self.mix_within(query, way)

    def mix_across(self, support: Samples, query: Samples, way: int, new: int) -> tuple[Samples, Samples]:
        """Eq. 4 and 5: the supports and queries of `new` mixed tasks, each as large as the given tasks."""
        support_means, members = class_means(*support, way), membership(query.labels, way)
        # With unbalanced queries, a class may have no query. Its support prototype is used instead.
        query_means = weighted_means(query.x, members).where(members.any(dim=1).unsqueeze(-1), support_means)
        pairs = pair_classes(len(support.x), way, new, support.x.device, internal=self.mixup == "internal")
        return (
            across_tasks(support_means, pairs, self.draw(new, support.x.shape[1])),
            across_tasks(query_means, pairs, self.draw(new, query.x.shape[1])),
        )

    def logits(self, support: Samples, query: Tensor, way: int) -> Tensor:
        """−d(θX, C) of eq. 6 and 7, with squared distances, up to a constant for each query."""
        return nearness(query, class_means(*support, way), self.theta)

    def loss(self, task: Task, query_labels: Tensor) -> dict[str, Tensor]:
        """Eq. 6: each task's mean cross-entropy, summed over the real and the new tasks."""
        support, x = self.refine(task)
        query, way = Samples(x, query_labels), task.way
        if self.mixup == "vanilla":
            return self._vanilla_loss(support, query, way)
        if self.mixup == "dual":
            support, query = self.mix_both_within(support, query, way)
        if new := round(self.across_ratio * len(x)):
            new_support, new_query = self.mix_across(support, query, way, new)
            support, query = support.joined(new_support, dim=0), query.joined(new_query, dim=0)
        return {"query": len(query.x) * cross_entropy(self.logits(support, query.x, way), query.labels)}

    def _vanilla_loss(self, support: Samples, query: Samples, way: int) -> dict[str, Tensor]:
        """Table 4's vanilla mixup: the loss on the queries, and on as many mixed pairs of them with soft labels."""
        tasks, size = query.labels.shape
        lam, other = self.draw(tasks, size), query.pick(permutations(tasks, size, query.x.device))
        x = torch.cat([query.x, mix(query.x, other.x, lam)], dim=1)
        hard = membership(query.labels, way)
        targets = torch.cat([hard, mix(hard, membership(other.labels, way), lam)], dim=1)
        return {"query": tasks * cross_entropy(self.logits(support, x, way), targets)}

    def forward(self, task: Task) -> Tensor:
        """Eq. 7: minus each query's squared distance to each prototype. There is no mixup and no fine-tuning."""
        support, query = self.refine(task)
        constant = (query if self.theta is None else self.theta * query).square().sum(dim=-1, keepdim=True)
        return self.logits(support, query, task.way) - constant

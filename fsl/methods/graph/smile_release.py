"""SMILE as its authors' code (KEAML-JLU/SMILE, 1635013) has it, where that departs from the paper."""

from typing import Literal

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.methods.graph.mixup import within_task
from fsl.methods.graph.smile import Smile
from fsl.methods.mixing import Samples, beta, mix, permutations


class SmileRelease(Smile):
    """`Smile` with the degrees, weights, mixing and prototypes of its authors' code.

    Its defaults are that code's too. The checkpoint is still chosen on validation classes, though the authors' code
    chooses it on test.
    """

    version = 2
    needs_balanced_training = True

    @checked
    def __init__(
        self,
        graph: Graph,
        hidden: PositiveInt = 16,
        hops: NonNegativeInt = 2,
        degree: bool = True,
        theta: bool = False,
        within_ratio: NonNegativeFloat = 1.0,
        across_ratio: NonNegativeFloat = 5.0,
        concentration: PositiveFloat = 0.5,
        mixup: Literal["dual", "vanilla", "internal"] = "dual",
        encoder: nn.Module | None = None,
    ) -> None:
        super().__init__(graph, hidden, hops, degree, theta, within_ratio, across_ratio, concentration, mixup, encoder)

    def centrality(self, degree: Tensor) -> Tensor:
        """The log degree, without the self-loop. An isolated node counts as having one neighbour, to avoid log 0."""
        return degree.clamp_min(1).log()

    def importance(self, score: Tensor) -> Tensor:
        """The sigmoid alone, with no softmax."""
        return score.sigmoid().clamp_min(1e-20)

    def draw(self, tasks: int, samples: int) -> Tensor:
        """One λ for a whole task."""
        return beta(self.concentration, tasks, 1, 1, device=self.alpha.device).expand(-1, samples, -1)

    def mix_both_within(self, support: Samples, query: Samples, way: int) -> tuple[Samples, Samples]:
        """The same λ for a task's support and its queries."""
        lam = self.draw(len(support.x), 1)

        def mixed(samples: Samples) -> Samples:
            new = round(self.within_ratio * samples.x.shape[1])
            return within_task(samples, way, lam.expand(-1, new, -1)) if new else samples

        return mixed(support), mixed(query)

    def mix_across(self, support: Samples, query: Samples, way: int, new: int) -> tuple[Samples, Samples]:
        """Mix the samples of each task with those of the next, under a new pairing of classes every time."""
        first = torch.arange(new, device=support.x.device) % len(support.x)
        second, lam = (first + 1) % len(support.x), self.draw(new, 1)
        partners = (second.unsqueeze(1) * way + permutations(new, way, lam.device)).flatten()

        def mixed(samples: Samples) -> Samples:
            x, labels = samples.in_class_order()
            own, classes = x.index_select(0, first), x.unflatten(1, (way, -1)).flatten(0, 1)
            return Samples(mix(own, classes.index_select(0, partners).view_as(own), lam), labels[first])

        return mixed(support), mixed(query)

    def logits(self, support: Samples, query: Tensor, way: int) -> Tensor:
        """A prototype is a sum under weights for the real support, so the mixed nodes lengthen it in training."""
        scale = 1 + self.within_ratio if self.training else 1
        return super().logits(Samples(scale * support.x, support.labels), query, way)

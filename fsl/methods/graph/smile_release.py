"""SMILE as its authors' code (KEAML-JLU/SMILE, 1635013) has it, where that departs from the paper."""

import torch
from torch import Tensor

from fsl.methods.graph.mixup import Samples, beta, mix
from fsl.methods.graph.smile import Smile


class SmileRelease(Smile):
    """The checkpoint is still chosen on validation classes, though the authors' code chooses it on test."""

    needs_balanced_training = True

    def centrality(self, degree: Tensor) -> Tensor:
        """Without the self-loop. An isolated node counts as having one neighbour, rather than giving log 0."""
        return degree.clamp_min(1).log()

    def importance(self, score: Tensor) -> Tensor:
        """The sigmoid alone, with no softmax."""
        return score.sigmoid().clamp_min(1e-20)

    def draw(self, tasks: int, samples: int) -> Tensor:
        """One λ for a whole task."""
        return beta(self.concentration, tasks, 1, 1, device=self.alpha.device).expand(-1, samples, -1)

    def mix_across(self, support: Samples, query: Samples, way: int, new: int) -> tuple[Samples, Samples]:
        """Mix the samples of each task with those of the next, class k with class k."""
        first = torch.arange(new, device=support.x.device) % len(support.x)
        second, lam = (first + 1) % len(support.x), self.draw(new, 1)

        def mixed(samples: Samples) -> Samples:
            x, labels = samples.in_class_order()
            return Samples(mix(x.index_select(0, first), x.index_select(0, second), lam), labels[first])

        return mixed(support), mixed(query)

    def logits(self, support: Samples, query: Tensor, way: int) -> Tensor:
        """A prototype is a sum under weights for the real support, so the mixed nodes lengthen it in training."""
        scale = 1 + self.within_ratio if self.training else 1
        return super().logits(Samples(scale * support.x, support.labels), query, way)

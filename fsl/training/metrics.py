"""Per-episode scores, and their mean with its confidence interval."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.functional.classification import multiclass_accuracy, multiclass_f1_score
from torchmetrics.utilities import dim_zero_cat

METRICS = ("accuracy", "macro_f1")


@dataclass(frozen=True)
class Scores:
    predictions: Tensor  # (episodes, queries)
    per_episode: dict[str, np.ndarray]  # by metric

    def mean(self, metric: str) -> float:
        return float(self.per_episode[metric].mean())

    def interval(self, metric: str) -> float:
        """Return the half-width of the mean's 95% confidence interval."""
        values = self.per_episode[metric]
        return float(1.96 * values.std(ddof=1) / len(values) ** 0.5) if len(values) > 1 else 0.0

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {"episodes": len(self.predictions)}
        for metric in METRICS:
            summary |= {metric: self.mean(metric), f"{metric}_ci95": self.interval(metric)}
        return summary


class EpisodeScores(Metric):
    """A torchmetrics `Metric` that computes accuracy and macro-F1 for each episode.

    Macro-F1 is averaged over the classes that appear in the episode's labels or predictions.
    """

    full_state_update = False
    index: list[Tensor]
    predictions: list[Tensor]
    labels: list[Tensor]

    def __init__(self, way: int) -> None:
        super().__init__()
        self.way = way
        for state in ("index", "predictions", "labels"):
            self.add_state(state, [], dist_reduce_fx="cat")

    def update(self, predictions: Tensor, labels: Tensor, first: int = 0) -> None:
        """Add predictions and labels, both (episodes, queries). `first` is the index of the first of these episodes."""
        self.index.append(first + torch.arange(len(labels), device=labels.device))
        self.predictions.append(predictions)
        self.labels.append(labels)

    def compute(self) -> dict[str, Tensor]:
        """Return the predictions and scores of all ranks, in episode order."""
        order = dim_zero_cat(self.index).argsort(stable=True)
        predictions, labels = (dim_zero_cat(state)[order].cpu() for state in (self.predictions, self.labels))
        options: dict[str, Any] = {"num_classes": self.way, "multidim_average": "samplewise", "validate_args": False}
        return {
            "predictions": predictions,
            "accuracy": multiclass_accuracy(predictions, labels, average="micro", **options),
            "macro_f1": multiclass_f1_score(predictions, labels, average="macro", **options),
        }

    def scores(self) -> Scores:
        values = self.compute()
        rounded = {metric: np.round(values[metric].double().numpy().reshape(-1), 6) for metric in METRICS}
        return Scores(values["predictions"], rounded)

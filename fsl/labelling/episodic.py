"""Run a few-shot method on any number of items, and calibrate its confidence on held-out labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from fsl.episodes.seeds import generator, seed_torch
from fsl.episodes.task import Task
from fsl.errors import FslError
from fsl.hardware import full_precision
from fsl.labelling.calibration import IDENTITY_PLATT, calibrate, fit_ceiling, fit_platt, rescaled
from fsl.labelling.estimate import folds
from fsl.labelling.multiview import DEFAULT_CEILING, Fit, Labels
from fsl.labelling.views import View
from fsl.methods.base import Method

# Unlabelled items added to each held-out fold, so that a transductive method sees realistic queries
UNLABELLED_SAMPLE = 5000


@dataclass(frozen=True, eq=False)
class Support:
    """The labelled examples as a support set, with the calibration that turns logits into probabilities."""

    items: np.ndarray  # embeddings; or node ids, for a method that embeds task by task
    labels: np.ndarray
    way: int
    factor: float = 1.0
    platt: np.ndarray = field(default_factory=lambda: IDENTITY_PLATT)
    ceiling: float = DEFAULT_CEILING

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return rescaled(softmax(self.factor * logits.astype(float), axis=1), self.platt, self.ceiling)


@dataclass(frozen=True, eq=False)
class Episodic:
    """Wraps a few-shot method in the interface of `multiview.Model`."""

    method: Method
    support: Support
    group: int | None  # queries in each task, or None for one task with all of them
    seed: int
    device: torch.device
    fitted: tuple[Sequence[View], np.ndarray] | None = None  # the fitted views, and their probabilities

    def probabilities(self, views: Sequence[View]) -> np.ndarray:
        if self.fitted and views[0] is self.fitted[0][0]:
            return self.fitted[1].copy()
        return self.support.probabilities(self.logits(np.asarray(views[0].values)))

    @torch.no_grad()
    def logits(self, query: np.ndarray) -> np.ndarray:
        """Return (queries, way) log-probabilities."""
        seed_torch(self.device, self.seed, "labelling")
        support, size = self.support.items, self.group or len(query)
        size = size if self.method.transductive else min(size, len(query))
        # Shuffle: files are often sorted by class, and a task of one class would mislead a transductive method.
        order = generator(self.seed, "groups").permutation(len(query))
        # Repeated queries would mislead it too, so a task with too few queries is padded with support items.
        fillers = len(query) + generator(self.seed, "fillers").permutation(len(support))[: max(size - len(query), 0)]
        groups = np.resize(np.concatenate([order, fillers]), (-(-len(query) // size), size))
        pool, parts = self._to_device(np.concatenate([query, support])), []
        labels = torch.from_numpy(self.support.labels).to(self.device)
        run = self.method if self.method.embeds_once else self.method.predict
        for some in torch.from_numpy(groups).split(self.method.tasks_at_once(len(support) + size)):
            examples, names = (each.expand(len(some), *each.shape) for each in (pool[len(query) :], labels))
            with full_precision(self.device):
                parts.append(run(Task.unchecked(examples, names, pool[some], self.support.way)).flatten(0, 1).cpu())
        logits = torch.cat(parts).float()[torch.from_numpy(order.argsort())]
        if logits.isnan().any():
            raise FslError("The method's scores on this data are not finite. Use the default method.")
        return logits.clamp_min(torch.finfo(torch.float32).min / 1e3).log_softmax(dim=1).clamp_min(-1e4).numpy()

    def _to_device(self, items: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(items)
        return tensor.to(self.device) if tensor.is_floating_point() else tensor

    def fit(self, items: np.ndarray, views: Sequence[View], given: Labels) -> Fit:
        """Calibrate by cross-validation and predict. `items` holds all items, and `support` the labelled ones."""
        labels, way, query = self.support.labels, self.support.way, items[given.classes < 0]
        others = generator(self.seed, "unlabelled").permutation(len(query))[
            : UNLABELLED_SAMPLE * self.method.transductive
        ]
        held_out = np.full((len(labels), way), np.nan)
        for train, held in folds(labels, given.duplicates, self.seed):
            without = replace(self, support=Support(self.support.items[train], labels[train], way))
            held_out[held] = without.logits(np.concatenate([self.support.items[held], query[others]]))[: held.sum()]
        support, held = self.support, ~np.isnan(held_out[:, 0])
        if held.any():
            initial = np.ones(1) / (held_out[held].clip(-100).std(axis=1).mean() + 1e-6)
            factor = float(calibrate(held_out[None, held], labels[held], np.zeros(way), initial)[0])
            unscaled = softmax(factor * held_out[held], axis=1)
            scaling = fit_platt(unscaled, labels[held]), fit_ceiling(unscaled, labels[held])
            support = Support(support.items, labels, way, factor, *scaling)

        probabilities = (given.classes[:, None] == np.arange(way)).astype(np.float32)
        if len(query):
            probabilities[given.classes < 0] = support.probabilities(self.logits(query))
        proportions = probabilities[given.classes < 0 if len(query) else slice(None)].mean(axis=0)
        model = replace(self, support=support, fitted=(views, probabilities))
        predicted = np.where(held, np.nan_to_num(held_out).argmax(axis=1), -1)
        return Fit(model, np.ones(1), support.probabilities(held_out), predicted, proportions)  # type: ignore[arg-type]

"""The private steps of a labeller, from views and labels to predictions. `Labeller` adds the public methods."""

from collections.abc import Sequence, Sized
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fsl.errors import FslError, term
from fsl.labelling import multilabel, multiview
from fsl.labelling.certificate import Seen
from fsl.labelling.duplicates import find_duplicates
from fsl.labelling.estimate import Estimate
from fsl.labelling.label_issues import find_label_issues
from fsl.labelling.multilabel import F1, MultilabelFit, SeveralModel
from fsl.labelling.multiview import Labels, Model
from fsl.labelling.names import are_words, as_descriptions, name_weights, readable
from fsl.labelling.outliers import Gate
from fsl.labelling.targets import as_lists
from fsl.labelling.views import View

# The attributes that depend on the labels
FITTED = ["classes_", "transduction_", "label_distributions_", "held_out_", "estimate_", "view_weights_", "examples_"]
FITTED += ["doubtful_", "thresholds_", "certificate_"]
FITTED += ["_model", "_labels", "_inductive", "_outlier_gate", "_labelled_vectors", "_seen"]


class Core(ClassifierMixin, BaseEstimator):
    reject: float
    classes: Any = None
    multilabel: bool = False
    seed: int
    _RECORDS: ClassVar[tuple[type, ...]]  # the dataclasses that `_state` may contain
    _views: list[View]
    _labels: np.ndarray  # each item's class index, or −1 if it is unlabelled
    metadata_: dict[str, Any]

    def _views_of(self, items: Any) -> list[View]:
        """Compute the views of new items: the same as `_views`, except those that need the graph."""
        raise NotImplementedError

    def _state(self) -> dict[str, Any]:
        """The state that `_views_of` needs, for saving."""
        raise NotImplementedError

    def _restore(self, state: dict[str, Any], encoder: str | None) -> None:
        raise NotImplementedError

    def _choose_views(self, labels: np.ndarray) -> bool:
        """Drop leaky columns from `_views`. Return whether the labelled items are now representative of the rest."""
        return True

    def _with_names(self, texts: list[str]) -> list[View]:
        """Return `_views`, with the class descriptions `texts` encoded in each view that can encode text."""
        return self._views

    def _fit(self, views: Sequence[View]) -> multiview.Fit | MultilabelFit:
        return (multilabel.fit if self.multilabel else multiview.fit)(views, self._given, self.seed)

    def _class_descriptions(self) -> dict[Any, str] | None:
        return None if self.classes is None else as_descriptions(self.classes)

    def _checked_reject(self) -> float:
        if not isinstance(self.reject, int | float) or not 0 <= self.reject < 1:
            raise FslError(f"{term('reject')}={self.reject} is not valid. Give a share from 0 to below 1.")
        if self.reject and self.multilabel:
            raise FslError(f"{term('reject')} has no effect with several labels: an item may get none. Leave it out.")
        return self.reject

    def _usable(self) -> np.ndarray:
        """A mask of the fitted items that could be read."""
        return np.ones(self._prepared()[0].values.shape[0], bool)

    def _prepared(self) -> list[View]:
        if not hasattr(self, "_views"):
            raise FslError("This labeller holds no items. A saved labeller does not store them. Call fit first.")
        return self._views

    def _clear_fit(self) -> None:
        """Delete every attribute that depends on the labels."""
        for name in FITTED:
            self.__dict__.pop(name, None)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def _learn(self, classes: np.ndarray, has: np.ndarray, weights: np.ndarray) -> None:
        """Fit to `_labels`. `has` is the (labelled items, classes) indicator matrix."""
        labels, labelled = self._labels, np.flatnonzero(self._labels >= 0)
        representative = self._choose_views(labels)
        views = self._named_views = self._add_class_names(classes, has)
        duplicates, weights = find_duplicates(views, labels >= 0), weights * len(weights) / (weights.sum() or 1)
        self._given = Labels(labels, has, name_weights(views, labelled, has), duplicates, weights, representative)
        fit = self._fit(views)

        self.classes_, self.examples_, self._model, self.held_out_ = classes, has.sum(axis=0), fit.model, fit.held_out
        self.estimate_: Any = fit.estimate(self._given)  # an Estimate, an F1 or None
        if not any(view.linked for view in views):
            self._inductive = fit.model, self.estimate_
        if isinstance(fit.model, SeveralModel):
            self.thresholds_ = fit.model.thresholds
        self.doubtful_ = [] if self.multilabel else find_label_issues(labelled, labels[labelled], fit.held_out, classes)
        self.view_weights_ = dict.fromkeys((view.name for view in views), 0.0)
        for view, share in zip(views, fit.shares.tolist(), strict=True):
            self.view_weights_[view.name] += share
        self.label_distributions_ = fit.model.probabilities(views)
        self.label_distributions_[labelled] = has
        self._kept = self._usable() & (self._inliers(views) | (labels >= 0)) if self.reject else self._usable()
        self.transduction_ = self._to_labels(self.label_distributions_, self._kept)

    def _add_class_names(self, classes: np.ndarray, has: np.ndarray) -> list[View]:
        """Return `_views` with the class descriptions, or with the class labels themselves if they are words."""
        if (described := self._class_descriptions()) is None:
            return self._with_names([*map(readable, classes)]) if are_words(classes.tolist()) else self._views
        views = self._with_names([*described.values()])
        if all(view.names is None for view in views) and not (shown := has.any(axis=0)).all():
            raise FslError(
                f"The class '{classes[~shown][0]}' has no example, and there is no text to compare its name with. "
                f"Label one, or take it out of {term('classes')}."
            )
        return views

    @cached_property
    def _seen(self) -> Seen | None:
        return Seen.fit(self._views, self._labels >= 0)

    @cached_property
    def _inductive(self) -> tuple[Model | SeveralModel, Estimate | F1 | None]:
        """The model for new items, which have no edges, and its estimate."""
        views = [view for view in self._named_views if not view.linked]
        if not views:
            raise FslError("This graph has no features, so items outside it cannot be labelled. Add features.")
        fit = self._fit(views)
        return fit.model, fit.estimate(self._given)

    @cached_property
    def _outlier_gate(self) -> Gate:
        """The outlier detector that `reject` uses."""
        if not (plain := [view for view in self._views if view.plain]):
            raise FslError(f"This graph has no features for detecting outliers. Leave out {term('reject')}.")
        # Weight each group of columns by the total weight of the views derived from it.
        rows = np.flatnonzero(self._labels >= 0)
        variances = [view.values[rows].var(axis=0).sum() if len(rows) else 1 for view in plain]
        shares = [
            sum(self.view_weights_[each] for each in {v.name for v in self._views if v.group == view.group})
            for view in plain
        ]
        factors = np.sqrt((np.array(shares) + 1e-3) / np.maximum(variances, 1e-6), dtype=np.float32)
        return Gate.fit(plain, factors, self._labels, self._given.duplicates)

    def _inliers(self, views: Sequence[View]) -> np.ndarray:
        """A mask of the items that `reject` keeps."""
        if not self.examples_.all():
            name = self.classes_[self.examples_.argmin()]
            raise FslError(f"{term('reject')} needs an example of every class. Label one of '{name}', or leave it out.")
        return self._outlier_gate.is_inlier([view for view in views if view.plain], self.reject)

    def _to_labels(self, probabilities: np.ndarray, kept: np.ndarray) -> np.ndarray:
        if self.multilabel:
            return as_lists(self.classes_, probabilities >= self.thresholds_, kept)
        names = self.classes_[probabilities.argmax(axis=1)]
        return names if kept.all() else np.where(kept, names.astype(object), np.array(None))

    def _predict(self, items: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the probabilities, and a mask of the items that are not rejected."""
        check_is_fitted(self)
        reject = self._checked_reject()
        if not (items.shape[0] if hasattr(items, "shape") else len(items) if isinstance(items, Sized) else 1):
            return np.empty((0, len(self.classes_))), np.ones(0, bool)
        (model, _), views = self._inductive, self._views_of(items)
        probabilities = model.probabilities(views).astype(float)
        if not self.multilabel:
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities, self._inliers(views) if reject else np.ones(len(probabilities), bool)

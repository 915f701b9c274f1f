"""The public methods that all labellers share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fsl.episodes.seeds import generator
from fsl.errors import FslError, reading
from fsl.files import replacing
from fsl.labelling import store
from fsl.labelling.certificate import Certificate, Seen, certify, leaked_sample_error
from fsl.labelling.core import Core
from fsl.labelling.estimate import Estimate
from fsl.labelling.experts import Experts
from fsl.labelling.inputs import as_weights
from fsl.labelling.multilabel import F1, SeveralModel
from fsl.labelling.multiview import Fallback, Model
from fsl.labelling.outliers import Gate
from fsl.labelling.space import Space
from fsl.labelling.suggest import diverse, margins
from fsl.labelling.tabular import Forest, Tabular
from fsl.labelling.targets import compare_labels, encode_labels, too_few_labels

RECORDS = (Model, SeveralModel, Fallback, Experts, Tabular, Forest, Gate, Seen, Certificate)


class NotCertified(FslError, AttributeError):
    """No certificate applies. It is an AttributeError so that `hasattr(labeller, "accepted_")` works."""


class Labeller(Core):
    """The base class of both labellers: a semi-supervised scikit-learn classifier.

    A label of None marks an item as unlabelled. So does −1 if all the labels are integers.

    Attributes:
        classes_: the class labels, sorted.
        transduction_: the label of each item passed to `fit`. It is the given label if there is one, None if the item
            is rejected as an outlier, and otherwise the prediction.
        label_distributions_: (items, classes) probabilities of the items passed to `fit`. A given label has 1.
        held_out_: (labelled items, classes) cross-validated probabilities, or NaN if an item cannot be held out.
        estimate_: the expected accuracy on the unlabelled items, or None if no label can be held out.
        doubtful_: the given labels that cross-validation contradicts, most suspect first. Each has the item's
            `position`, its `label`, the `likelier` class and the `probability` of that class.
        thresholds_: with `multilabel`, the probability at which each label is assigned. `estimate_` then holds the
            `micro` and `macro` F1, and each prediction is a list.
        certificate_: the result of `certify`. It has the requested `precision`, the confidence `threshold` (None if
            nothing is accepted), the accepted `share` of the sample, and how many `more` labels a sample needs if it is
            too small.
        view_weights_: the weight of each view in the model, as a fraction of the total.
        metadata_: any JSON-compatible data that you assign to it. `save` stores it.
    """

    def relabel(self, y: Iterable[Any], *, strict: bool = True, sample_weight: Any = None) -> Self:
        """Refit on the same items with new labels. This is fast, because the features are reused.

        If `strict`, fewer than two classes raise an error. Otherwise the labeller stays unfitted, and only `suggest`
        and `similar` work. An item with a `sample_weight` of 0 counts as unlabelled.
        """
        usable = self._usable()
        self._checked_reject()
        weights = as_weights(sample_weight, len(usable))
        classes, labels, has = encode_labels(
            y, usable & (weights > 0), self._class_descriptions(), multilabel=self.multilabel
        )
        self._clear_fit()
        self._labels = labels
        if error := too_few_labels(classes, has, multilabel=self.multilabel):
            if strict:
                raise error
            return self
        self._learn(classes, has, weights[labels >= 0])
        return self

    @property
    def estimate_alone_(self) -> Estimate | F1 | None:
        """The accuracy estimate for `predict`, which does not use a graph's edges."""
        check_is_fitted(self)
        return self._inductive[1]

    def answer(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the results of `predict` and `predict_proba` from one pass over the items."""
        probabilities, kept = self._predict(X)
        return self._to_labels(probabilities, kept), probabilities

    def predict(self, X: Any) -> np.ndarray:
        """Return a class for each item, or None for a rejected one. The result does not depend on the batch."""
        return self.answer(X)[0]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return (items, classes) probabilities. The columns follow `classes_`."""
        return self.answer(X)[1]

    def score(self, X: Any, y: Iterable[Any], sample_weight: Any = None) -> float:
        """Return the accuracy on the items that have a label in `y`. A rejected item counts as wrong."""
        known, right = compare_labels(self.predict(X), y, self.classes_, multilabel=self.multilabel)
        if not known.any():
            raise FslError("No item has a label, so there is nothing to score. Pass labels in y.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average(right[known], weights=weights))

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        """Return each row's confidence: the probability that its label, or its whole set of labels, is correct."""
        if self.multilabel:
            return np.where(probabilities >= self.thresholds_, probabilities, 1 - probabilities).prod(axis=1)
        return probabilities.max(axis=1)

    def draw_sample(self, count: int = 200) -> np.ndarray:
        """Return the positions of `count` random unlabelled items, to be labelled for `certify_fitted`."""
        return generator(self.seed, "sample").permutation(np.flatnonzero(self._usable() & (self._labels < 0)))[:count]

    def certify(self, sample: Any, true_labels: Iterable[Any], precision: float = 0.95) -> Self:
        """Find a confidence threshold above which predictions reach `precision`, with 95% confidence.

        `sample` must be drawn at random from the items to be labelled, and its labels must not have been used in the
        fit. The result is stored in `certificate_` until the next fit.
        """
        probabilities, kept = self._predict(sample)
        if self._seen is None:
            raise FslError("A labeller saved in format 1 does not record the items it was fitted on. Fit it again.")
        if len(kept):
            self._seen.check_unseen(self._views_of(sample))
        self.certificate_ = self._certified(probabilities, kept, true_labels, precision)
        return self

    def certify_fitted(
        self, positions: Sequence[int] | np.ndarray, true_labels: Iterable[Any], precision: float = 0.95
    ) -> Self:
        """Like `certify`, for items that were passed to `fit`. On a graph, the result applies only to `accepted_`."""
        check_is_fitted(self)
        rows, linked = np.asarray(positions, int), any(view.linked for view in self._prepared())
        if len(labelled := rows[self._labels[rows] >= 0]):
            raise leaked_sample_error(labelled)
        if len({*rows}) < len(rows):
            raise FslError("The sample has an item twice. Give each once.")
        found = self._certified(self.label_distributions_[rows], self._kept[rows], true_labels, precision)
        self.certificate_ = replace(found, uses_edges=linked)
        return self

    def _certified(self, probabilities: np.ndarray, kept: np.ndarray, y: Any, precision: float) -> Certificate:
        known, right = compare_labels(
            self._to_labels(probabilities, kept), y, self.classes_, multilabel=self.multilabel
        )
        if not known.all():
            raise FslError(f"{(~known).sum()} item(s) of the sample have no label. Label all, or it is not random.")
        return certify(kept * self.confidence(probabilities), right, precision)

    def _certificate(self, *, edges: bool) -> Certificate:
        if (found := getattr(self, "certificate_", None)) is None:
            raise NotCertified(
                "No prediction is certified. Call certify with a labelled random sample, after the last fit."
            )
        if found.uses_edges != edges:
            advice = "certify_fitted" if edges else "certify"
            raise NotCertified(f"A graph's nodes and new rows use different models. Call {advice} for these items.")
        return found

    def accepted(self, X: Any) -> np.ndarray:
        """Return whether each item's prediction passes the certified threshold, and so can be used unchecked."""
        found, (probabilities, kept) = self._certificate(edges=False), self._predict(X)
        return found.accepts(kept * self.confidence(probabilities))

    @property
    def accepted_(self) -> np.ndarray:
        """Like `accepted`, for the labels in `transduction_`. Given labels are always accepted."""
        found = self._certificate(edges=any(view.linked for view in getattr(self, "_views", ())))
        return found.accepts(self._kept * self.confidence(self.label_distributions_)) | (self._labels >= 0)

    def directions(self, rows: np.ndarray) -> np.ndarray:
        """Return unit vectors for the fitted items at `rows`, using the current weights of the views."""
        fitted = hasattr(self, "_model")
        return (self._model.space(self._views, rows) if fitted else Space.neutral(self._views, rows)).directions()

    def suggest(self, count: int = 50, *, skip: Iterable[int] = ()) -> np.ndarray:
        """Return the positions of the unlabelled items that are most useful to label next, except those in `skip`.

        They are uncertain and differ from one another. Until two classes have labels, only diversity counts.
        """
        if count < 0:
            raise FslError(f"count={count} is not valid. Ask for 0 or more.")
        candidates = self._usable() & (getattr(self, "_labels", -1) < 0)
        candidates[list(skip)] = False
        rows = np.flatnonzero(candidates)
        if hasattr(self, "_model"):
            certainty = self.label_distributions_
            certainty = np.abs(certainty - self.thresholds_).min(axis=1) if self.multilabel else margins(certainty)
            ranked = rows[certainty[rows].argsort(kind="stable")]
        else:
            ranked = np.random.default_rng(self.seed).permutation(rows)
        return diverse(ranked, self.directions, count, self.seed)

    @cached_property
    def _labelled_vectors(self) -> np.ndarray:
        return self.directions(np.flatnonzero(self._labels >= 0))

    def similar(self, position: int, count: int = 5, label: Any = None) -> np.ndarray:
        """Return the positions of the labelled items nearest to the item at `position`, optionally of one `label`."""
        self._prepared()
        rows = np.flatnonzero(getattr(self, "_labels", np.zeros(0)) >= 0)
        if not len(rows):
            return rows
        ranked = rows[(-self._labelled_vectors @ self.directions(np.array([position]))[0]).argsort(kind="stable")]
        if label is not None and hasattr(self, "classes_"):
            ranked = ranked[self.label_distributions_[ranked][:, self.classes_ == label].any(axis=1)]
        return ranked[ranked != position][:count]

    def write(self, file: IO[bytes]) -> None:
        """Like `save`, but write to an open binary file."""
        check_is_fitted(self)
        settings = {
            key: str(value) if isinstance(value, PathLike) else value for key, value in self.get_params().items()
        }
        if described := self._class_descriptions():  # JSON would convert non-string keys to strings.
            settings["classes"] = [*described.items()]
        certificate = getattr(self, "certificate_", None)
        state: dict[str, Any] = {
            "labeller": next(name for name, kind in _labeller_classes().items() if isinstance(self, kind)),
            "settings": settings | {"device": "auto"},
            "own": self._state(),
        }
        state |= {"model": self._inductive[0], "gate": self._outlier_gate, "classes": self.classes_.tolist()}
        state |= {"examples": self.examples_, "estimate": self.estimate_alone_, "view_weights": self.view_weights_}
        state |= {"metadata": getattr(self, "metadata_", {}), "seen": self._seen}
        state["certificate"] = None if certificate and certificate.uses_edges else certificate
        if any(view.linked for view in getattr(self, "_views", ())):  # The graph is not saved.
            state["view_weights"] = {}
        store.write(file, state)

    def save(self, path: str | PathLike) -> None:
        """Write everything that `predict` needs to one file. Encoders are stored by name and revision."""
        with replacing(Path(path)) as file:
            self.write(file)

    @classmethod
    def load(cls, path: str | PathLike, *, encoder: str | PathLike | None = None) -> Self:
        """Load a saved labeller. If its encoder has moved, `encoder` gives the new location of the same model."""
        records = [record for kind in _labeller_classes().values() for record in kind._RECORDS]
        state = store.read(Path(path), [*RECORDS, *records])
        with reading(path if isinstance(path, str) else Path(path), "a labeller"):
            saved, names = _labeller_classes()[state["labeller"]], state["classes"]
            settings = {key: tuple(each) if isinstance(each, list) else each for key, each in state["settings"].items()}
        if not issubclass(kind := saved if cls is Labeller else cls, saved):
            raise FslError(f"{path} holds a saved {state['labeller']}. Load it with that class.")
        if settings.get("classes"):
            settings["classes"] = dict(settings["classes"])
        # A subclass may have saved settings of its own.
        self: Any = kind(**{key: each for key, each in settings.items() if key in kind._get_param_names()})
        self._restore(state["own"], None if encoder is None else str(encoder))
        self.classes_ = np.array(names, object if any(isinstance(name, str) for name in names) else None)
        self.estimate_ = state["estimate"] and (F1 if self.multilabel else Estimate)(*state["estimate"])
        self._inductive, self._outlier_gate = (state["model"], self.estimate_), state["gate"]
        self.examples_, self.view_weights_ = state["examples"], state["view_weights"]
        self.metadata_, self._seen = state["metadata"], state["seen"]
        if self.multilabel:
            self.thresholds_ = state["model"].thresholds
        if state["certificate"]:
            self.certificate_ = state["certificate"]
        return self


def _labeller_classes() -> dict[str, type[Labeller]]:
    """The built-in labeller classes by name. A user's subclass is saved as its built-in base class."""
    return {kind.__name__: kind for kind in Labeller.__subclasses__()}

"""A labelling session, which reads and embeds the items once and refits whenever the labels change."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from fsl.app.predict.destinations import check_outputs
from fsl.app.predict.items import KINDS
from fsl.app.predict.outputs import Predictions, as_cells
from fsl.app.settings.predict import DEFAULT_METHOD, PredictConfig
from fsl.data.answers.cells import classes_in
from fsl.data.answers.fingerprints import photo_path
from fsl.data.images.decode import CROPPED, Framing
from fsl.data.labels import NONE
from fsl.errors import FslError
from fsl.labelling.base import Labeller
from fsl.labelling.estimate import Estimate
from fsl.labelling.multilabel import F1


class Session:
    """Holds the items and their labeller. An item is identified by its position in `ids`.

    Call `refit` first. `fitted` is false until two classes have labels.

    Attributes:
        kind: "graph", "table" or "images".
        given: each item's label in the data itself, or None.
        corrections: the labels that add to or override `given`, by id, as of the last `refit`.
        labels: each item's label, from `given` and `corrections`.
    """

    def __init__(self, config: PredictConfig) -> None:
        self.config, self.kind = config, config.data.name
        check_outputs(config, KINDS[self.kind].files(config))
        self.items = KINDS[self.kind](config)
        self.ids, self.given = self.items.ids, self.items.given
        self.corrections: Mapping[str, str | None] = {}
        self.labels = self.given

    @cached_property
    def labeller(self) -> Labeller:
        """The first access embeds the items, which is slow, so check the labels file before it."""
        return self.items.labeller()

    @property
    def skipped(self) -> dict[int, str]:
        """The reason for each unreadable photo, by position. These photos are never suggested or predicted."""
        return getattr(self.labeller, "skipped_", {})

    @property
    def framing(self) -> Framing:
        return getattr(self.labeller, "framing_", CROPPED)

    def describe(self, item: int) -> dict[str, Any]:
        """Return whichever the item has of "photo" (a path), "cells" (text by column) and "neighbours" (positions)."""
        about = self.items.describe(item)
        cell = about.get("cells", {}).get(self.photo_column)
        path = cell and photo_path(cell.strip(), Path(self.items.table.attrs["folder"]))
        return about | {"photo": path} if path else about

    @cached_property
    def photo_column(self) -> str | None:
        return next((name for name, kind in getattr(self.labeller, "columns_", {}).items() if kind == "photo"), None)

    def refit(self, corrections: Mapping[str, str | None]) -> None:
        self.corrections = corrections
        self.labels = [corrections.get(name, label) for name, label in zip(self.ids, self.given, strict=True)]
        self.labeller.relabel(self.as_y(self.labels), strict=False)

    def as_y(self, labels: Iterable[str | None]) -> list[Any]:
        return [[] if self.config.multilabel and label == NONE else label for label in labels]

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: item for item, name in enumerate(self.ids)}

    @property
    def fitted(self) -> bool:
        return hasattr(self.labeller, "classes_")

    @property
    def classes(self) -> list[str]:
        """The class names, sorted."""
        if self.fitted:
            return self.labeller.classes_.tolist()
        return sorted({name for label in {*self.labels} for name in self.classes_in(label)})

    def classes_in(self, label: str | None) -> list[str]:
        return classes_in(label, multilabel=bool(self.config.multilabel))

    @property
    def probabilities(self) -> np.ndarray:
        """(items, classes) probabilities. A given label has 1. Without a fit, they are uniform."""
        if self.fitted:
            return self.labeller.label_distributions_
        return np.ones((len(self.ids), len(self.classes)), np.float32) / max(len(self.classes), 1)

    @property
    def predicted(self) -> list[str | None]:
        """Each item's given label or prediction, or None if it is rejected or unreadable."""
        return as_cells(self.labeller.transduction_.tolist()) if self.fitted else list(self.labels)

    @property
    def estimate(self) -> Estimate | F1 | None:
        return self.labeller.estimate_ if self.fitted else None

    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of the cross-validated labels, and their (positions, classes) probabilities."""
        if not self.fitted:
            return np.zeros(0, int), np.zeros((0, len(self.classes)))
        labelled = np.array([i for i, label in enumerate(self.labels) if label and i not in self.skipped])
        held = ~np.isnan(self.labeller.held_out_[:, 0])
        return labelled[held], self.labeller.held_out_[held]

    def suggest(self, count: int, skip: Iterable[int] = ()) -> list[int]:
        return self.labeller.suggest(count, skip=skip).tolist()

    def similar(self, item: int, count: int = 5, label: str | None = None) -> list[int]:
        """The labelled items nearest to `item`, optionally only those with `label`."""
        return self.labeller.similar(item, count, label).tolist()

    def check_fitted(self) -> None:
        if not self.fitted and self.config.multilabel:
            raise FslError("With multilabel=true, at least two items need labels that differ. Label more.")
        if not self.fitted:
            found = f"only the class '{self.classes[0]}'" if len(self.classes) == 1 else "no labels that can be used"
            raise FslError(
                f"{self.config.data.path or self.config.labels} has {found}. Label examples of at least two classes."
            )

    def predictions(self, *, everything: bool = False) -> Predictions:
        """The predictions for the items that are unlabelled in the data or were corrected, or for `everything`."""
        self.check_fitted()
        labeller, each = self.labeller, enumerate(zip(self.ids, self.given, strict=True))
        rows = [i for i, (name, given) in each if everything or given is None or name in self.corrections]
        rows = [i for i in rows if i not in self.skipped]
        doubtful = [
            {"id": self.ids[item], "label": label, "likelier": likelier, "probability": round(probability, 4)}
            for item, label, likelier, probability in labeller.doubtful_
        ]
        return Predictions(
            DEFAULT_METHOD,
            [self.ids[i] for i in rows],
            as_cells(labeller.transduction_[rows].tolist()),
            labeller.label_distributions_[rows],
            labeller.confidence(labeller.label_distributions_[rows]),
            dict(zip(self.classes, labeller.examples_.tolist(), strict=True)),
            labeller.estimate_,
            list(self.skipped.values()),
            [self.items.photos[i] for i in rows] if self.items.photos else (),
            {"columns": getattr(labeller, "columns_", {}), "views": labeller.view_weights_, "doubtful": doubtful},
            self.framing,
            multilabel=labeller.multilabel,
        )

    def save(self, file: IO[bytes]) -> None:
        """Save the labeller with the settings for reading the table, so that new rows are read in the same way."""
        self.check_fitted()
        self.labeller.metadata_ = self.config.data.model_dump(mode="json", include={"columns", "missing"})
        self.labeller.metadata_["multilabel"] = self.config.multilabel
        self.labeller.write(file)

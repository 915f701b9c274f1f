"""The predictions of `fsl.predict`, and the tables that it writes, for any method."""

import operator
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from fsl.app.predict.destinations import Writer
from fsl.app.predict.destinations import check_outputs as check_outputs
from fsl.app.predict.items import Items
from fsl.app.settings.predict import PredictConfig
from fsl.console import say
from fsl.data.answers.escaping import is_formula
from fsl.data.answers.index import ItemIndex, shown
from fsl.data.answers.labels_file import GIVEN, PREDICTED, RECORD
from fsl.data.answers.sheets import Cells, is_text, write_sheet
from fsl.data.images.decode import CROPPED, Framing
from fsl.data.labels import NONE
from fsl.labelling.active_learning import rule_out
from fsl.labelling.estimate import Estimate
from fsl.labelling.multilabel import F1

HEADER = ("id", "label", "confidence")


@dataclass(frozen=True)
class Predictions:
    """The predictions for the items that are written to `out`."""

    method: str
    ids: Sequence[str]
    labels: Sequence[Any]  # None where the item is rejected
    probabilities: np.ndarray  # (items, classes)
    confidence: np.ndarray  # (items,)
    examples: dict[str, int]  # the number of examples of each class, in the column order of `probabilities`
    estimate: Estimate | F1 | None
    skipped: list[str]  # one message for each unreadable photo
    photos: Sequence[Path] = ()
    about: dict[str, Any] = field(default_factory=dict)  # extra entries for `outcome`
    framing: Framing = CROPPED  # gives the brightness scale for 16-bit photos
    accepted: np.ndarray | None = None  # (items,): whether the prediction can be used unchecked
    multilabel: bool = False

    def without(self, rejected: Mapping[str, Collection[str]], given: Collection[str]) -> Self:
        """Replace each prediction that the user `rejected` with the next best. The ids in `given` keep their labels."""
        if self.multilabel:  # Rejections come from the review's grid, which multilabel does not have.
            return self
        rows = {row: rejected[name] for row, name in enumerate(self.ids) if name in rejected and name not in given}
        labels, probabilities = rule_out(self.labels, self.probabilities, [*self.examples], rows)
        changed = np.array([*map(operator.ne, labels, self.labels)], bool)
        confidence = np.where(changed, probabilities.max(axis=1, initial=0), self.confidence)
        accepted = None if self.accepted is None else self.accepted & ~changed
        return replace(self, labels=labels, probabilities=probabilities, confidence=confidence, accepted=accepted)

    def rows(self, probabilities: bool) -> list[dict[str, Any]]:
        rounded = self.confidence.astype(float).round(4).tolist()
        rows = [
            {
                "id": name,
                "label": "" if label is None else str(label),
                "confidence": 0.0 if label is None else confidence,
            }
            for name, label, confidence in zip(self.ids, self.labels, rounded, strict=True)
        ]
        if self.accepted is not None:
            for row, accepted in zip(rows, self.accepted.tolist(), strict=True):
                row["accepted"] = accepted
        if probabilities:
            # Name each column after its class, unless a name would clash with another column.
            clash = {*HEADER, *RECORD, "accepted"} & {name.casefold() for name in self.examples}
            columns = [f"p({name})" if clash else name for name in self.examples]
            for row, each in zip(rows, self.probabilities, strict=True):
                row.update(zip(columns, each.astype(float).round(4).tolist(), strict=True))
        return rows

    def outcome(self, probabilities: bool, given: Collection[str] = ()) -> dict[str, Any]:
        """What `api.predict` returns. The user labelled the ids in `given`, so they do not count as predictions."""
        rows, estimate = self.rows(probabilities), self.estimate and self.estimate._asdict()
        predicted = [row["label"] for row in rows if row["id"] not in given]
        counts = Counter(name for label in predicted for name in (label.split(";") if self.multilabel else [label]))
        if estimate:
            estimate["by_class"] = dict(zip(self.examples, estimate["by_class"], strict=True))
        return {
            "method": self.method,
            "predictions": rows,
            "given": [row["id"] for row in rows if row["id"] in given],
            "counts": {name: counts[name] for name in self.examples},
            "rejected": counts[""],
            "examples": self.examples,
            "estimate": estimate,
            "skipped": self.skipped,
            **({"multilabel": True} if self.multilabel else {}),
            **self.about,
        }


def out_writer(
    config: PredictConfig, path: Path, predictions: Predictions, index: ItemIndex, given: Collection[str]
) -> Writer:
    """The writer for `out`. `given` holds the ids that the user labelled.

    The column `original` repeats the label, so that a later correction can be detected.
    """
    rows = predictions.rows(config.probabilities)
    fingerprints = (index.fingerprints[index.position[shown(row["id"])]] for row in rows)
    cells = [
        [*map(_cell, row.values()), GIVEN if row["id"] in given else PREDICTED, row["label"], fingerprint]
        for row, fingerprint in zip(rows, fingerprints, strict=True)
    ]
    return _sheet_writer(config, path, [[*(rows[0] if rows else HEADER), *RECORD], *cells])


def _cell(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def as_cells(labels: Iterable[Any]) -> list[Any]:
    """Convert each list of labels to one cell. Single labels are unchanged."""
    return [(";".join(map(str, label)) or NONE) if isinstance(label, list) else label for label in labels]


def items_writer(config: PredictConfig, path: str, items: Items, suggested: Sequence[int]) -> Writer:
    """The writer for a table of items to label. It includes their cells or photo paths, for the user to read."""
    about = [items.describe(item) for item in suggested]
    contents = [each["cells"] if "cells" in each else {"photo": str(each["photo"])} for each in about]
    names = [name for name in items.columns if any(name in content for content in contents)]
    header = [f"{name} (item)" if name in (*HEADER, *RECORD) else name for name in names]
    rows = [
        [items.ids[item], "", *(content.get(name, "") for name in names), items.index.fingerprints[item]]
        for item, content in zip(suggested, contents, strict=True)
    ]
    return _sheet_writer(config, Path(path), [["id", "label", *header, "fingerprint"], *rows])


def _sheet_writer(config: PredictConfig, path: Path, cells: Cells) -> Writer:
    if config.escape and is_text(path) and (risky := sum(is_formula(cell) for row in cells for cell in row[:2])):
        say(f"{risky} id(s) or label(s) that a spreadsheet would run got a leading apostrophe. escape=false omits it.")
    return lambda file: write_sheet(file, path, cells, escape=config.escape)


def text_writer(text: str) -> Writer:
    return lambda file: file.write(text.encode(errors="backslashreplace"))  # A file name may not be valid Unicode.

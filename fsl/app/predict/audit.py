"""The audit file: a random sample that the user labels, to certify the precision of the confident predictions."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from fsl.app.predict.outputs import Predictions
from fsl.app.predict.session import Session
from fsl.app.settings.predict import PredictConfig
from fsl.data.answers.journal import History
from fsl.data.answers.labels_file import Row, read_file
from fsl.errors import FslError


def read_sample(session: Session) -> dict[int, str | None] | None:
    """Return each sampled item's label, or None if the audit file does not exist yet."""
    config = session.config
    if not (config.audit and (path := Path(config.audit)).exists()):
        if config.precision:
            raise FslError(
                f"precision={config.precision} needs a labelled random sample. Run with audit=FILE and without "
                "precision= to write one, and fill in its labels."
            )
        return None
    rows = read_file(
        path, session.items.index, config.data, session.items.known, History(), multilabel=config.multilabel
    ).rows
    return labels_of(rows, config)


def labels_of(rows: Sequence[Row], config: PredictConfig) -> dict[int, str | None]:
    path = config.audit
    for row in rows:
        if row.item is None:
            raise FslError(f"Row {row.number} of {path} is for an item that is gone or has changed. Draw a new sample.")
        if config.precision and not row.label:
            raise FslError(f"Row {row.number} of {path} has no label. Label every row, or the sample is not random.")
    return {row.item: row.label for row in rows if row.item is not None}


def check_not_fitted_on(session: Session, sample: dict[int, str | None]) -> None:
    """Raise an error if a sampled item also has a training label."""
    config = session.config
    if fitted := [session.ids[item] for item in sample if session.labels[item]]:
        raise FslError(
            f"'{fitted[0]}' is in {config.audit}, but the labeller is fitted on its label, so it cannot test it. "
            "Remove its other label, or draw a new sample."
        )


def certify_with_sample(session: Session, sample: dict[int, str | None]) -> None:
    check_not_fitted_on(session, sample)
    assert session.config.precision
    session.labeller.certify_fitted([*sample], session.as_y(sample.values()), session.config.precision)


def with_sample(session: Session, predictions: Predictions, sample: dict[int, str | None]) -> Predictions:
    """Add the sample's labels to the predictions, and the column `accepted` if `precision` is set.

    Without a certificate, only the user's own labels are accepted.
    """
    certificate = getattr(session.labeller, "certificate_", None)
    accepted = session.labeller.accepted_ if certificate else np.array([*map(bool, session.labels)])
    labels, confidence = list(predictions.labels), predictions.confidence.copy()
    items = [session.position[name] for name in predictions.ids]
    for row, item in enumerate(items):
        if sample.get(item) and not session.labels[item]:  # The user's label overrides the prediction.
            labels[row], confidence[row], accepted[item] = sample[item], 1, True
    about = predictions.about | ({"certificate": asdict(certificate)} if certificate else {})
    marked = accepted[items] if session.config.precision else None
    return replace(predictions, labels=labels, confidence=confidence, accepted=marked, about=about)

"""Run `fsl.predict`: read the items, fit or load a labeller, and write the outputs."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fsl.app.predict.audit import certify_with_sample, read_sample, with_sample
from fsl.app.predict.destinations import Writer, check_outputs, write_all
from fsl.app.predict.items import Items, Photos, Rows, device_of
from fsl.app.predict.outputs import Predictions, as_cells, items_writer, out_writer, text_writer
from fsl.app.predict.session import Session
from fsl.app.settings.predict import DEFAULT_METHOD, PredictConfig, refuse
from fsl.console import say, silenced
from fsl.data.graphs.load import load_graph
from fsl.data.images.decode import CROPPED, preview
from fsl.data.source import Columns
from fsl.errors import FslError
from fsl.hardware import using_threads
from fsl.labelling.base import Labeller
from fsl.labelling.embed import chosen_device
from fsl.labelling.methods import MethodLabeller
from fsl.labelling.table import TableLabeller


def predict(config: PredictConfig, saved: dict[str, Any] | None) -> dict[str, Any]:
    writers: dict[str, Writer] = {}
    sample = None
    if config.labels and not Path(config.labels).is_file():
        raise FslError(f"labels={config.labels} is not a file. Name a CSV of id,label.")
    chosen_device(device_of(config))
    with threadpool_limits(config.threads), using_threads(config.threads):
        if config.labeller:
            (items, predictions), corrections = _from_saved(config, config.labeller), {}
        else:
            items = (session := Session(config)).items
            corrections, sample = items.corrections(), read_sample(session)
            if config.run:
                session.labeller = _by_method(config, items, saved)
            session.refit(corrections)
            if config.suggest and not session.fitted:
                return _initial_suggestions(session)
            predictions = replace(_from_fit(session, sample, writers), method=config.method)
    if not predictions.ids and not config.save:
        if predictions.skipped:
            raise FslError(f"No photo in {config.input} can be read. {predictions.skipped[-1]}")
        raise FslError(f"Every item of {config.data.path} has a label. Leave empty those that you want labelled.")

    given = {name for name, label in corrections.items() if label}
    given |= {items.ids[item] for item in sample or () if config.precision}
    predictions = predictions.without(items.rejections(), given)
    outcome = predictions.outcome(config.probabilities, given)
    if config.out:
        writers["out"] = out_writer(config, Path(config.out), predictions, items.index, given)
    if config.report:
        from fsl.app.reports.page import THUMBNAIL, predictions_page

        photos = dict(zip(predictions.ids, predictions.photos, strict=False))
        pixels = (lambda name: preview(photos[name], THUMBNAIL, name, predictions.framing)) if photos else None
        page = predictions_page(outcome, pixels)
        writers["report"] = text_writer(page)
    write_all(config, writers)
    return outcome | {"written": [*writers]}


def _initial_suggestions(session: Session) -> dict[str, Any]:
    """With too few labels to fit, write only the suggestions, which are then simply diverse items."""
    config, suggested = session.config, session.suggest(session.config.suggest_count)
    write_all(config, {"suggest": items_writer(config, str(config.suggest), session.items, suggested)})
    nothing = Predictions(config.method, [], [], np.zeros((0, 0)), np.zeros(0), {}, None, [*session.skipped.values()])
    return nothing.outcome(False) | {"suggested": [session.ids[item] for item in suggested], "written": ["suggest"]}


def _by_method(config: PredictConfig, items: Items, saved: dict[str, Any] | None) -> MethodLabeller:
    assert config.run is not None
    if config.data.name == "graph":
        with silenced():  # The notes about this data were printed when the items were read.
            inputs: Any = load_graph(config.data)
    else:
        inputs = list(items.photos) or items.labeller().directions(np.arange(len(items.ids)))
    labeller = MethodLabeller(
        config.run.plain(), reject=config.reject or 0.0, seed=config.seed, device=device_of(config)
    )
    return labeller.prepare(inputs, saved)


def _from_fit(session: Session, sample: dict[int, str | None] | None, writers: dict[str, Writer]) -> Predictions:
    config, predictions = session.config, session.predictions()
    if sample is not None and config.precision:
        certify_with_sample(session, sample)
        predictions = with_sample(session, predictions, sample)
    if config.audit and sample is None:
        sample = dict.fromkeys(session.labeller.draw_sample(config.audit_count).tolist())
        if len(sample) < config.audit_count:
            say(f"{config.audit} has all {len(sample):,} unlabelled items, so it leaves no prediction here to certify.")
        writers["audit"] = items_writer(config, config.audit, session.items, [*sample])
    if config.suggest:
        suggested = session.suggest(config.suggest_count, skip=sample or ())
        predictions.about["suggested"] = [session.ids[item] for item in suggested]
        writers["suggest"] = items_writer(config, config.suggest, session.items, suggested)
    if config.save:
        writers["save"] = session.save
    return predictions


def _rows_as_fitted(config: PredictConfig, labeller: Labeller) -> Rows:
    """Read new rows with the settings stored in the labeller, except those that the command overrides."""
    stored, classes = labeller.metadata_, [str(name) for name in labeller.classes_.tolist()]
    missing = stored.get("missing") if config.data.missing is None else config.data.missing
    given = (config.data.columns or Columns()).model_dump(exclude_defaults=True)

    def read(columns: dict[str, Any]) -> Rows:
        keys = {"columns": Columns(**columns | given), "missing": missing}
        data = config.data.model_copy(update=keys)
        return Rows(
            config.model_copy(
                update={"data": data, "multilabel": stored.get("multilabel", labeller.multilabel or None)}
            ),
            classes,
        )

    remembered = stored.get("columns") or {}
    try:
        return read(remembered)
    except FslError:  # New rows may lack the id column, or have no usable ids in it yet.
        return read(remembered | {"id": Columns().id})


def _from_saved(config: PredictConfig, path: str) -> tuple[Items, Predictions]:
    data = config.data
    labeller: Any = Labeller.load(path, encoder=config.backbone or data.text_encoder)
    photos = not isinstance(labeller, TableLabeller)
    tabular = {f"data.columns.{key}": value for key, value in data.columns or () if value != getattr(Columns(), key)}
    tabular |= {"data.text_encoder": data.text_encoder, "data.encoding": data.encoding, "data.sheet": data.sheet}
    refuse(tabular if photos else {"backbone": config.backbone}, ("data", "backbone"), f"with labeller={path}")
    check_outputs(config, (Photos if photos else Rows).files(config))
    labeller.set_params(device=device_of(config), reject=labeller.reject if config.reject is None else config.reject)

    items: Any = Photos(config) if photos else _rows_as_fitted(config, labeller)
    labels, probabilities = labeller.answer(items.photos if photos else items.table)
    skipped = getattr(labeller, "skipped_", {})
    rows = [i for i, label in enumerate(items.given) if label is None and i not in skipped]
    if not rows and not skipped:
        raise FslError(f"Every item of {config.input} has a label. Leave empty those that you want labelled.")
    confidence = labeller.confidence(probabilities[rows]) * np.not_equal(labels[rows], np.array(None))
    certificate = getattr(labeller, "certificate_", None)
    return items, Predictions(
        getattr(labeller, "name", DEFAULT_METHOD),
        [items.ids[i] for i in rows],
        as_cells(labels[rows].tolist()),
        probabilities[rows],
        confidence,
        dict(zip(map(str, labeller.classes_.tolist()), labeller.examples_.tolist(), strict=True)),
        labeller.estimate_,
        list(skipped.values()),
        [items.photos[i] for i in rows] if photos else (),
        {"labeller": path} | ({"certificate": asdict(certificate)} if certificate else {}),
        getattr(labeller, "framing_", CROPPED),
        certificate and certificate.accepts(confidence),
        labeller.multilabel,
    )

"""Render predictions and reports as self-contained web pages."""

import base64
import heapq
import io
from collections.abc import Callable, Iterator, Mapping
from operator import itemgetter
from typing import Any

import numpy as np
import yaml
from jinja2 import Environment, PackageLoader, Template
from PIL import Image

from fsl.app.reports.layout import BETTER, Block, TextTable
from fsl.app.reports.predictions import certificate_lines, class_scores, estimate_line, reading_lines

REPORT = "report.html"
THUMBNAIL = 112
PER_CLASS, UNCERTAIN = 48, 24


def _template(name: str) -> Template:
    pages = Environment(
        loader=PackageLoader("fsl.app.reports", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return pages.get_template(name)


def _inline(picture: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


def _leaders(block: Block) -> Iterator[str]:
    """For each accuracy column, yield a sentence that names the best row and its lead over the second."""
    for column, (group, name) in enumerate(block.heads()):
        best, second = ([row for row in block.rows if row[column].mark == mark] for mark in ("best", "second"))
        if name != "Acc" or not best:
            continue
        names, start = " and ".join(row[0].text for row in best), f"{group}: " if group else ""
        top, *below = (float(row[column].text.split()[0]) for row in best[:1] + second[:1])
        lead = f", {top - below[0]:.2f} points ahead of {second[0][0].text}" if below else ""
        yield f"{start}{names} {'lead' if best[1:] else 'leads'} with {top:.2f}%{lead}."


def report_page(text_table: TextTable, pngs: Mapping[str, bytes], config: Mapping[str, Any]) -> str:
    return _template("report.html").render(
        text_table=text_table,
        leaders=_leaders,
        better=BETTER,
        pictures={name: _inline(png, "png") for name, png in pngs.items()},
        config=yaml.safe_dump(config, sort_keys=False, allow_unicode=True),
    )


def predictions_page(outcome: Mapping[str, Any], pixels: Callable[[str], np.ndarray] | None) -> str:
    """Render the predictions. `pixels` returns a photo's thumbnail from its id, and is called only for those shown."""

    def thumbnail(name: str) -> str:
        assert pixels is not None
        jpeg = io.BytesIO()
        Image.fromarray(pixels(name)).save(jpeg, "jpeg", quality=80)
        return _inline(jpeg.getvalue(), "jpeg")

    confidence, by_class = itemgetter("confidence"), dict[str, list]({name: [] for name in outcome["counts"]})
    given = set(outcome["given"])
    predictions = [row for row in outcome["predictions"] if row["id"] not in given]
    for prediction in predictions:
        for name in prediction["label"].split(";") if outcome.get("multilabel") else [prediction["label"]]:
            if name in by_class or not name:
                by_class.setdefault(name, []).append(prediction)
    outliers = by_class.pop("", [])
    labelled = (row for row in predictions if row["label"])
    return _template("predictions.html").render(
        outcome,
        predictions=predictions,
        estimate=estimate_line(outcome["estimate"]),
        reading=[*certificate_lines(outcome), *reading_lines(outcome)],
        scores={name: class_scores(outcome["estimate"], name) for name in by_class},
        outliers=outliers[:PER_CLASS],
        uncertain=heapq.nsmallest(UNCERTAIN, labelled, key=confidence),
        most_confident={name: heapq.nlargest(PER_CLASS, rows, key=confidence) for name, rows in by_class.items()},
        thumbnail=thumbnail if pixels else None,
    )

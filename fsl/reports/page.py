"""Predictions as one self-contained web page."""

import base64
import heapq
import io
from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader
from PIL import Image

from fsl.reports.summary import estimate_line

THUMBNAIL = 112
PER_CLASS, UNCERTAIN = 48, 24


def predictions_page(outcome: Mapping[str, Any], pixels: Callable[[str], np.ndarray] | None) -> str:
    """`pixels` gives a photo's thumbnail from its id. Only the photos that are shown are asked for."""

    def thumbnail(name: str) -> str:
        assert pixels is not None
        jpeg = io.BytesIO()
        Image.fromarray(pixels(name)).save(jpeg, "jpeg", quality=80)
        return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"

    confidence, by_class = itemgetter("confidence"), dict[str, list]({name: [] for name in outcome["counts"]})
    for prediction in outcome["predictions"]:
        by_class[prediction["label"]].append(prediction)
    page = Environment(loader=PackageLoader("fsl.reports", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return page.get_template("predictions.html").render(
        outcome,
        estimate=estimate_line(outcome["estimate"]),
        uncertain=heapq.nsmallest(UNCERTAIN, outcome["predictions"], key=confidence),
        surest={name: heapq.nlargest(PER_CLASS, rows, key=confidence) for name, rows in by_class.items()},
        thumbnail=thumbnail if pixels else None,
    )

"""The settings of `fsl.review`: its own, and those of `fsl.predict` for reading the data and fitting."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from fsl.app.settings.keys import validate
from fsl.app.settings.predict import DEFAULT_METHOD, PredictConfig, compose_predict, refuse
from fsl.arguments import Record, path_setting, setting
from fsl.data.answers.sheets import is_text
from fsl.errors import FslError

LABELS = "corrections.csv"


class ReviewConfig(Record):
    """It also accepts the keys of `fsl.predict` for reading and fitting, such as `data`, `data.path` and `input`."""

    labels: str = path_setting(LABELS, "The CSV file that stores your answers. If it exists, the review continues it")
    port: Annotated[int, Field(ge=0, le=65535)] = setting(
        0, "The port on 127.0.0.1. 0 picks a free port. The command prints the address"
    )
    open: bool = setting(True, "Whether to open the page in your browser")
    predict: PredictConfig = Field(exclude=True)


def compose_review(overrides: Mapping[str, Any]) -> ReviewConfig:
    values = {key: value for key, value in overrides.items() if value is not None}
    own = {key: values.pop(key) for key in ReviewConfig.model_fields if key in values}
    refuse(values, ("out", "report", "save", "suggest", "suggest_count"), "in fsl.review", ", and export from the page")
    if not values.get("audit"):
        refuse(values, ("precision",), "without a random sample", ", or name a file for one with audit=")
    others = ("checkpoint", "labeller", *["method"] * (values.get("method") != DEFAULT_METHOD))
    refuse(values, others, "in fsl.review, which refits the default method")
    predict = compose_predict({"labels": own.get("labels", LABELS), **values})
    for key, name in (("labels", predict.labels), ("audit", predict.audit)):
        if name is not None and (not is_text(Path(name)) or Path(name).is_dir()):
            raise FslError(f"{key}={name} is not a CSV file, and the review can only write to CSV. Name one.")
    return validate(ReviewConfig, own | {"predict": predict})

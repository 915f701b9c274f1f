"""The settings of `fsl.predict`. Every setting either takes effect or is rejected with an error."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from fsl.app.settings.compose import compose_run
from fsl.app.settings.groups import Groups
from fsl.app.settings.keys import assign, defaults_of, validate
from fsl.app.settings.schema import DataConfig, RunConfig
from fsl.arguments import Record, path_setting, setting
from fsl.errors import FslError

DEFAULT_METHOD = "multiview"
# Keys that configure a method other than the default. They are passed to that method's run config.
METHOD_KEYS: tuple[str, ...] = ("method", "encoder", "svd_width", "exp", "config_dir", "backbone")
# Keys of fsl.run that fsl.predict does not use
UNUSED: tuple[str, ...] = ("task", "optimizer", "trainer", "pretrain", "augment", "wandb", "about", "test_data")
UNUSED += ("logger", "train", "budget", "patience", "save_every")
UNREAD_DATA = ("name", "kind", "format", "folder", "url", "files", "verify", "class_counts", "rotations", "pattern")
# These are accepted with these values, since they describe what fsl.predict does anyway.
REDUNDANT = {"logger": "none", "train": False, "trainer.devices": 1}
TABULAR = ("data.columns", "data.text_encoder", "data.encoding", "data.sheet")
EDGES = ("data.columns.source", "data.columns.target", "data.columns.weight")
COLUMN_TYPES = ("category", "number", "date", "photo")
TYPED = tuple(f"data.columns.{name}" for name in COLUMN_TYPES)
UNUSED_WITH = {
    "graph": ("backbone", "data.size"),
    "table": ("data.size", *EDGES),
    "images": TABULAR,
    "labeller": ("data.path", "data.size", "data.columns.text", *TYPED, *EDGES, "seed", "svd_width", "exp"),
}


def _names(value: Any) -> Any:
    """Parse [a,b] as a list, keeping duplicates so that they can be reported. Any other text is a path."""
    if isinstance(value, str) and value.startswith("[") and value.endswith("]"):
        return [name.strip(" '\"") for name in value[1:-1].split(",")]
    return value


class OwnData(DataConfig):
    """The user's own data. `name` is graph, table or images."""

    path: str | None = path_setting(
        None, "The table, the graph, or the folder of example photos, with one subfolder for each class"
    )
    size: PositiveInt = setting(168, "The side length, in pixels, to which photos are resized")
    text_encoder: str | None = setting(
        None,
        "`words` for TF-IDF, or a sentence encoder's hub name or folder. By default a graph uses `words`, and a table "
        "[a sentence encoder](labelling.md#models)",
    )


class PredictConfig(Record):
    """A key that would have no effect is rejected with an error."""

    unlisted: ClassVar = tuple(f"data.{key}" for key in (*UNREAD_DATA, "split"))

    input: str | None = path_setting(None, "The photos to label. With `labeller`, it can also be a table")
    out: str | None = path_setting(
        None,
        "The table of predictions to write: CSV, unless it ends in `.tsv`, `.xlsx`, `.parquet` or `.jsonl`. If you "
        "edited that file, it is [backed up](your-labels.md) first. A photo's id is its path within `input`, and an "
        "example's id looks like "
        "`examples/cat/1.jpg`",
    )
    report: str | None = path_setting(
        None, "An HTML report to write, with each class's predictions and the least confident ones"
    )
    escape: bool = setting(
        True,
        "Puts an apostrophe before any cell that a spreadsheet would run as a formula, such as `=1+1`",
    )
    labels: str | None = path_setting(
        None,
        "More labels: a table of `id,label`, a filled-in `suggest` file or a corrected `out` file. It adds to the "
        "labels in the data, and "
        "overrides them",
    )
    classes: Annotated[list[str] | str | None, BeforeValidator(_names)] = setting(
        None,
        "The [class names](labelling.md#class-names), as `[a,b]`, or a table with the column `label` and optionally "
        "`description`. "
        "A class then needs no example",
    )
    multilabel: bool | None = setting(
        None,
        "`true` reads `a;b` as two labels, and `(none)` as an item to which no label applies. `false` reads `a;b` as "
        "the name of one class",
    )
    audit: str | None = path_setting(
        None, "A table of random items for you to label. It is written if it does not exist, and read if it does"
    )
    audit_count: PositiveInt = setting(200, "The number of items in a new `audit` file")
    precision: Annotated[float, Field(gt=0, lt=1)] | None = setting(
        None,
        "With a filled-in `audit` file, adds the column `accepted` to `out`. It is true for the most confident "
        "predictions, which are [certified to have this precision](labelling.md#certified-precision)",
    )
    probabilities: bool = setting(False, "`true` adds a column with each class's probability to `out`")
    reject: Annotated[float, Field(ge=0, lt=1)] | None = setting(
        None,
        "Gives outliers an empty label and confidence 0. The value is the expected fraction of valid items that are "
        "rejected too. The default is 0, or the value in a saved labeller",
    )
    suggest: str | None = path_setting(None, "A table to write, with the items that are most useful to label next")
    suggest_count: PositiveInt = setting(50, "The number of items in the `suggest` file")
    save: str | None = path_setting(
        None,
        "The file in which to save the fitted labeller. With `method` or `checkpoint`, this needs photos, and a "
        "method that predicts each item alone",
    )
    labeller: str | None = path_setting(None, "A saved labeller to use instead of fitting on `data`")
    seed: NonNegativeInt = setting(0, "The seed for all random choices")
    threads: PositiveInt | None = setting(None, "The number of CPU threads")
    method: str = setting(
        DEFAULT_METHOD,
        "The method. Any that needs no training works, such as `diffusion` or `pt_map`, with its `method.*` keys",
    )
    checkpoint: str | None = path_setting(None, "A trained run whose model makes the predictions")
    backbone: str | None = setting(
        None, "The [pretrained model](labelling.md#models) for photos, by its hub name or folder"
    )
    data: OwnData = setting(..., "`table`, `graph` or `images`")
    model: str | None = setting(None, "The same as `backbone`", alias="backbone.model")
    accelerator: str = setting("auto", "The device for the encoders", alias="trainer.accelerator")
    run: RunConfig | None = Field(None, exclude=True)  # for any method but the default


FIT_KEYS = ("labels", "suggest", "suggest_count", "save", "classes", "multilabel", "audit", "audit_count", "precision")


def _among(values: Mapping[str, Any], groups: tuple[str, ...]) -> list[str]:
    """The keys that are set, and that are in `groups` or nested under one of them."""
    below = tuple(f"{group}." for group in groups)
    return [key for key, value in values.items() if value is not None and (key in groups or key.startswith(below))]


def refuse(values: Mapping[str, Any], groups: tuple[str, ...], where: str, remedy: str = "") -> None:
    """Raise an error if any key in or under `groups` is set."""
    for key in _among(values, groups):
        raise FslError(f"{key}={values[key]} has no effect {where}. Leave it out{remedy}.")


def compose_predict(overrides: Mapping[str, Any], stored: Mapping[str, Any] | None = None) -> PredictConfig:
    """Build the config from the command's `overrides`. `stored` is the config of a checkpoint, if one is used."""
    values = {key: value for key, value in overrides.items() if key not in REDUNDANT or value != REDUNDANT[key]}
    read = {key: value for key, value in values.items() if key != "trainer.accelerator"}
    refuse(read, (*UNUSED, "data.split", *(f"data.{key}" for key in UNREAD_DATA)), "in fsl.predict")
    if (kind := values.get("data")) == "labeller" or not (values.get("labeller") or kind in UNUSED_WITH):
        raise FslError("Say what to label, with data=graph, data=table or data=images, and where, with data.path=.")
    if values.get("labeller"):
        kind = "labeller"
        refuse(values, ("data.path", "method", "checkpoint", *FIT_KEYS), "with labeller=", ", or fit again with data=")
        refuse({"data": values.get("data")}, ("data",), "with labeller=", ", and name what to label with input=")
    refuse(values, UNUSED_WITH[str(kind)], "with labeller=" if kind == "labeller" else f"with data={kind}")
    if not values.get("suggest"):
        refuse(values, ("suggest_count",), "without suggest=")
    if not values.get("audit"):
        refuse(values, ("audit_count",), "without audit=")

    config = _config(str(kind), values, _run(str(kind), values, stored))

    unsorted = config.labels or config.classes or config.suggest  # Photos then need no folders of examples.
    if kind in ("graph", "table") and config.input is not None:
        raise FslError(
            f"input= is for photos, or for labeller=. In a {kind}, the items with an empty label are labelled."
        )
    if config.input is None and (kind == "labeller" or (kind == "images" and not (config.save or unsorted))):
        raise FslError(f"Name the {'photos' if kind == 'images' else 'items'} to label with input=.")
    if kind != "labeller" and config.data.path is None and not (kind == "images" and config.input and unsorted):
        raise FslError(f"data={kind} is your own data. Say where it is, with data.path=.")
    return config


def _run(kind: str, values: dict[str, Any], stored: Mapping[str, Any] | None) -> RunConfig | None:
    """Return the run config for a method other than the default, and remove that method's keys from `values`."""
    # On a table, `backbone` encodes the photo column, and the method only sees the table's vectors.
    shared = ("backbone", "backbone.model") if kind == "table" or stored is None else ()
    method_values = {key: values[key] for key in _among(values, METHOD_KEYS)}
    if values.get("method") == DEFAULT_METHOD or not (stored or values.get("method")):
        others = {key: value for key, value in method_values.items() if key not in ("method", *shared)}
        refuse(
            others | {"checkpoint": values.get("checkpoint")},
            (*METHOD_KEYS, "checkpoint"),
            f"with method={DEFAULT_METHOD}",
            ", or name a method",
        )
        return None
    asked = {"classes": values.get("classes"), "multilabel": values.get("multilabel") or None}
    refuse(asked, ("classes", "multilabel"), "with another method", ", or use the default method")
    if kind == "table" and stored:
        raise FslError("checkpoint= is for graphs and photos, since no run trains on a table. Leave it out.")
    if kind == "graph":  # These methods read a graph as fsl.run does.
        reading = values | {"data.text_encoder": None} if values.get("data.text_encoder") == "words" else values
        refuse(reading, ("data.text_encoder", *TYPED), "with another method", ", or use the default method")
    for key in method_values.keys() - (shared if kind == "table" else ()):
        del values[key]
    method_values = {key: value for key, value in method_values.items() if kind != "table" or key not in shared}
    method_values |= {key: values[key] for key in ("seed", "checkpoint", "data.size") if values.get(key) is not None}
    defaults = {"train": False} if stored else {"backbone": "pretrained"} if kind == "images" else {}
    return compose_run(
        defaults | method_values | {"data": "features" if kind == "table" else kind, "data.path": "."}, stored
    )


def _config(kind: str, values: Mapping[str, Any], run: RunConfig | None) -> PredictConfig:
    groups, tree = Groups(), defaults_of(PredictConfig)
    tree["data"] |= groups.read("data", "images" if kind == "images" else "graph") | {"size": tree["data"]["size"]}
    tree["data"]["name"] = "table" if kind == "labeller" else kind
    assign(tree, {key: value for key, value in values.items() if value is not None and key != "data"}, PredictConfig)
    backbone = tree["backbone"]
    if backbone not in (None, "pretrained") and not {"/", "\\"} & {*backbone}:
        groups.check("backbone", backbone, "backbone")
        raise FslError(
            f"backbone={backbone} needs training. Train it with fsl.run, and name that run with checkpoint=."
        )
    usual = groups.compose("backbone/pretrained")["backbone"]["model"] if kind == "images" else None
    tree["backbone"] = tree["backbone.model"] or (usual if backbone in (None, "pretrained") else backbone)
    return validate(PredictConfig, tree | ({"run": run, "method": run.method.name} if run else {}))


def shown(config: PredictConfig) -> dict[str, Any]:
    """The config as `--cfg` prints it."""
    tree = config.model_dump(mode="json", by_alias=True, exclude={"data": {*UNREAD_DATA[1:], "split"}, "model": True})
    return tree | (config.run.model_dump(mode="json", include={*config.run.parts}) if config.run else {})

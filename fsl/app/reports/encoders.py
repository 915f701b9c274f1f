"""Describe the encoder or backbone of each row of a table, for its notes."""

from collections.abc import Iterator, Mapping, Sequence

from fsl.app.reports.scores import Aggregate
from fsl.app.results import Results


def _pretraining(run: Results) -> str:
    settings, size = run["config"]["pretrain"], run["config"]["data"]["size"]
    sizes = [settings["small_size"]] * bool(settings["small_share"]) + [settings.get("size") or size]
    pixels = " and then ".join(dict.fromkeys(str(min(each, size)) for each in sizes if each))
    return f"pre-trained for {settings['epochs']:g} epoch{'s' * (settings['epochs'] != 1)} at {pixels} pixels"


def _backbone(run: Results) -> str:
    config, backbone = run["config"], run["config"]["backbone"]
    if backbone["name"] == "none":
        return "the saved features"
    name = backbone.get("model") or backbone.get("model_name") or backbone["name"]
    steps = [_pretraining(run)] if "pretrain" in run else []
    if backbone["mode"] == "frozen":
        steps.append("frozen" if steps else "frozen with its initial weights")
    else:
        steps.append(f"trained with the head for {run['steps']:,} steps")
    inputs = "saved features" if config["data"]["format"] == "features" else f"{config['data']['size']}-pixel images"
    return f"{name} on {inputs}, {' and '.join(steps)}"


def _encoder(run: Results) -> str:
    encoder = run["config"].get("encoder")
    return f"encoder={encoder['name']}" if encoder else "the method's own"


def encoder_notes(titles: Mapping[str, str], aggregates: Sequence[Aggregate]) -> Iterator[str]:
    """Yield a note that names the rows' shared encoder and its training, or says how the rows differ in them."""
    runs = [(aggregate.row, aggregate.runs[0]) for aggregate in aggregates if aggregate.runs]
    on_images = any(run["config"].get("backbone") for _, run in runs)
    if not (on_images or any(run["config"].get("encoder") for _, run in runs)):
        return
    rows: dict[str, dict[str, None]] = {}
    for row, run in runs:
        rows.setdefault(_backbone(run) if run["config"].get("backbone") else _encoder(run), {})[titles[row]] = None
    what = "Backbone" if on_images else "Encoder"
    if len(rows) == 1:
        yield f"{what} of every row: {next(iter(rows))}."
    else:
        yield " ".join(f"{what} of {'; '.join(names)}: {text}." for text, names in rows.items())

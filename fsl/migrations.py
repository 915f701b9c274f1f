"""Migrate stored files to the current format, one version at a time.

Checkpoints and run identities are at format 3. Results are at format 1.
"""

import copy
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from fsl.errors import FslError

Plain = dict[str, Any]

FORMAT = 3
DATA = "data (contents and split)"

# Constructor defaults up to format 2. A stored config that omits one of these keys relies on this value.
DEFAULTS_2: dict[str, Plain] = {
    "GMeta": {"inner_lr": 0.01},
    "Maml": {"inner_lr": 0.1},
    "MetaGnn": {"length": None},
    "MetaGps": {"identity_start": False},
    "SmileRelease": {"theta": True, "across_ratio": 1.0},
    "Trpn": {"tied": False, "refinements": 0, "init": "random"},
    "XFnc": {"hidden": 16, "length": None},
}


def check_format(path: object, found: int, newest: int) -> None:
    if found > newest:
        raise FslError(f"{path} has format version {found}, and this fsl reads up to {newest}. Upgrade fsl.")


def class_path(target: str) -> str:
    """Convert the import path of a built-in class to its public name, which stays valid when files move."""
    match = re.fullmatch(r"fsl\.(methods|encoders)\.(?:\w+\.)*(?:Image(?=ProtoNet|NearestMean))?(\w+)", target)
    if match and match[2] == "Classifier":
        return "fsl.methods.heads.classifier.Classifier"
    return f"fsl.{match[1]}.{match[2]}" if match else target


def _old_defaults(target: str) -> Plain:
    return DEFAULTS_2.get(class_path(target).removeprefix("fsl.methods."), {})


def _config_2_to_3(stored: Mapping[str, Any]) -> Plain:
    config = copy.deepcopy(dict(stored))
    config["method"] |= _old_defaults(config["method"]["_target_"]) | config["method"]
    if (config.get("backbone") or {}).get("_target_") == "torch.nn.Identity" and config["data"]["format"] == "features":
        config["backbone"]["_target_"] = "fsl.encoders.Vectors"
    for part in filter(None, (config["method"], config.get("backbone"))):
        part["_target_"] = class_path(part["_target_"])
    return config


def _identity_2_to_3(stored: Mapping[str, Any]) -> Plain:
    identity = {key: value for key, value in stored.items() if key != "the pool's class ids" and value != {}}
    if identity.get("data.format") == "features":
        identity["backbone._target_"] = "fsl.encoders.Vectors"
    for key, value in _old_defaults(identity.get("method._target_", "")).items():
        identity.setdefault(f"method.{key}", value)
    for section in ("method", "backbone"):
        if target := identity.pop(f"{section}._target_", None):
            identity[f"{section}'s class"] = class_path(target).rpartition(".")[2]
    return identity


def identity(stored: Mapping[str, Any], version: int) -> Plain:
    """Migrate a run's identity. Format 1 needs no step of its own, because format 2 only added keys: the hashes of a
    user's code and weights, and the versions of built-in methods.
    """
    return dict(stored) if version == FORMAT else _identity_2_to_3(stored)


def _checkpoint_1_to_2(checkpoint: Plain) -> Plain:
    record = checkpoint["fsl"]
    if not (old := record.get("progress")):
        return checkpoint
    if "loops" in checkpoint:
        loop = checkpoint["loops"]["fit_loop"]
        loop["state_dict"]["combined_loader"] = [{"step": old["steps"]}]
        for counter in ("total", "current"):  # Format 1 saved before the step was counted as complete.
            counts = loop["epoch_loop.batch_progress"][counter]
            counts["completed"] = counts["processed"]
    progress = {key: old[key] for key in ("seconds", "history", "checks_since_best")}
    progress["best_accuracy"] = old["best_scores"].get("accuracy", -1.0)
    if old["best_scores"]:  # Format 1 kept the best weights here, and its best.ckpt could lag behind.
        progress["best"] = {"step": old["best_step"], "weights": old["best_weights"], "val": record["val"]}
    val = old["best_scores"] if old["best_scores"] and old["best_step"] == old["steps"] else {}
    return checkpoint | {"fsl": record | {"val": val, "progress": progress}}


def _seen_2_to_3(checkpoint: Plain) -> list[Plain]:
    record, config = checkpoint["fsl"], checkpoint["fsl"]["config"]
    pretrained = config.get("backbone") and config["backbone"]["mode"] != "end_to_end" and config["pretrain"]["epochs"]
    if not (checkpoint["global_step"] or record.get("fitted") or pretrained):
        return []
    origin = {key: config["data"].get(key) for key in ("name", "format", "folder", "path")}
    if "seen" in record:
        return [record["seen"] | {"origin": origin}]
    # Format 1 did not list the classes. Store how the split was drawn, to draw it again when the data is loaded.
    draw = {"data": config["data"], "seed": config["seed"], "way": config["task"]["way"]}
    draw |= {"classes": record["shape"]["classes"], "sha256": record.get("identity", {}).get(DATA)}
    return [{"origin": origin, "draw": draw}]


def _checkpoint_2_to_3(checkpoint: Plain) -> Plain:
    record = {key: value for key, value in checkpoint["fsl"].items() if key != "fitted"}
    record["config"] = config = _config_2_to_3(record["config"])
    arguments = {key: value for key, value in config["method"].items() if key not in ("name", "_target_")}
    if (backbone := config.get("backbone")) and backbone["mode"] == "frozen":
        views = {"mirror": False, "sizes": []} | backbone
        arguments |= {f"encoder.{key}": views[key] for key in ("normalise", "mirror", "sizes")}
    record["method"] = {"class": config["method"]["_target_"].rpartition(".")[2], "arguments": arguments}
    record["identity"], record["seen"] = _identity_2_to_3(record.get("identity", {})), _seen_2_to_3(checkpoint)
    return checkpoint | {"fsl": record}


STEPS: dict[int, Callable[[Plain], Plain]] = {1: _checkpoint_1_to_2, 2: _checkpoint_2_to_3}


def checkpoint(stored: Plain, path: Path | str = "The checkpoint") -> Plain:
    """Migrate a checkpoint. Its weights are renamed later, when they are loaded: see `rename_weights`."""
    check_format(path, version := stored["fsl"]["format"], FORMAT)
    for step in range(version, FORMAT):
        stored = STEPS[step](stored)
    return stored | {"fsl": stored["fsl"] | {"format": FORMAT}}


def rename_weights(weights: Plain, prefix: str, layers: Collection[str]) -> None:
    """Rename, in place, the encoder weights that some methods stored under other names up to format 2.

    `layers` are the layer names of the method that loads the weights. They decide what to rename, because a bare
    `state_dict` or a plain Trainer's checkpoint of that age has no format number.
    """
    for old in {"sgc", "linear"}.difference(layers) if "encoder" in layers else ():
        for name in ("weight", "bias"):
            if f"{prefix}{old}.{name}" in weights:
                weights[f"{prefix}encoder.{name}"] = weights.pop(f"{prefix}{old}.{name}")

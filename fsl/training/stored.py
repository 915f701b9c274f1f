"""Record a method's settings in its checkpoint, so that its weights are never evaluated under different ones."""

import pickle
import zipfile
from collections.abc import Mapping
from typing import Any

import torch

from fsl import migrations
from fsl.arguments import arguments_of
from fsl.data.catalogue import load_source, stored_source
from fsl.data.graphs.graph import Graph
from fsl.errors import FslError, reading
from fsl.methods.base import Method
from fsl.methods.build import restore_method

# Encoder arguments that need no check: they affect only training, or the weights' shapes already fix them.
UNCHECKED = ("dropout", "dim", "size")


def read(path: Any) -> dict[str, Any]:
    """Load a checkpoint, without running any code in it, and migrate it to the current format."""
    with reading(path, "a checkpoint"):
        with zipfile.ZipFile(path) as archive:  # torch.load does not look at the checksums.
            if damaged := archive.testzip():
                raise ValueError(f"{damaged} fails its checksum")
        if hasattr(path, "seek"):
            path.seek(0)
        try:
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError:
            raise FslError(f"{path} is refused: it holds more than tensors and plain data.") from None
        if not isinstance(checkpoint, dict):
            return {}
        return migrations.checkpoint(checkpoint, path) if "fsl" in checkpoint else checkpoint


def record_of(method: Method) -> dict[str, Any]:
    """Return a checkpoint's "fsl" entry for this method. The commands add their config to it."""
    arguments = {key: value for key, value in arguments_of(method).items() if key not in method.training_settings}
    for name, layer in list(method.named_modules())[1:]:
        arguments |= {f"{name}.{key}": value for key, value in arguments_of(layer).items() if key not in UNCHECKED}
    described = {"class": type(method).__name__, "arguments": arguments}
    return {"format": migrations.FORMAT, "method": described, "seen": list(method.seen_classes)}


def check_fit(record: Mapping[str, Any], method: Method) -> None:
    """Raise FslError if `method` has another class or other settings than the checkpoint's, and so would predict
    differently.
    """
    stored, name = record["method"], type(method).__name__
    if stored["class"] not in (base.__name__ for base in type(method).__mro__):
        raise FslError(
            f"The checkpoint holds a {stored['class']}, and this method is a {name}. Pass one of that class."
        )
    ours = record_of(method)["method"]["arguments"]
    if differing := [key for key, value in ours.items() if stored["arguments"].get(key, value) != value]:
        key = differing[0]
        raise FslError(
            f"The checkpoint has {key}={stored['arguments'][key]}, and this {name} has {key}={ours[key]}. "
            "Build it with the checkpoint's value."
        )


def rebuilt(checkpoint: Mapping[str, Any], graph: Graph | None) -> Method:
    """Rebuild the method in a command's checkpoint, with its weights. If `graph` is None, load the run's own graph."""
    record = checkpoint["fsl"]
    config = record["config"]
    if graph is None and config["data"]["kind"] == "graph":
        graph = load_source(stored_source(config["data"]), config["svd_width"]).inputs
    weights = {name.removeprefix("method."): tensor for name, tensor in checkpoint["state_dict"].items()}
    method = restore_method(config, record["shape"], weights, graph)
    method.seen_classes = list(record["seen"])
    return method

"""From a config to a method."""

import inspect
from typing import Any, TypedDict

import torch
from hydra.utils import get_class
from pydantic import ConfigDict, TypeAdapter, ValidationError
from torch import nn

from fsl.data.module import EpisodeDataModule
from fsl.encoders.image import FrozenEncoder, ImageEncoder
from fsl.episodes.seeds import seed_torch
from fsl.errors import FslError, first_line
from fsl.methods.base import Method
from fsl.settings.schema import Component, RunConfig, invalid


class Shape(TypedDict):
    """What a method's weights were sized for. A checkpoint keeps it."""

    way: int
    queries: int
    classes: int
    features: int  # a node's or a saved vector's width; 3 for images


def shape_of(data: EpisodeDataModule) -> Shape:
    sampler, inputs = data.sampler("train"), data.source.inputs
    width = inputs.features.shape[1] if data.config.data.kind == "graph" else inputs.shape[-1]
    return Shape(
        way=sampler.way, queries=sampler.way * sampler.query, classes=len(sampler.members), features=width
    )


def build_method(config: RunConfig, shape: Shape, inputs: Any) -> Method:
    """A fresh method, whose weights depend on the seed alone. `inputs` is the graph, for a graph method."""
    seed_torch(torch.device("cpu"), config.seed, "weights")
    offered: dict[str, Any] = {**shape}
    if config.backbone is None:
        offered["graph"] = inputs
    else:
        backbone = _instantiate("backbone", config.backbone, {"size": config.data.size})
        dim = getattr(backbone, "dim", shape["features"])
        frozen = config.backbone.mode == "frozen"
        offered["encoder"] = (
            FrozenEncoder(backbone, dim, config.backbone.normalise) if frozen else ImageEncoder(backbone, dim)
        )
    method = _instantiate("method", config.method, offered)
    if not isinstance(method, Method):
        raise FslError(f"method._target_={config.method.target} must be a subclass of fsl.api.Method.")
    method.check(config.task)
    return method


def _instantiate(section: str, component: Component, offered: dict[str, Any]) -> nn.Module:
    """Call the class with its settings, checked against its annotations, and whichever of `offered` it names."""
    try:
        cls = get_class(component.target)
    except (ImportError, ValueError) as error:
        raise FslError(
            f"Cannot import {section}._target_={component.target}: {first_line(error)}."
        ) from error
    parameters = inspect.signature(cls, eval_str=True).parameters
    arguments = component.arguments
    for name, value in arguments.items():
        if name not in parameters:
            raise FslError(f"{cls.__name__} takes no {section}.{name}. Remove it from the YAML.")
        if parameters[name].annotation is not inspect.Parameter.empty:
            try:
                adapter: TypeAdapter = TypeAdapter(
                    parameters[name].annotation, config=ConfigDict(allow_inf_nan=False)
                )
                arguments[name] = adapter.validate_python(value)
            except ValidationError as error:
                raise invalid(error, section, name) from None
    return cls(**{name: value for name, value in offered.items() if name in parameters} | arguments)

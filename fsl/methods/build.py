"""Build a method from a config of plain data. The commands and the loading of checkpoints both use this."""

import inspect
import json
from collections.abc import Mapping
from typing import Any, TypedDict

import torch
from torch import nn

from fsl import named
from fsl.arguments import validated
from fsl.data.graphs.graph import Graph
from fsl.encoders.base import Encoder, output_width
from fsl.encoders.image import FrozenEncoder, ImageEncoder
from fsl.encoders.pyg import GraphEncoder
from fsl.encoders.vectors import Vectors
from fsl.episodes.batches import CPU
from fsl.episodes.seeds import seed_torch
from fsl.errors import FslError, first_line
from fsl.methods.base import Method

Settings = Mapping[str, Any]
OWN_KEYS = {"backbone": ("mode", "normalise", "mirror", "sizes", "trained")}  # not passed to the class


class Shape(TypedDict):
    """The sizes that a method's weights were built for."""

    way: int
    queries: int
    classes: int
    features: int  # the width of a node's features or a saved vector, or 3 for images


def _call(section: str, settings: Settings, offered: Settings, base: type[nn.Module] = nn.Module) -> Any:
    """Call the section's `_target_` with its validated settings, and with the values in `offered` that it accepts."""
    target, ours = settings["_target_"], ("name", "_target_", *OWN_KEYS.get(section, ()))
    factory, arguments = named.find(section, target), {k: v for k, v in settings.items() if k not in ours}
    if not issubclass(factory, base) if inspect.isclass(factory) else base is Method:
        raise FslError(f"{section}._target_={target} must be a subclass of {base.__name__}.")
    parameters, chain = named.parameters(factory), named.constructors(factory)
    for name in arguments.keys() - parameters.keys() if not (chain and named.takes_any_keyword(chain[-1])) else ():
        raise FslError(f"{factory.__name__} takes no {section}.{name}. Leave it out.")
    # Do not validate another library's arguments. Its annotations may be narrower than what it really accepts.
    for function in chain if section == "method" or named.is_ours(target) else ():
        takes = inspect.signature(function).parameters
        own = {name: value for name, value in arguments.items() if name in takes and parameters[name] == takes[name]}
        arguments |= validated(function, own, section)
    arguments = {name: value for name, value in offered.items() if name in parameters} | arguments
    for name in (name for name, each in parameters.items() if each.default is each.empty and name not in arguments):
        if len(chain) == 1 or name in inspect.signature(chain[0]).parameters:
            advice = "It needs a graph, and cannot run on other data." if name == "graph" else "Give it a value."
            raise FslError(f"{section}.{name} is not set, which {factory.__name__} needs. {advice}")
    try:
        module = factory(**arguments)
    except Exception as error:
        if section == "method" or isinstance(error, FslError):
            raise
        raise FslError(f"Cannot build {section}={target} ({first_line(error)}). Check its {section}.* keys.") from error
    if not isinstance(module, nn.Module):
        raise FslError(f"{section}={target} gives a {type(module).__name__}. It must give an nn.Module.")
    return module


def build_backbone(config: Settings, features: int) -> nn.Module:
    """Build the config's backbone. `features` is the width of the input, if the data is saved features."""
    on_features = config["data"]["format"] == "features"
    offered = {"features": features} if on_features else {"size": config["data"]["size"]}
    offered |= {"dim": features} if config["backbone"]["_target_"] == "fsl.encoders.Vectors" else {}
    return _call("backbone", config["backbone"], offered)


def has_trained_weights(config: Settings, features: int) -> bool:
    """Return `backbone.trained`, or else whether a user's backbone has the same first layer under two seeds."""
    if (said := config["backbone"].get("trained")) is not None or named.is_ours(config["backbone"]["_target_"]):
        return bool(said)
    layers = []
    for seed in range(2):
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            weights = build_backbone(config, features).parameters()
            layers.append(next((w for w in weights if nn.parameter.is_lazy(w) or w.ndim > 1), torch.empty(0)))
    return not nn.parameter.is_lazy(layers[0]) and torch.equal(*layers)


def _width(module: nn.Module, sample: torch.Tensor, advice: str) -> int:
    try:
        with torch.random.fork_rng(devices=[]):
            return output_width(module, sample)
    except (RuntimeError, AssertionError, TypeError, ValueError) as error:
        raise FslError(f"{type(module).__name__} fails on {advice} ({first_line(error)}). Check its keys.") from error


def backbone_encoder(config: Settings, features: int) -> ImageEncoder:
    settings, backbone, size = config["backbone"], build_backbone(config, features), config["data"]["size"]
    if named.is_ours(settings["_target_"]):
        dim = None
    elif config["data"]["format"] == "features":
        dim = _width(backbone, torch.zeros(2, features), f"vectors that are {features} wide")
    else:
        dim = _width(backbone, torch.zeros(2, 3, size, size), f"images of data.size={size}")
    if settings["mode"] == "frozen":
        return FrozenEncoder(
            backbone, dim, settings["normalise"], settings.get("mirror", False), settings.get("sizes", ())
        )
    return ImageEncoder(backbone, dim)


def graph_encoder(settings: Settings, graph: Graph) -> Encoder:
    """Build a graph encoder. One with a `graph` argument takes node ids, and any other takes `(x, edge_index)`."""
    width = graph.features.shape[1]
    module = _call("encoder", settings, {"graph": graph, "features": width, "in_channels": width})
    if isinstance(module, Encoder):
        return module
    if "graph" in named.parameters(named.find("encoder", settings["_target_"])):
        return ImageEncoder(module, _width(module, torch.arange(2), "node ids"))
    return GraphEncoder(module, graph)


def has_own_weights(cls: type, arguments: Settings) -> bool:
    """Whether a head has trainable weights, apart from its encoder's."""
    offered = {"encoder": Vectors(8), "way": 5, "queries": 5, "classes": 5, "features": 8, "lr": 1e-3}
    try:
        with torch.random.fork_rng(devices=[]):
            return cls(**{key: offered[key] for key in named.parameters(cls).keys() & offered}, **arguments).trains
    except Exception:  # The real build will report the error.
        return True


def _parts(config: Settings, cls: type[Method], shape: Shape, graph: Graph | None) -> dict[str, Any]:
    """Return the graph and the encoder to pass to the method's constructor."""
    takes, name = named.parameters(cls), config["method"]["name"]
    if graph is None:
        return {"encoder": backbone_encoder(config, shape["features"])}
    if not graph.features.shape[1] and cls.needs_features:
        raise FslError(f"The graph has no features, which {name} needs. Add some, or use method=diffusion.")
    if not (settings := config.get("encoder")):
        return {"graph": graph} if "graph" in takes else {"encoder": cls.usual_encoder(graph)}
    if "encoder" not in takes:
        raise FslError(
            f"method={name} has an encoder of its own, and takes no encoder={settings['name']}. Leave it out."
        )
    return {"graph": graph, "encoder": graph_encoder(settings, graph)}


def build_method(config: Settings, shape: Shape, graph: Graph | None = None) -> Method:
    """Build an untrained method from a run's config. Its weights depend only on the seed."""
    seed_torch(CPU, config["seed"], "weights")
    cls = named.find("method", config["method"]["_target_"])
    if not (inspect.isclass(cls) and issubclass(cls, Method)):
        raise FslError(f"method._target_={config['method']['_target_']} must be a subclass of Method.")
    parts = _parts(config, cls, shape, graph)
    method = _call("method", config["method"], {**shape, "lr": config["optimizer"]["lr"], **parts}, Method)
    given = parts.get("encoder")
    if given is not None and not given.frozen and isinstance(getattr(method, "encoder", None), FrozenEncoder):
        if graph is None:
            raise FslError("This method does not train, so it needs a pre-trained backbone. Set backbone.mode=frozen.")
        if named.is_ours((config.get("encoder") or {"_target_": ""})["_target_"]):
            raise FslError(
                f"{config['method']['name']} does not train, so encoder={config['encoder']['name']} would keep its "
                "random weights. Use encoder=propagated or encoder=diffused."
            )
    return method


def _may_be_called(target: str, factory: Any) -> bool:
    if inspect.isclass(factory):
        return True  # `_call` accepts only subclasses of nn.Module.
    returns = getattr(factory, "__annotations__", {}).get("return")
    makes_module = returns in ("nn.Module", "torch.nn.Module") or (
        inspect.isclass(returns) and issubclass(returns, nn.Module)
    )
    listed = (target.startswith("timm.") and target.endswith(".create_model")) or (
        makes_module and not target.startswith(("torch.", "timm."))
    )
    return listed or named.was_used(target)


def restore_method(config: Settings, shape: Shape, weights: Settings, graph: Graph | None = None) -> Method:
    """Rebuild a checkpoint's method. The file could name any function, so only known module factories are called."""
    for section in (name for name in ("backbone", "encoder") if config.get(name)):
        target = config[section]["_target_"]
        if not _may_be_called(target, named.find(section, target)):
            raise FslError(
                f"The checkpoint would call {target}, which is not known to make a module. If it is yours, annotate it "
                f"with `-> nn.Module`, or name it again in a command, as {section}={target}."
            )
        if "://" in json.dumps(config[section]):
            raise FslError(f"The checkpoint's {section} names an address to download from, and so is refused.")
    method = build_method(config, shape, graph)
    try:
        method.load_state_dict(weights)
    except RuntimeError as error:
        raise FslError(
            "The checkpoint's weights do not fit these method.*, encoder.* or backbone.* settings."
        ) from error
    return method

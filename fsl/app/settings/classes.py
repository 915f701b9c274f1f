"""Build configs for a user's classes and functions, which have no YAML file."""

import inspect
import re
from typing import Any

from omegaconf import OmegaConf

from fsl import named
from fsl.app.settings.groups import KINDS, Groups, add_option
from fsl.errors import FslError
from fsl.files import shipped

# Arguments that the run supplies to any constructor that accepts them. They do not become keys.
SUPPLIED = {
    "method": ("graph", "encoder", "way", "queries", "classes", "features", "lr"),
    "backbone": ("size", "features", "name", "mode", "normalise", "mirror", "sizes", "trained"),
    "encoder": ("graph", "features", "in_channels", "name"),
}
STEPS = 400  # the default number of steps for a class that inherits no recipe


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def _defaults(section: str, factory: Any, types: tuple[type, ...]) -> dict[str, Any]:
    return {
        key: list(value) if isinstance(value, tuple) else value
        for key, parameter in named.parameters(factory).items()
        if key not in SUPPLIED[section] and type(value := parameter.default) in types
    }


def own_part(section: str, target: str) -> dict[str, Any]:
    """Return the settings of a backbone or graph encoder that is named by its import path."""
    factory = named.find(section, target)
    defaults = _defaults(section, factory, (bool, int, float, str))
    return {"name": re.sub(r"\W", "", _snake(target.rpartition(".")[2])), "_target_": target, **defaults}


def method_name(name: Any, config_dir: str | None) -> Any:
    """Turn an import path, such as my_methods.Cosine, into an option of `method=`. Other names are returned as is."""
    if "." not in str(name) or any(name in Groups(config_dir).options(f"method/{kind}") for kind in KINDS):
        return name
    return method_option(named.find("method", str(name)), config_dir)


def _recipe(kind: str, name: str) -> dict[str, Any]:
    """Load a built-in method's YAML, merged over the YAMLs of the methods that it extends."""
    own = OmegaConf.load(shipped("configs") / "method" / kind / f"{name}.yaml")
    tree: Any = OmegaConf.to_container(own)
    parents = [each for each in tree.get("defaults", []) if str(each).startswith("/method/")]
    if not parents:
        return tree
    del tree["defaults"]
    parent = _recipe(kind, parents[0].removesuffix("@_global_").rpartition("/")[2])
    return OmegaConf.to_container(OmegaConf.merge(parent, tree))  # type: ignore[return-value]


def _nearest_of_ours(cls: type, kind: str) -> tuple[type, str] | None:
    """Return the nearest base class that is a built-in method for this kind of data, and that method's name."""
    for base in (base for base in cls.__mro__ if base.__module__.startswith("fsl.methods.")):
        if (shipped("configs") / "method" / kind / f"{(name := base.__module__.rpartition('.')[2])}.yaml").exists():
            return base, name
    return None


def _option(cls: type, name: str, kind: str, is_head: bool) -> dict[str, Any]:
    """Build a class's config. A subclass of a built-in method inherits its recipe, and the keys that it accepts."""
    from fsl.methods.build import has_own_weights

    defaults = _defaults("method", cls, (bool, int, float, str, tuple, list, type(None)))
    about: dict[str, Any] = {"title": cls.__name__, "preset": True}
    if nearest := _nearest_of_ours(cls, kind):
        config, inherited = _recipe(kind, nearest[1]), named.parameters(nearest[0])
        # The class's own defaults override the recipe's. An inherited argument that the recipe omits has no effect on
        # this kind of data, so it does not become a key.
        same = {key for key, each in named.parameters(cls).items() if key in inherited and inherited[key] == each}
        defaults = {key: value for key, value in defaults.items() if key in config["method"] or key not in same}
        if quick := config.get("quick", {}).pop("method", None):
            config["quick"] |= (
                {"method": {key: value for key, value in quick.items() if key in same}} if same & {*quick} else {}
            )
        about["usual_data"] = config["about"].get("usual_data")
    else:
        config = {
            "trainer": {"max_steps": STEPS},
            **({"defaults": [{"/backbone": "conv4"}]} if kind == "image" else {}),
        }
        about |= {"usual_data": "image", "has_weights": has_own_weights(cls, defaults)} if is_head else {}
    config |= {"defaults": [*config["defaults"], "_self_"]} if "defaults" in config else {}
    return config | {"about": about, "method": {"name": name, "_target_": named.path_of(cls), **defaults}}


def method_option(cls: Any, config_dir: str | None = None) -> str:
    """Return the name that selects `cls` in `method=`. A user's class is registered, with its arguments as keys."""
    from fsl.methods.base import Method

    if not (inspect.isclass(cls) and issubclass(cls, Method)):
        raise FslError(f"method={getattr(cls, '__name__', cls)} must be a subclass of Method.")
    for kind in KINDS:
        if (nearest := _nearest_of_ours(cls, kind)) and nearest[0] is cls:
            return nearest[1]
    name, takes = _snake(cls.__name__), named.parameters(cls)
    if any((root / "method" / kind / f"{name}.yaml").exists() for root in Groups(config_dir).roots for kind in KINDS):
        name += "_own"
    is_head = "encoder" in takes and ("graph" not in takes or takes["graph"].default is None)
    for kind in KINDS if is_head else ["graph"]:
        add_option(f"method/{kind}", name, _option(cls, name, kind, is_head))
    return name

"""Convert Python objects into settings. Data sets are written to the cache, so that other processes can read them."""

import inspect
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from fsl import named
from fsl.app.settings.classes import method_option
from fsl.app.settings.groups import Groups, add_option
from fsl.app.settings.keys import flatten
from fsl.app.settings.overrides import parse
from fsl.data.graphs.module import single_graph
from fsl.data.graphs.own import store_pyg
from fsl.data.images.torchvision_sets import class_names, store_torchvision
from fsl.data.splits import named_split
from fsl.errors import FslError
from fsl.files import cache_dir, digest, locked, write_text
from fsl.methods.base import Method


def _is_data_set(value: Any) -> bool:
    return not isinstance(value, str | Mapping | None) or hasattr(value, "edge_index")


def _stored(key: str, dataset: Any, use_mask: bool) -> dict[str, Any]:
    if (graph := single_graph(dataset)) is not None:
        return {key: "graph", f"{key}.path": store_pyg(graph, use_mask=use_mask)}
    return {key: "images", f"{key}.path": store_torchvision(dataset)}


def _split_file(split: Mapping[str, Any], dataset: Any) -> PurePath:
    names = named_split(split, class_names(dataset) if single_graph(dataset) is None else ())
    path = cache_dir() / "splits" / f"{digest(names)[:32]}.json"
    with locked(path.parent, wait=True):
        write_text(path, json.dumps(names))
    return path


def _method_name(method: Any, config_dir: str | None) -> Any:
    if isinstance(method, Method):
        raise FslError(
            f"method takes the class {type(method).__name__}, not an instance. Set its arguments as method.*."
        )
    return method_option(method, config_dir) if isinstance(method, type) else method


def _part_name(section: str, part: Any) -> Any:
    if isinstance(part, str | Mapping | PurePath | None):
        return part
    if not (inspect.isclass(part) or inspect.isfunction(part)):
        raise FslError(
            f"{section} takes a class or a function, not a {type(part).__name__}. Set its arguments as {section}.*."
        )
    return named.path_of(part)


def _data_option(dataset: Any, number: int, config_dir: str | None) -> Any:
    """Register a data set for a table, and return its name. That is its `name` attribute, unless the name is taken."""
    if not _is_data_set(dataset):
        return dataset
    groups, stored = Groups(config_dir), _stored("data", dataset, use_mask=False)
    name = re.sub(r"\W", "_", str(getattr(dataset, "name", "")))
    if not name or any((root / "data" / f"{name}.yaml").exists() for root in groups.roots):
        name = f"{name or stored['data']}_{number}"
    add_option(
        "data", name, {"data": groups.read("data", stored["data"]) | {"name": name, "path": str(stored["data.path"])}}
    )
    return name


def as_overrides(words: Sequence[str], settings: Mapping[str, Any], *, use_mask: bool = False) -> dict[str, Any]:
    """Return the settings by dotted key. With `use_mask`, a PyG graph's `train_mask` says which labels are known."""
    values = dict(settings)
    if "datasets" in values and not isinstance(values["datasets"], list | tuple) and _is_data_set(values["datasets"]):
        values["data"] = values.pop("datasets")
    if (split := values.pop("split", None)) is not None:
        values["data.split"] = _split_file(split, values.get("data")) if isinstance(split, Mapping) else split
    for key in ("data", "test_data"):
        if _is_data_set(values.get(key)):
            values |= _stored(key, values[key], use_mask)
    folder = values.get("config_dir") or parse(words).get("config_dir")
    if isinstance(sets := values.get("datasets"), list | tuple):
        values["datasets"] = [_data_option(each, number, folder) for number, each in enumerate(sets, start=1)]
        if len(set(values["datasets"])) < len(sets) and any(map(_is_data_set, sets)):
            raise FslError("Two of the data sets have the same name. Rename one.")
    values |= {section: _part_name(section, values[section]) for section in values.keys() & {"backbone", "encoder"}}
    for key in values.keys() & {"method", "methods", "add"}:
        given = values[key]
        several = isinstance(given, list | tuple)
        values[key] = [_method_name(each, folder) for each in given] if several else _method_name(given, folder)
    return parse(words) | {key: str(value) if isinstance(value, PurePath) else value for key, value in flatten(values)}

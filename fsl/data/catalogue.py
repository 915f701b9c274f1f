"""Load a data set by its name."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from fsl.data.dataset import Dataset
from fsl.data.download import our_download
from fsl.data.features.read import load_features
from fsl.data.graphs.load import load_graph
from fsl.data.images.load import load_images
from fsl.data.source import Source, find_source
from fsl.data.splits import default_split
from fsl.errors import FslError
from fsl.files import shipped


def load(name: str, path: str | PathLike[str] | None = None, **options: Any) -> Dataset:
    """Load a data set for a data module, downloading it if necessary.

    Args:
        name: any name that `data=` accepts. For your own files, use "graph", "images" or "features".
        path: where the files are. By default it is the data set's folder in `FSL_DATA_DIR`.
        options: the other `data.*` keys, such as `size` for images. A graph also accepts `svd_width`.
    """
    width = options.pop("svd_width", None)
    source = find_source(name, **options | ({} if path is None else {"path": fspath(path)}))
    if name == "features" and path is None:
        raise FslError("'features' is your own data. Say where it is, with path=.")
    foreign = {"size", "rotations"} & options.keys() if source.kind == "graph" else {"svd_width"} if width else set()
    if foreign:
        raise FslError(f"{min(foreign)} does not apply to {source.kind} data. Leave it out.")
    return load_source(source, width)


def load_source(source: Source, svd_width: int | None = None) -> Dataset:
    """Load a data set. If its files do not define a split, it gets the standard one from configs/splits, if any."""
    if source.kind not in ("graph", "image"):
        raise FslError(f"'{source.name}' cannot be split into episodes. It is for the labellers.")
    dataset: Dataset
    if source.format == "features":
        dataset = load_features(source)
    else:
        dataset = load_graph(source, svd_width) if source.kind == "graph" else load_images(source)
    listed = (shipped("configs") / "splits" / f"{source.name}.json").is_file()
    split = dataset.split or (default_split(source.name) if listed else {})
    origin = source.model_dump(include={"name", "format", "folder"})
    origin["path"] = source.path and str(Path(source.path).resolve())
    return replace(dataset, name=source.name, split=split, origin=origin)


def stored_source(stored: Mapping[str, Any]) -> Source:
    """Rebuild the `Source` stored in a checkpoint, with download addresses from fsl's own configs."""
    fields = {key: value for key, value in stored.items() if key != "split"}
    return Source.model_validate(fields | our_download(stored["name"]))

"""Read the user's items. Tables, graphs and photos each have their own files, ids and labeller."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from fsl.app.settings.predict import COLUMN_TYPES, PredictConfig, refuse
from fsl.console import say
from fsl.data.answers import fingerprints
from fsl.data.answers.index import ItemIndex
from fsl.data.answers.labels_file import read_labels, read_rejections
from fsl.data.classes import read_classes
from fsl.data.graphs.load import load_graph
from fsl.data.graphs.own import directed_edges, graph_files
from fsl.data.images.layouts import image_files, own_photos, visible_files
from fsl.data.source import Columns
from fsl.data.tables import ItemTable, read_edges, read_items
from fsl.errors import FslError
from fsl.labelling.base import Labeller
from fsl.labelling.graph_views import adjacency_of, directed_adjacency
from fsl.labelling.image import ImageLabeller
from fsl.labelling.table import TableLabeller


class Items:
    """The user's items, read but not embedded."""

    ids: list[str]
    given: list[str | None]  # the labels in the data itself
    photos: Sequence[Path] = ()
    table: Any = None  # a DataFrame, or a matrix
    columns: Sequence[str] = ()  # the fields that `describe` can return

    def __init__(self, config: PredictConfig) -> None:
        self.config = config

    @staticmethod
    def files(config: PredictConfig) -> Iterator[Path]:
        """List the files that would be read, without reading them."""
        raise NotImplementedError

    def labeller(self) -> Labeller:
        """Return a labeller that is prepared on the items, but has no labels yet."""
        raise NotImplementedError

    def describe(self, item: int) -> dict[str, Any]:
        raise NotImplementedError

    @cached_property
    def index(self) -> ItemIndex:
        """The items' fingerprints, which match each stored label to its item."""
        raise NotImplementedError

    @cached_property
    def classes(self) -> list[str] | dict[str, str] | None:
        """The classes that the user named with `classes=`."""
        return None if self.config.classes is None else read_classes(self.config.classes, self.config.data.encoding)

    @property
    def known(self) -> set[str]:
        """The known class names, against which the spelling in a labels file is checked."""
        return {*filter(None, self.given), *(self.classes or ())}

    def _read(self, path: Path, classes: Sequence[str] = ()) -> ItemTable:
        config = self.config
        needed = not (config.labeller or config.labels or config.classes or config.suggest)
        classes = [*classes, *(self.classes or ())]
        return read_items(path, config.data, need_labels=needed, classes=classes, multilabel=config.multilabel)

    def corrections(self) -> dict[str, str | None]:
        """The labels in the `labels` file, by id. None removes a label that the data gives."""
        if self.config.labels is None:
            return {}
        labels = read_labels(
            Path(self.config.labels), self.index, self.config.data, self.known, multilabel=self.config.multilabel
        )
        return {self.ids[item]: label for item, label in labels.items()}

    def rejections(self) -> dict[str, set[str]]:
        """The classes that the user ruled out for each id while reviewing with the `labels` file."""
        rejected = read_rejections(Path(self.config.labels), self.index) if self.config.labels else {}
        return {self.ids[item]: names for item, names in rejected.items()}

    def _settings(self) -> dict[str, Any]:
        config = self.config
        keys = {"classes": self.classes, "multilabel": bool(config.multilabel)}
        return keys | {"reject": config.reject or 0.0, "seed": config.seed, "device": device_of(config)}


def device_of(config: PredictConfig) -> str:
    return "cuda" if config.accelerator == "gpu" else config.accelerator


class Rows(Items):
    edges: sp.csr_array | None = None
    _file: ItemTable

    def __init__(self, config: PredictConfig, classes: Sequence[str] = ()) -> None:
        """`classes` are the classes of a saved labeller, if one is used."""
        super().__init__(config)
        (path,) = self.files(config)
        items = self._read(path, classes)
        self.ids, self.given, self.table = items.frame.index.tolist(), items.labels, items.frame
        self._file, self.columns = items, items.frame.columns.tolist()

    @cached_property
    def index(self) -> ItemIndex:
        file = self._file
        return ItemIndex.of_rows(file.cells.loc[self.ids], self.columns, file.path.parent, own_ids=not file.numbered)

    @staticmethod
    def files(config: PredictConfig) -> Iterator[Path]:
        key, path = ("input", Path(config.input)) if config.input else ("data.path", Path(str(config.data.path)))
        if not path.is_file():
            fault = "is a folder" if path.is_dir() else "does not exist"
            raise FslError(f"{key}={path} {fault}. Name a table: a CSV, workbook or Parquet file.")
        yield path

    def labeller(self) -> TableLabeller:
        data, backbone = self.config.data, self.config.backbone
        keys = (data.columns or Columns()).model_dump(include={"text", *COLUMN_TYPES}) | self._settings()
        if backbone:
            keys["backbone"] = backbone
        labeller = TableLabeller(data.text_encoder or "auto", **keys)
        kinds = labeller.prepare(self.table, self.edges).columns_.values()
        if data.text_encoder != "words" and "text" not in kinds:
            remedy = ", or name one with data.columns.text="
            refuse({"data.text_encoder": data.text_encoder}, ("data",), "without a text", remedy)
        if "photo" not in kinds:
            refuse(
                {"backbone": backbone},
                ("backbone",),
                "without photos",
                ", or name their column with data.columns.photo=",
            )
        return labeller

    def describe(self, item: int) -> dict[str, Any]:
        if not isinstance(self.table, pd.DataFrame):
            return {"cells": {}}
        cells = self.table.iloc[item].dropna().items()
        return {"cells": {name: f"{cell:.15g}" if isinstance(cell, float) else str(cell) for name, cell in cells}}


class Nodes(Rows):
    edges: sp.csr_array

    def __init__(self, config: PredictConfig) -> None:
        self.config, data = config, config.data
        files = graph_files(Path(str(data.path)))
        if "nodes.csv" in files:
            nodes = self._read(files["nodes.csv"])
            ids = nodes.frame.index.tolist()
            order = sorted(range(len(ids)), key=lambda i: (len(ids[i]), ids[i]))  # natural order: 2 before 10
            self.table, self.given = nodes.frame.iloc[order], [nodes.labels[i] for i in order]
            self.ids, self._file, self.columns = self.table.index.tolist(), nodes, self.table.columns.tolist()
            self.edges = directed_adjacency(read_edges(files["edges.csv"], data, nodes), self.table.index)
            return
        changed = {
            f"data.columns.{key}": value
            for key, value in (data.columns or Columns())
            if value != getattr(Columns(), key)
        }
        refuse(changed | {"data.encoding": data.encoding}, ("data",), f"on {data.path}, which has no tables")
        dataset = load_graph(data)
        self.table = dataset.inputs.features
        self.edges = directed_edges(files[".npz"]) if ".npz" in files else dataset.inputs.adjacency
        self.ids = [str(node) for node in range(len(dataset.labels))]
        self.given = np.array([*dataset.class_names, None], object)[dataset.labels].tolist()

    @cached_property
    def _undirected(self) -> sp.csr_array:
        return adjacency_of(self.edges, pd.Index(self.ids))

    @cached_property
    def index(self) -> ItemIndex:
        if self.columns:
            return super().index
        if isinstance(self.table, pd.DataFrame) or not self.table.shape[1]:
            return ItemIndex(self.ids, fingerprints.of_nodes(self.ids, self._undirected), own_ids=True)
        return ItemIndex(self.ids, fingerprints.of_vectors(sp.csr_array(self.table)), own_ids=True)

    @staticmethod
    def files(config: PredictConfig) -> Iterator[Path]:
        yield from graph_files(Path(str(config.data.path))).values()

    def describe(self, item: int) -> dict[str, Any]:
        row = self._undirected[[item]]
        return super().describe(item) | {"neighbours": row.indices[(-row.data).argsort(kind="stable")].tolist()}


class Photos(Items):
    """An unlabelled photo's id is its path within `input`. An example's id starts with the name of `data.path`."""

    columns = ("photo",)

    def __init__(self, config: PredictConfig) -> None:
        super().__init__(config)
        root, paths = Path(str(config.data.path)), [path for _, path in self._examples]
        names = [Path(root.resolve().name, path.relative_to(root)).as_posix() for path in paths]
        self.ids = [f"../{name}" if name in self._inputs else name for name in names] + [*self._inputs]
        self.given = [*(label for label, _ in self._examples), *[None] * len(self._inputs)]
        self.photos = [*paths, *self._inputs.values()]

    @cached_property
    def index(self) -> ItemIndex:
        return ItemIndex.of_photos(self.ids, self.photos)

    @cached_property
    def _examples(self) -> list[tuple[str, Path]]:
        if self.config.labeller or self._unsorted:
            return []
        return [(entry.label, Path(entry.name)) for entry in own_photos(Path(str(self.config.data.path))).entries()]

    @cached_property
    def _unsorted(self) -> bool:
        """Whether there are no class folders of examples, so that all labels come from the `labels` file."""
        path, photos = self.config.data.path, self.config.input
        if not ((self.config.labels or self.config.classes or self.config.suggest) and path):
            return path is None
        root = Path(path)
        if photos and Path(photos).resolve() != root.resolve():
            return root.is_dir() and not any(image_files(root))
        return root.is_dir() and all(photo.parent == root for photo in image_files(root))

    @cached_property
    def _inputs(self) -> dict[str, Path]:
        if (name := self.config.input or (self.config.data.path if self._unsorted else None)) is None:
            return {}
        if (root := Path(name)).is_file():
            return {root.name: root}
        photos, labelled = list(image_files(root)), {path.resolve() for _, path in self._examples}
        if others := sorted(set(visible_files(root)) - set(photos)):
            say(f"Left out {len(others)} file(s) of no known image type, such as {others[0]}")
        if found := {path.relative_to(root).as_posix(): path for path in photos if path.resolve() not in labelled}:
            return found
        raise FslError(f"input={root} holds no photos to label." if root.exists() else f"input={root} does not exist.")

    @staticmethod
    def files(config: PredictConfig) -> Iterator[Path]:
        for root in map(Path, filter(None, (config.data.path, config.input))):
            yield from [root] if root.is_file() else image_files(root)

    def labeller(self) -> ImageLabeller:
        labeller = ImageLabeller(str(self.config.backbone), size=self.config.data.size, **self._settings())
        return labeller.prepare(self.photos)

    def describe(self, item: int) -> dict[str, Any]:
        return {"photo": self.photos[item]}


KINDS: dict[str, type[Items]] = {"table": Rows, "graph": Nodes, "images": Photos}

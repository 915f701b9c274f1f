"""A labeller that predicts with one of the few-shot methods, or with a trained run."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import IO, Any, Self

import numpy as np
import scipy.sparse as sp
import torch

from fsl.console import progress, say
from fsl.data.dataset import Dataset
from fsl.data.graphs.csv_graph import WORD
from fsl.data.graphs.graph import Graph
from fsl.data.graphs.load import reduced
from fsl.data.images.decode import Framing, decode
from fsl.encoders.diffused import Diffused
from fsl.errors import FslError, term
from fsl.hardware import full_precision
from fsl.labelling.base import Labeller
from fsl.labelling.embed import batched, chosen_device
from fsl.labelling.episodic import Episodic, Support
from fsl.labelling.multiview import Fit
from fsl.labelling.photos import PHOTO_BATCH, fit_framing
from fsl.labelling.space import Space
from fsl.labelling.views import View
from fsl.methods.build import Shape, build_method, restore_method

QUERIES_PER_TASK = 1000  # queries in each task, for an inductive method that needs no training
SETTINGS = ("seed", "method", "encoder", "backbone", "optimizer", "svd_width")  # the run settings that define a method


class MethodLabeller(Labeller):
    """Labels a graph's nodes, photos or vectors with a training-free or a trained few-shot method.

    Args:
        config: a run's config as plain data. It selects the method.
    """

    _RECORDS = (Support, Framing)

    def __init__(self, config: Mapping[str, Any], *, reject: float = 0.0, seed: int = 0, device: str = "auto") -> None:
        data = {key: config["data"][key] for key in ("size", "format")}
        self.config: dict[str, Any] = {key: config.get(key) for key in SETTINGS} | {"data": data}
        self.reject, self.seed, self.device = reject, seed, device

    @property
    def name(self) -> str:
        return self.config["method"]["name"]

    def fit(self, X: Any, y: Iterable[Any], checkpoint: Mapping[str, Any] | None = None) -> Self:
        """Fit on the items `X`. `y` has a label for each item, or None for an unlabelled one."""
        return self.prepare(X, checkpoint).relabel(y)

    def prepare(self, X: Any, checkpoint: Mapping[str, Any] | None = None) -> Self:
        """Embed `X`: a graph data set, a list of photo paths, or a matrix. `checkpoint` holds any trained weights."""
        self._clear_fit()
        self.skipped_: dict[int, str] = {}
        graph = _graph(X, self.config["svd_width"], checkpoint) if isinstance(X, Dataset) else None
        features = graph.features.shape[1] if graph else X.shape[1] if isinstance(X, np.ndarray) else 3
        self._build(graph, features, checkpoint)
        if self._method.transductive:
            say(
                f"{self.name} is transductive: an item's prediction depends on the other items. To avoid "
                "that, use method=nearest_mean, or the default method with save= and labeller=."
            )
        if isinstance(X, list):
            self.framing_ = fit_framing(X)
            self._items = self._photos(X)
        else:
            items = torch.arange(len(graph)) if graph else torch.from_numpy(X).float().to(self._device)
            with torch.no_grad(), full_precision(self._device):
                self._items = (self._method.embed(items) if self._method.embeds_once else items).cpu().numpy()
        # Suggestions and rejection need vectors, which a method that embeds task by task does not give.
        vectors = self._items if graph is None or self._items.ndim > 1 else Diffused(graph)(items).numpy()
        self._views = [_view(vectors.reshape(len(vectors), -1))]
        return self

    def _build(self, graph: Graph | None, features: int, checkpoint: Mapping[str, Any] | None) -> None:
        self._device, self._shape = (
            torch.device(chosen_device(self.device)),
            Shape(way=2, queries=1, classes=0, features=features),
        )
        if checkpoint:
            record, self._shape = checkpoint["fsl"], checkpoint["fsl"]["shape"]
            if features != self._shape["features"] and checkpoint["state_dict"]:
                raise FslError(
                    f"The checkpoint takes {self._shape['features']} features, and this data has {features}."
                )
            weights = {name.removeprefix("method."): tensor for name, tensor in checkpoint["state_dict"].items()}
            method = restore_method(self.config, self._shape, weights, graph)
            if method.transductive and method.trains and record["config"]["task"]["train_queries"] == "balanced":
                say("This run trained on balanced queries. For real data, train with task.train_queries=independent.")
        else:
            method, backbone = (
                build_method(self.config, self._shape, graph),
                self.config["backbone"] or {"name": "none"},
            )
            if method.trains or backbone["name"] not in ("pretrained", "none"):
                what = f"method={self.name}" if method.trains else f"backbone={backbone['name']}"
                raise FslError(f"{what} needs training. Train it with fsl.run, and name that run with checkpoint=.")
        self._method = method.to(self._device).eval()

    @torch.no_grad()
    def _photos(self, photos: Sequence[Any]) -> np.ndarray:
        """Embed the photos. An unreadable one becomes all zeros, and `skipped_` records why."""
        vectors: dict[int, np.ndarray] = {}
        broken: dict[int, str] = {}

        def pixels(i: int) -> np.ndarray | None:
            try:
                return decode(photos[i], self.config["data"]["size"], str(photos[i]), self.framing_)
            except FslError as error:
                broken[i] = str(error)
                return None

        with progress("Reading the photos", len(photos)) as update, ThreadPoolExecutor(torch.get_num_threads()) as pool:
            for batch in batched(list(range(len(photos))), PHOTO_BATCH):
                if good := {
                    i: each for i, each in zip(batch, pool.map(pixels, batch), strict=True) if each is not None
                }:
                    images = torch.from_numpy(np.stack([*good.values()])).permute(0, 3, 1, 2).to(self._device)
                    with full_precision(self._device):
                        vectors |= dict(zip(good, self._method.embed(images).cpu().numpy(), strict=True))
                update(advance=len(batch))
        self.skipped_ = dict(sorted(broken.items()))
        for reason in self.skipped_.values():
            say(f"Skipped: {reason}")
        if not vectors:
            raise FslError(f"No photo can be read. {next(iter(broken.values()), 'Give some.')}")
        blank = np.zeros_like(next(iter(vectors.values())))
        return np.stack([vectors.get(i, blank) for i in range(len(photos))])

    def _usable(self) -> np.ndarray:
        return ~np.isin(np.arange(len(super()._usable())), list(self.skipped_))

    def _episodic(self, support: Support) -> Episodic:
        method = self._method  # A trained method gets as many queries in a task as it saw in training.
        group = self._shape["queries"] if method.trains else None if method.transductive else QUERIES_PER_TASK
        return Episodic(method, support, group, self.seed, self._device)

    def _fit(self, views: Sequence[View]) -> Fit:
        classes = self._given.classes
        if self._method.way not in (None, way := int(classes.max()) + 1):
            raise FslError(
                f"{self.name} has one output for each of {self._method.way} classes, and the data has {way}."
            )
        support = Support(self._items[classes >= 0], classes[classes >= 0], way)
        return self._episodic(support).fit(self._items, views, self._given)

    def directions(self, rows: np.ndarray) -> np.ndarray:
        return Space.neutral(self._views, rows).directions()

    def _views_of(self, items: Any) -> list[View]:
        return [_view(self._photos(list(items)))]

    def _predict(self, items: Any) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(support := self._inductive[0], Support):  # A loaded labeller has only the support set so far.
            self._inductive = self._episodic(support), self._inductive[1]
        probabilities, kept = super()._predict(items)
        kept[list(self.skipped_)] = False
        return probabilities, kept

    def write(self, file: IO[bytes]) -> None:
        """Save the method's weights and the embeddings of the examples."""
        stored: Any = copy.copy(self)
        stored._inductive = getattr(self._inductive[0], "support", self._inductive[0]), self._inductive[1]
        Labeller.write(stored, file)

    def _state(self) -> dict[str, Any]:
        if self._method.transductive or not hasattr(self, "framing_"):
            why = "is transductive" if self._method.transductive else "can only label the items of this data"
            raise FslError(
                f"{self.name} {why}, and so cannot be saved. Leave out {term('save')}, or use the default method."
            )
        weights = {name: tensor.cpu().numpy() for name, tensor in self._method.state_dict().items()}
        return {"shape": self._shape, "weights": weights, "framing": self.framing_}

    def _restore(self, state: dict[str, Any], encoder: str | None) -> None:
        if encoder is not None:
            self.config["backbone"]["model"] = encoder
        weights = {name: torch.from_numpy(array) for name, array in state["weights"].items()}
        self._device, self._shape, self.framing_ = torch.device("cpu"), state["shape"], state["framing"]
        self._method = restore_method(self.config, self._shape, weights).eval()


def _view(vectors: np.ndarray) -> View:
    return View("embedding", "embedding", vectors, 1.0, plain=True)


def _graph(dataset: Dataset[Graph], svd_width: int | None, checkpoint: Mapping[str, Any] | None) -> Graph:
    """Return the graph, with its feature columns in the checkpoint's order. Words unknown to it are dropped."""
    if svd_width:
        return reduced(dataset, svd_width).inputs
    if not (checkpoint and checkpoint["state_dict"] and checkpoint["fsl"]["feature_names"] and dataset.feature_names):
        return dataset.inputs
    wanted, column = checkpoint["fsl"]["feature_names"], {name: i for i, name in enumerate(dataset.feature_names)}
    pairs = [(column[name], i) for i, name in enumerate(wanted) if name in column]
    if missing := [name for name in wanted if name not in column and not (pairs and name.startswith(WORD))]:
        raise FslError(f"The checkpoint was trained on the feature '{missing[0]}', which this graph lacks.")
    choice = sp.csr_array((np.ones(len(pairs), np.float32), tuple(np.array(pairs).T)), shape=(len(column), len(wanted)))
    return replace(dataset.inputs, features=dataset.inputs.features @ choice)

"""The data module for graphs."""

from typing import Any

import torch
from torch import Tensor

from fsl.data.catalogue import load
from fsl.data.dataset import Dataset
from fsl.data.graphs.graph import Graph
from fsl.data.graphs.own import from_pyg
from fsl.data.module import EpisodeDataModule
from fsl.data.splits import Split
from fsl.episodes.batches import CPU
from fsl.episodes.episodes import Episodes
from fsl.episodes.spec import Protocol, TaskSpec
from fsl.episodes.task import Task
from fsl.errors import FslError


def single_graph(dataset: Any) -> Any:
    """Return the PyG `Data` that `dataset` is or contains, or None if it is not a PyG graph."""
    if type(dataset).__name__ != "Data" and hasattr(dataset, "len") and hasattr(dataset, "get"):
        if len(dataset) != 1:
            raise FslError(
                f"dataset holds {len(dataset)} graphs, but node classification needs a single graph. Pass one of them."
            )
        return dataset[0]
    return dataset if hasattr(dataset, "edge_index") else None


class GraphDataModule(EpisodeDataModule):
    """Draws episodes from a graph's nodes. The defaults are SMILE's protocol.

    Under DDP every rank gets all of a step's tasks, because mixup across tasks needs the whole pool. Each rank makes
    its own random draws for the mixup.

    Args:
        dataset: a data set from `load`, or its name, or a PyG `Data`, or a PyG `Dataset` of one graph.
        split: class names or ids under "train", "val" and "test", or the path of such a JSON file. By default the data
            set's own split is used, or else one is drawn from `seed`. The other arguments are the `task.*` keys.
    """

    def __init__(
        self,
        dataset: Any,
        *,
        way: int = 5,
        shot: int = 5,
        query: int = 20,
        train_way: int | None = None,
        train_query: int | None = None,
        train_tasks: int | None = 5,
        per_step: int | None = None,
        val_episodes: int = 50,
        test_episodes: int | None = 50,
        queries: Protocol = "balanced",
        train_queries: Protocol = "balanced",
        dirichlet_alpha: float = 2.0,
        all_protocols: bool | None = None,
        labelled: float = 1.0,
        keep_unlabelled: bool = True,
        seed: int = 0,
        split: Split | None = None,
    ) -> None:
        task = {name: value for name, value in locals().items() if name in TaskSpec.model_fields}
        if isinstance(dataset, str):
            dataset = load(dataset)
        elif (graph := single_graph(dataset)) is not None:
            dataset = from_pyg(graph, use_mask=False)
        if not (isinstance(dataset, Dataset) and isinstance(dataset.inputs, Graph)):
            raise TypeError("dataset must be a graph from `load`, a PyG Data, or a PyG Dataset of one graph.")
        if labelled != 1:
            raise FslError(f"labelled={labelled} is for image methods. Lower shot instead.")
        super().__init__(dataset, seed, split, **task)

    @property
    def graph(self) -> Graph:
        """The graph, without its labels. Pass it to a graph method or encoder."""
        return self.dataset.inputs

    def inputs(self, split: str, items: Tensor, device: torch.device) -> Tensor:
        """Return the node ids themselves, on the CPU."""
        return items

    def task(self, split: str, episodes: Episodes, device: torch.device = CPU) -> Task:
        return episodes.task().to(device)  # The ids are the inputs, so there is nothing to map.

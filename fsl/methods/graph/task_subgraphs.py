"""The constant matrices that G-Meta's GCN needs for the subgraphs of some tasks.

A two-layer GCN's output at a subgraph's centre reads the first layer only at the centre and its neighbours. We call
these nodes the subgraph's slots. X is the first layer's input: ÂZ at each slot, with a 1 appended for the bias.
"""

from functools import cached_property
from typing import Literal

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from fsl.caching import cached_on_owner
from fsl.data.graphs.graph import Graph, restricted
from fsl.encoders.sparse import SparseMatrix, constant, ids_of, product
from fsl.encoders.subgraphs import two_hop, two_layers
from fsl.episodes.task import Task

MOST_PRODUCTS = 2**19  # A larger matrix of products is applied through its sparse factors instead.


class Inputs:
    """X for the subgraphs around some nodes, as the product of two matrices."""

    def __init__(self, graph: Graph, size: int, centres: np.ndarray, device: torch.device) -> None:
        self.second, self.first = two_layers(graph, centres, two_hop(graph, centres, size))
        self.graph, self.device, self.slots = graph, device, self.first.shape[0]

    @cached_property
    def factors(self) -> tuple[Tensor | SparseMatrix, Tensor | SparseMatrix]:
        rows, reached = restricted(self.first)
        return constant(rows, self.device), constant(self.graph.features[reached], self.device)

    def times_transposed(self, other: "Inputs", c: Tensor) -> Tensor:
        """X · X_otherᵀ · C."""
        (rows, features), (other_rows, other_features) = self.factors, other.factors
        return rows @ (features @ (other_features.T @ (other_rows.T @ c))) + c.sum(dim=0)


class Products:
    """X · X_supportᵀ. Adding X_supportᵀC to the first layer's weights adds this matrix times C to its output."""

    def __init__(self, inputs: Inputs, support: Inputs) -> None:
        self.inputs, self.support = inputs, support
        self.dense: Tensor | None = None
        if inputs.slots * support.slots <= MOST_PRODUCTS:
            with torch.autocast(inputs.device.type, enabled=False):
                self.dense = inputs.times_transposed(support, torch.eye(support.slots, device=inputs.device))

    def add_to(self, output: Tensor, c: Tensor, scale: float) -> None:
        if self.dense is None:
            output.add_(self.inputs.times_transposed(self.support, c), alpha=scale)
        else:
            output.addmm_(self.dense, c, alpha=scale)


@cached_on_owner(128)
def _products(graph: Graph, size: int, support: bytes, query: bytes, device: torch.device) -> tuple[Products, Products]:
    own, queries = (Inputs(graph, size, np.frombuffer(ids, dtype=np.int64), device) for ids in (support, query))
    return Products(own, own), Products(queries, own)


class TaskSubgraphs:
    """All the tasks' subgraphs together. The supports' slots come first, task by task, and then the queries'.

    Attributes:
        inputs: X without its column of ones, (slots, features).
        second: the second layer's aggregation, (centres, slots).
        support_second: the same for the supports alone.
        slots: how many slots the supports have, and how many the queries have.
    """

    def __init__(self, graph: Graph, tasks: list[tuple[Products, Products]], device: torch.device) -> None:
        self._products = {"support": [task[0] for task in tasks], "query": [task[1] for task in tasks]}
        supports, queries = ([each.inputs for each in part] for part in self._products.values())
        self.slots = [sum(each.slots for each in part) for part in (supports, queries)]
        self.support_second = SparseMatrix(sp.block_diag([each.second for each in supports], "csr"), device)
        self.second = SparseMatrix(sp.block_diag([each.second for each in supports + queries], "csr"), device)
        rows, reached = restricted(sp.vstack([each.first for each in supports + queries], "csr"))
        self.inputs = product([rows, graph.features[reached]], device)

    def add_products(self, part: Literal["support", "query"], output: Tensor, c: Tensor, scale: float) -> None:
        """Add scale · X · X_supportᵀ · C to the `output` at the supports' or the queries' slots, within each task."""
        products = self._products[part]
        outputs = output.split([each.inputs.slots for each in products])
        for each, own_output, own_c in zip(
            products, outputs, c.split([each.support.slots for each in products]), strict=True
        ):
            each.add_to(own_output, own_c, scale)


@cached_on_owner(12)  # room for the pool and for the validation and test episodes
def _together(graph: Graph, size: int, ids: tuple[tuple[bytes, bytes], ...], device: torch.device) -> TaskSubgraphs:
    return TaskSubgraphs(graph, [_products(graph, size, *task, device) for task in ids], device)


def subgraphs_of(graph: Graph, size: int, task: Task, device: torch.device) -> TaskSubgraphs:
    """The subgraphs of at most `size` nodes around each item of the tasks. They are cached on the graph."""
    return _together(graph, size, tuple(zip(map(ids_of, task.support), map(ids_of, task.query), strict=True)), device)

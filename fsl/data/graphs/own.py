"""A user's own graph: find its files, or convert it from PyG."""

from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from fsl.console import say
from fsl.data.dataset import Dataset
from fsl.data.graphs.graph import Graph, Matrix, labelled_graph
from fsl.data.graphs.readers import node_label
from fsl.data.suffixes import GRAPHS, TABLES, WORKBOOKS
from fsl.errors import FslError, reading, term
from fsl.files import cache_dir, locked, replacing

FORMS = "a GraphML, GEXF or .npz file, a workbook, or a folder with nodes.csv and edges.csv or with GPN's three files"
TWO_TABLES = ("nodes.csv", "edges.csv")


def graph_files(path: Path) -> dict[str, Path]:
    """Return the graph's files by role. The tables' keys are nodes.csv and edges.csv, whatever their format."""
    if path.is_file() and path.suffix.lower() == ".npz":
        return {".npz": path}
    if path.is_file() and path.suffix.lower() in (*WORKBOOKS, *GRAPHS):
        return dict.fromkeys(TWO_TABLES, path)  # The file holds both tables.
    if not path.is_dir():
        raise FslError(f"{term('path')}={path} {'is not' if path.exists() else 'does not exist. It must be'} {FORMS}.")
    # Excel creates ~$NAME beside a file that is open.
    present = [file for file in sorted(path.iterdir()) if not file.name.startswith((".", "~$"))]

    def matching(ending: str, any_table: bool) -> list[Path]:
        spellings = [ending.replace(".csv", suffix) for suffix in TABLES] if any_table else [ending]
        files = [file for file in present if file.name.lower().endswith(tuple(spellings))]
        return [file for file in files if file.name.lower() in spellings] or files

    forms = [(TWO_TABLES, False), (("_network", "_train.mat", "_test.mat"), False), ((".npz",), False)]
    for endings, any_table in [*forms, (TWO_TABLES, True)]:
        if not any(matching(ending, any_table) for ending in endings):
            continue
        found = {ending: matching(ending, False) or matching(ending, True) for ending in endings}
        for ending, files in found.items():
            if len(files) > 1:
                raise FslError(f"{path} holds both {files[0].name} and {files[1].name}. Keep one graph in it.")
            if not files and ending != "_train.mat":
                raise FslError(
                    f"{path} has no {'NAME' * ending.startswith('_')}{ending}. {term('path')} must be {FORMS}."
                )
        return {ending: files[0] for ending, files in found.items() if files}
    if len(graphs := [file for file in present if file.suffix.lower() in GRAPHS]) > 1:
        raise FslError(f"{path} holds both {graphs[0].name} and {graphs[1].name}. Name one with {term('path')}.")
    if graphs:
        return graph_files(graphs[0])
    raise FslError(f"{path} holds no graph. {term('path')} must be {FORMS}.")


def directed_edges(path: Path) -> sp.csr_array:
    """Read the directed edge weights of an .npz graph, from row to column. `read_npz` must have checked the file."""
    with reading(path, "an .npz graph"), np.load(path, allow_pickle=False) as archive:
        keys = {key.replace("_matrix.", "_"): key for key in archive}
        *parts, shape = (archive[keys[f"adj_{part}"]] for part in ("data", "indices", "indptr", "shape"))
        nodes = archive["labels"].size
        edges = sp.coo_array(sp.csr_array(tuple(parts), shape=tuple(shape), dtype=np.float32))
        edges.eliminate_zeros()
        return sp.csr_array((edges.data, edges.coords), shape=(nodes, nodes))


def from_pyg(data: Any, *, use_mask: bool) -> Dataset[Graph]:
    """Convert a PyG graph. A node is unlabelled if its `y` is negative or, with `use_mask`, not in `train_mask`."""
    if getattr(data, "y", None) is None or getattr(data, "edge_index", None) is None:
        raise FslError("A PyG graph needs edge_index and y, with y = -1 for the unlabelled nodes.")
    y, edges = data.y.detach().cpu().numpy(), data.edge_index.cpu().numpy()
    if y.ndim == 0 or y.size != len(y):
        raise FslError(f"y has the shape {y.shape}. Give each node one class number.")
    if edges.size and not 0 <= edges.min() <= edges.max() < len(y):
        raise FslError(f"edge_index has a node outside 0 to {len(y) - 1}, which is all that y covers.")
    known = _known(data, len(y)) if use_mask else np.ones(len(y), bool)
    labels = [node_label(value) if given else None for value, given in zip(y.ravel().tolist(), known, strict=True)]

    features: Matrix = np.empty((len(y), 0))
    if (x := getattr(data, "x", None)) is not None and x.layout == torch.strided:
        features = x.detach().cpu().float().numpy().reshape(len(x), -1)
    elif x is not None:
        x = x.detach().cpu().to_sparse_coo().coalesce()
        features = sp.csr_array((x.values().float().numpy(), tuple(x.indices().numpy())), shape=x.shape)
    if (weights := getattr(data, "edge_weight", None)) is not None:
        weights = weights.detach().cpu().float().numpy().ravel()
        if len(weights) != edges.shape[1]:
            raise FslError(f"edge_weight has {len(weights)} values for {edges.shape[1]} edges. Give each edge one.")
    elif getattr(data, "edge_attr", None) is not None:
        say("The graph's edge_attr is not read. If it holds weights, give them as edge_weight.")
    return labelled_graph("The PyG graph", features, edges, labels, weights=weights)


def _known(data: Any, nodes: int) -> np.ndarray:
    if (mask := getattr(data, "train_mask", None)) is None:
        return np.ones(nodes, bool)
    mask = np.atleast_1d(torch.as_tensor(mask).cpu().numpy())
    if len(mask) != nodes or not np.isin(mask, (0, 1)).all():
        raise FslError(f"train_mask must hold True or False for each of the {nodes} nodes.")
    if mask.size > nodes:
        say(f"train_mask holds {mask.size // nodes} splits. The first says which labels are known.")
    return mask.reshape(nodes, -1)[:, 0].astype(bool)


def store_pyg(data: Any, *, use_mask: bool) -> Path:
    """Write a PyG graph to the cache as an .npz file, so that other processes can read it. Return its path."""
    dataset = from_pyg(data, use_mask=use_mask)
    graph = dataset.inputs
    arrays: dict[str, Any] = {"labels": np.array([*dataset.class_names, ""])[dataset.labels]}
    matrices = {"adj": graph.adjacency}
    if not isinstance(graph.features, np.ndarray):
        matrices["attr"] = graph.features
    elif graph.features.size:
        arrays["attr_matrix"] = graph.features
    for name, matrix in matrices.items():
        arrays |= {f"{name}_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}

    path = cache_dir() / "graphs" / f"{dataset.sha256[:32]}.npz"
    with locked(path.parent, wait=True):
        if not path.exists():
            with replacing(path) as file:
                np.savez(file, **arrays)
    return path

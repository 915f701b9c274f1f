"""Read the file formats of the graph benchmarks."""

import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

from fsl.data.dataset import Dataset, check_size
from fsl.data.graphs.graph import Graph, Matrix, labelled_graph
from fsl.data.splits import class_name, split_off
from fsl.errors import FslError, reading


def read_npz(path: Path, *, weighted: bool = False) -> Dataset[Graph]:
    """Read Shchur et al.'s .npz format, with its own array names or PPNP's. Pickled arrays are never opened.

    If `weighted`, the adjacency matrix's values are the edge weights. The benchmarks are read as unweighted.
    """
    with reading(path, "an .npz graph"), np.load(path, allow_pickle=False) as archive:
        keys = {key.replace("_matrix.", "_"): key for key in archive}

        def member(key: str) -> np.ndarray:
            if key not in keys:
                raise FslError(f"{path} has no array '{key}', only {', '.join(archive)[:200]}. Add it, or rename one.")
            return archive[keys[key]]

        def matrix(name: str) -> sp.csr_array:
            data, indices, pointers = (member(f"{name}_{part}") for part in ("data", "indices", "indptr"))
            return _checked(sp.csr_array((data, indices, pointers), shape=tuple(member(f"{name}_shape"))))

        check_size(path, nodes=int(member("adj_shape")[0]))
        check_size(path, edges=int(member("adj_indptr")[-1]))
        labels = [node_label(label) for label in member("labels").ravel().tolist()]
        features: Matrix = np.empty((len(labels), 0))
        if "attr_data" in keys:
            check_size(path, features=int(member("attr_shape")[1]))
            features = matrix("attr")
        elif "attr_matrix" in keys:
            features = member("attr_matrix").reshape(len(labels), -1)
        adjacency = matrix("adj").tocoo()
        edges, values = np.stack(adjacency.coords)[:, adjacency.data != 0], adjacency.data[adjacency.data != 0]
        return labelled_graph(path, features, edges, labels, weights=values if weighted else None)


def node_label(value: str | float) -> str | None:
    """Return a node's class name, or None if its value is negative, NaN or empty, which means unlabelled."""
    return (class_name(value) or None) if isinstance(value, str) or value >= 0 else None


def _checked(matrix: sp.csr_array) -> sp.csr_array:
    """Validate a sparse matrix. SciPy trusts the indices, and would write out of bounds if they were damaged."""
    matrix.check_format(full_check=True)
    return matrix


def read_gpn(network: Path, train: Path | None, test: Path, val_classes: int | None = None) -> Dataset[Graph]:
    """Read GPN's format (Ding et al. 2020). Without `train`, return the subgraph induced by the test file's nodes."""
    parts = [_read_mat(path) for path in (train, test) if path]
    if len({features.shape[1] for _, features, _ in parts}) > 1:
        raise FslError(f"{train} and {test} differ in their number of features. Replace them.")
    ids = np.concatenate([ids for ids, _, _ in parts])
    labels = [label for _, _, labels in parts for label in labels]
    order = ids.argsort()
    if (np.diff(ids[order]) == 0).any():
        raise FslError(f"A node is listed twice in the .mat files of {test.parent}. Replace them.")

    with reading(network, "lines of two node ids"), warnings.catch_warnings(action="error"):
        edges = np.loadtxt(network, dtype=np.int64, usecols=(0, 1), ndmin=2, encoding="utf-8-sig").T
    listed = np.isin(edges, ids)
    if train and not listed.all():
        raise FslError(f"{network} has an edge to node {edges[~listed][0]}, which neither .mat file lists.")
    edges = ids[order].searchsorted(edges[:, listed.all(axis=0)])

    split = None
    if train and val_classes:
        seen, unseen = (sorted({*filter(None, labels)}) for _, _, labels in parts)
        rest, held_out = split_off(seen, val_classes)
        split = {"train": rest, "val": held_out, "test": unseen}
    features = sp.vstack([features for _, features, _ in parts], format="csr")[order]
    dataset = labelled_graph(test.parent, features, edges, [labels[i] for i in order], split)
    return replace(dataset, ids=[str(node) for node in ids[order]])


def _read_mat(path: Path) -> tuple[np.ndarray, sp.csr_array, list[str | None]]:
    with reading(path, "a .mat file of Index, Attributes and Label"), path.open("rb") as file:
        content = scipy.io.loadmat(file, variable_names=("Index", "Attributes", "Label"))
        ids, labels = content["Index"].astype(np.int64).ravel(), content["Label"].astype(float).ravel()
        features = _checked(sp.csc_array(content["Attributes"])).tocsr()
        if not len(ids) == len(labels) == features.shape[0]:
            raise ValueError("they do not give each node one row and one label")
        return ids, features, [node_label(label) for label in labels.tolist()]


def read_cora70(topics_path: Path, references_path: Path, terms_path: Path) -> Dataset[Graph]:
    """Read the papers that have terms and belong to a leaf of the topic tree."""
    with reading(terms_path, "JSON of {paper: {term: weight}}"):
        terms = {int(paper): dict(weights) for paper, weights in json.loads(terms_path.read_bytes()).items()}
        column = {term: i for i, term in enumerate(sorted({term for each in terms.values() for term in each}))}
    with reading(topics_path, "JSON of {topic: [papers]}"):
        topics = json.loads(topics_path.read_bytes())
        leaves = [topic for topic in topics if not any(other.startswith(f"{topic}/") for other in topics)]
        topic_of = {paper: topic for topic in leaves for paper in topics[topic] if paper in terms}
    node = {paper: i for i, paper in enumerate(sorted(topic_of))}
    with reading(references_path, "JSON of [[citing, cited]]"):
        pairs = [(node[a], node[b]) for a, b in json.loads(references_path.read_bytes()) if a in node and b in node]
    with reading(terms_path, "JSON of {paper: {term: weight}}"):
        entries = [(i, column[term], float(w)) for paper, i in node.items() for term, w in terms[paper].items()]
        rows, columns, weights = zip(*entries, strict=True)
    features = sp.csr_array((weights, (rows, columns)), shape=(len(node), len(column)))
    return labelled_graph(terms_path, features, np.array(pairs).reshape(-1, 2).T, [topic_of[p] for p in node])

"""The data sets on which the labeller is measured, and the random choice of their labelled examples.

All but the first three graphs and scikit-learn's three tables are in own/ of FSL_DATA_DIR: see docs/labelling.md.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn import datasets
from sklearn.preprocessing import scale

from fsl import ImageLabeller, TableLabeller
from fsl.data.graphs.load import load_graph
from fsl.data.source import find_source
from fsl.files import data_dir
from fsl.labelling.base import Labeller
from fsl.labelling.embed import Encoder
from fsl.labelling.graph_views import adjacency_of
from fsl.labelling.photos import embed_photos
from fsl.labelling.texts import ENGLISH, embed_texts
from fsl.labelling.views import Matrix


@dataclass(frozen=True)
class Labelled:
    truth: np.ndarray  # class numbers
    labeller: Labeller  # with the features already computed
    features: Matrix  # word counts or embeddings, for the baselines
    adjacency: sp.csr_array | None = None

    def draw(self, shots: int, seed: int) -> np.ndarray:
        """Return a mask of `shots` random examples in each class, but at most half of the class."""
        rng, known = np.random.default_rng(seed), np.zeros(len(self.truth), bool)
        for members in (np.flatnonzero(self.truth == c) for c in np.unique(self.truth)):
            known[rng.choice(members, min(shots, len(members) // 2), replace=False)] = True
        return known

    def fit(self, known: np.ndarray) -> Labeller:
        return self.labeller.relabel(np.where(known, self.truth, np.array(None)))


def _numbered(labels: Any) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _graph(name: str, own: bool = False, skewed: bool = False) -> Labelled:
    dataset = load_graph(
        find_source("graph", path=str(data_dir() / "own" / f"{name}.npz")) if own else find_source(name)
    )
    kept = np.flatnonzero(dataset.labels >= 0)
    if skewed:
        *others, largest = sorted(dataset.members, key=len)
        rng = np.random.default_rng(0)
        kept = np.sort(np.concatenate([largest, *(rng.choice(each, 100, replace=False) for each in others[-2:])]))
    features, adjacency = dataset.inputs.features[kept], dataset.inputs.adjacency[kept][:, kept]
    return Labelled(_numbered(dataset.labels[kept]), TableLabeller().prepare(features, adjacency), features, adjacency)


def _texts(nodes: str, edges: str | None = None) -> Labelled:
    frame = pd.read_csv(data_dir() / "own" / nodes, index_col="id")
    links = pd.read_csv(data_dir() / "own" / edges) if edges else None
    adjacency = adjacency_of(links, frame.index) if edges else None
    labeller = TableLabeller(ENGLISH if edges else "auto").prepare(frame[["text"]], links)
    vectors = embed_texts(frame["text"].fillna("").str.strip().tolist(), Encoder.named(ENGLISH, "model"), "auto")
    return Labelled(_numbered(frame["label"]), labeller, vectors, adjacency)


def _table(name: str) -> Labelled:
    """The baselines get standardised numbers and one-hot categories."""
    if name in ("wine", "breast_cancer", "digits"):
        frame, labels = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    else:
        frame = pd.read_csv(data_dir() / "own" / f"{name}.csv", index_col="id")
        labels = frame.pop("label")
    numbers = frame.select_dtypes("number").columns
    encoded = pd.get_dummies(frame).astype(float)
    if len(numbers):
        encoded[numbers] = scale(encoded[numbers])
    return Labelled(_numbered(labels), TableLabeller().prepare(frame), encoded.to_numpy())


def steel_photos() -> list[Any]:
    return sorted((data_dir() / "own" / "steel").glob("*/*"))


def _steel() -> Labelled:
    photos = steel_photos()
    labeller = ImageLabeller().prepare(photos)
    vectors, _ = embed_photos(photos, Encoder.named(str(labeller.backbone), "model"), labeller.size, "auto")
    return Labelled(_numbered([photo.parent.name for photo in photos]), labeller, vectors)


SETS: dict[str, Callable[[], Labelled]] = {
    "coauthor_cs": partial(_graph, "coauthor_cs"),
    "coauthor_cs, skewed": partial(_graph, "coauthor_cs", skewed=True),
    "clothing20": partial(_graph, "clothing20"),
    "cora70": partial(_graph, "cora70"),
    "citeseer": partial(_texts, "citeseer/nodes.csv", "citeseer/edges.csv"),
    "wisconsin": partial(_graph, "wisconsin", own=True),
    "actor": partial(_graph, "actor", own=True),
    "chameleon": partial(_graph, "chameleon", own=True),
    "banking77": partial(_texts, "banking77.csv"),
    "steel": _steel,
    **{f"xsid_{language}": partial(_texts, f"xsid_{language}.csv") for language in ("en", "de", "zh", "ar")},
}
TABLES: dict[str, Callable[[], Labelled]] = {
    name: partial(_table, name) for name in ("heart", "car", "credit_g", "wine", "breast_cancer", "digits")
}

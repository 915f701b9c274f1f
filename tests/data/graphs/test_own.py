from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import remove_self_loops, to_undirected

from fsl import api
from fsl.data.graphs.graph import Graph
from fsl.data.graphs.load import load_graph, reduced
from fsl.data.graphs.own import directed_edges, from_pyg, store_pyg
from fsl.data.graphs.readers import read_npz
from fsl.data.source import find_source
from fsl.encoders.subgraphs import induced, top_pagerank
from fsl.errors import FslError
from fsl.methods.graph import meta_gnn, x_fnc

NODES = pd.DataFrame({"id": [0, 1, 2], "label": ["0", "1", None], "x": [1.5, 2, 3]})
EDGES = pd.DataFrame({"source": [0, 1, 0], "target": [1, 2, 2], "weight": [2, 0.5, 0]})
A = [[0, 2, 0], [2, 0, 0.5], [0, 0.5, 0]]


def load(path):
    return load_graph(find_source("graph", path=str(path)))


def pyg(**changes):
    parts = {
        "x": torch.tensor([[1.5], [2], [3]]),
        "edge_index": torch.tensor([[0, 1, 0], [1, 2, 2]]),
        "edge_weight": torch.tensor([2, 0.5, 0]),
        "y": torch.tensor([0, 1, 1]),
        "train_mask": torch.tensor([True, True, False]),
    }
    return Data(**parts | changes)


@given(st.integers(0, 99), st.booleans())
def test_the_edges_and_their_normalisation_are_pygs_to_the_bit(seed, weighted):
    rng = np.random.default_rng(seed)
    edges, weights = rng.integers(30, size=(2, 5 * seed)), rng.uniform(0.1, 3, 5 * seed).astype(np.float32)
    graph = Graph.from_edges(np.eye(31), edges, weights if weighted else None)
    index, weight = remove_self_loops(torch.tensor(edges), torch.tensor(weights) if weighted else None)
    index, weight = to_undirected(index, weight, num_nodes=31, reduce="max")
    assert torch.equal(graph.edge_index, index)
    index, weight = gcn_norm(index, weight, num_nodes=31)
    assert (graph.normalised != sp.csr_array((weight.numpy(), tuple(index.flip(0).numpy())))).nnz == 0


def test_every_form_gives_one_weighted_graph():
    for suffix, write in (("csv", "to_csv"), ("xlsx", "to_excel"), ("parquet", "to_parquet")):
        Path(suffix).mkdir()
        getattr(NODES, write)(f"{suffix}/Nodes.{suffix}")
        getattr(EDGES, write)(f"{suffix}/edges.{suffix}")
    Path("xlsx/~$Nodes.xlsx").touch()
    with pd.ExcelWriter("both.xlsx") as book:
        EDGES.to_excel(book, sheet_name="Links")
        NODES.to_excel(book, sheet_name="Pages")
    parts = {f"adj_matrix.{part}": getattr(sp.csr_array(A), part) for part in ("data", "indices", "indptr", "shape")}
    parts |= {
        f"attr_matrix.{p}": getattr(sp.csr_array(NODES[["x"]]), p) for p in ("data", "indices", "indptr", "shape")
    }
    np.savez("ppnp.npz", labels=[0, 1, -1], **parts)

    dataset = from_pyg(pyg(), use_mask=True)
    assert (dataset.inputs.adjacency.toarray().tolist(), dataset.labels.tolist()) == (A, [0, 1, -1])
    for path in ("csv", "xlsx", "parquet", "both.xlsx", store_pyg(pyg(), use_mask=True)):
        assert load(path).sha256 == dataset.sha256
    assert load("ppnp.npz").inputs.adjacency.toarray().tolist() == A
    assert load("ppnp.npz").inputs.features.toarray().tolist() == [[1.5], [2], [3]]
    assert read_npz(Path("ppnp.npz")).inputs.edge_weight is None  # as the benchmarks are read
    assert from_pyg(pyg(edge_weight=torch.tensor([3, 0.5, 0])), use_mask=True).sha256 != dataset.sha256


def test_training_uses_every_label():
    assert load(store_pyg(pyg(), use_mask=False)).labels.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"edge_weight": torch.tensor([1, -2, 1])}, "from node 1 to 2 has the weight -2"),
        ({"edge_weight": torch.ones(2)}, "2 values for 3 edges"),
        ({"train_mask": torch.tensor([0, 2])}, "train_mask must hold True or False"),
        ({"y": torch.eye(3)}, "one class number"),
    ],
)
def test_a_fault_in_a_pyg_graph_is_named(change, message):
    with pytest.raises(FslError, match=message):
        from_pyg(pyg(**change), use_mask=True)


def test_predict_labels_what_the_mask_leaves_out():
    answers = api.predict(data=pyg(y=torch.tensor([0, 1, 0])))["predictions"]
    assert [(each["id"], each["label"]) for each in answers] == [("2", "1")]


def test_a_missing_array_is_named():
    np.savez("a.npz", edges=[1])
    with pytest.raises(FslError, match="no array 'adj_shape', only edges"):
        load("a.npz")


def test_graphs_made_from_a_weighted_one_keep_its_weights():
    dataset = from_pyg(pyg(), use_mask=False)
    graph = dataset.inputs
    for made in (reduced(dataset, 2).inputs, meta_gnn.row_normalised(graph, None), x_fnc._prepared(graph)[0]):
        assert made.adjacency.toarray().tolist() == A
    np.testing.assert_allclose(induced(graph, np.arange(2)[None])[0], np.array([[1, 2], [2, 1]]) / 3, 1e-6)
    assert top_pagerank(graph, [1], 3)[0, 0] == 1


def test_the_svd_of_a_wide_graph_costs_what_its_values_do():
    x = torch.sparse_coo_tensor([[0, 1, 2], [0, 7, 18_999_999]], [1.0, 2, 3], (3, 19_000_000), check_invariants=True)
    z = reduced(from_pyg(pyg(x=x), use_mask=False), 512).inputs.features
    np.testing.assert_allclose(z @ z.T, np.diag([1, 4, 9]), atol=1e-4)


def test_an_npz_graph_keeps_its_directions():
    adjacency = sp.csr_array([[0, 2, 0], [0, 0, 1], [0, 0, 0]])
    parts = {f"adj_{part}": getattr(adjacency, part) for part in ("data", "indices", "indptr", "shape")}
    np.savez("a.npz", labels=[0, 1, -1], **parts)
    assert directed_edges(Path("a.npz")).toarray().tolist() == adjacency.toarray().tolist()

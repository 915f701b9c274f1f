import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st

from fsl.data.graphs.graph import Graph
from fsl.data.graphs.load import load_graph
from fsl.data.graphs.readers import read_cora70, read_gpn, read_npz
from fsl.errors import FslError
from tests.helpers import Payload, config_of, dense_parts, generated_parts, random_graph, write_gpn, write_npz


def gpn(folder, train=True):
    return read_gpn(folder / "g_network", folder / "g_train.mat" if train else None, folder / "g_test.mat", 2)


def undirected(graph):
    return {(u, v) for u, v in graph.edge_index.T.tolist() if u < v}


@given(st.integers(20, 60), st.integers(1, 30))
def test_both_formats_give_back_what_was_written(nodes, edges):
    labels, z, pairs = generated_parts(nodes, edges, 30, 6)
    with tempfile.TemporaryDirectory() as name:
        write_gpn(Path(name), "g", labels, z, pairs, test_classes=2)
        write_npz(Path(name, "g.npz"), 2 * labels + 1, z, pairs)
        datasets = [gpn(Path(name)), read_npz(Path(name, "g.npz"))]
    for dataset in datasets:
        assert sp.issparse(dataset.inputs.features)
        assert (dataset.inputs.features != z).nnz == 0
        assert undirected(dataset.inputs) == set(map(tuple, pairs.tolist()))
        assert [dataset.class_names[c] for c in dataset.labels] == [str(2 * c + 1) for c in labels]
    split = datasets[0].split
    assert (split["test"], len(split["val"]), {*split["train"], *split["val"]}) == (
        ["1", "3"],
        2,
        {"5", "7", "9", "11"},
    )


def test_the_test_file_alone_gives_the_subgraph_that_it_induces(tmp_path):
    labels, z = np.array([5, 0, 5, 1, 0]), sp.csr_array(np.diag([1.0, 2, 3, 4, 5]))
    write_gpn(tmp_path, "g", labels, z, np.array([[0, 1], [1, 4], [2, 3]]), test_classes=2)
    graph = gpn(tmp_path, train=False).inputs
    assert graph.features.sum(axis=1).tolist() == [2, 4, 5]
    assert undirected(graph) == {(0, 2)}


def test_cora70_keeps_the_papers_of_leaf_topics_that_have_terms(tmp_path):
    files = {
        "topics": {"AI": [1], "AI/Vision": [2, 3], "OS": [4]},
        "references": [[2, 4], [4, 2], [1, 2], [2, 2]],
        "terms": {"1": {"a": 1}, "2": {"b": 0.5}, "4": {"c": 2}},
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    dataset = read_cora70(*(tmp_path / name for name in files))
    assert dataset.inputs.features.toarray().tolist() == [[0, 0.5, 0], [0, 0, 2]]
    assert [dataset.class_names[c] for c in dataset.labels] == ["AI/Vision", "OS"]
    assert dataset.inputs.edge_index.tolist() == [[0, 1], [1, 0]]


def test_pickled_members_are_never_loaded(tmp_path):
    labels, z, pairs = generated_parts(20, 5, 30, 4)
    payload = np.array([Payload(tmp_path / "ran")] * 20)
    write_npz(tmp_path / "extra.npz", labels, z, pairs, class_names=payload)
    write_npz(tmp_path / "needed.npz", payload, z, pairs)
    assert len(read_npz(tmp_path / "extra.npz").labels) == 20
    with pytest.raises(FslError, match=r"needed\.npz"):
        read_npz(tmp_path / "needed.npz")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_a_feature_that_is_not_finite_is_named(tmp_path, value):
    labels, z, pairs = generated_parts(20, 5, 30, 4)
    z.data[z.indptr[7]] = value
    write_npz(tmp_path / "g.npz", labels, z, pairs)
    with pytest.raises(FslError, match=r"not finite .* at node 7"):
        read_npz(tmp_path / "g.npz")


def test_indices_out_of_range_are_refused(tmp_path):
    labels, z, pairs = generated_parts(20, 5, 30, 4)
    write_npz(tmp_path / "g.npz", labels, z, pairs, attr_indices=z.indices + 10**6)
    with pytest.raises(FslError, match=r"g\.npz"):
        read_npz(tmp_path / "g.npz")


@pytest.mark.parametrize("name", ["g.npz", "g_train.mat", "g_test.mat"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.5, 0.95])
def test_a_cut_off_file_is_named(tmp_path, name, kept):
    parts = generated_parts(40, 20, 30, 6)
    write_gpn(tmp_path, "g", *parts, test_classes=2)
    write_npz(tmp_path / "g.npz", *parts)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(kept * len(content))])
    with pytest.raises(FslError, match=name):
        read_npz(tmp_path / name) if name.endswith("npz") else gpn(tmp_path)


def test_loops_and_repeats_are_dropped_and_isolated_nodes_keep_their_features():
    graph = Graph.from_edges(np.eye(3), np.array([[0, 0, 1, 2], [1, 1, 0, 2]]))
    assert graph.degree.tolist() == [1, 1, 0]
    assert np.allclose(graph.propagated(np.arange(3), 2), [[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]])


@pytest.mark.parametrize("hops", [0, 1, 3])
def test_propagated_rows_match_the_dense_product(hops):
    graph, nodes = random_graph(), np.array([59, 3, 3, 17])
    z, _, a = dense_parts(graph)
    assert torch.allclose(torch.tensor(graph.propagated(nodes, hops)), (a.matrix_power(hops) @ z)[nodes], atol=1e-6)


def test_the_svd_keeps_inner_products_and_fixes_its_signs():
    config = config_of().data
    z, reduced = load_graph(config).inputs.features[:50].toarray(), load_graph(config, 512).inputs.features
    assert reduced.shape[1] == 512
    assert np.allclose(reduced[:50] @ reduced[:50].T, z @ z.T, atol=1e-2)
    assert (reduced.max(axis=0) >= -reduced.min(axis=0)).all()

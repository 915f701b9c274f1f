import gc
import weakref

import pytest
import torch
import torch.nn.functional as F
from torch_geometric.nn import GAT, GCN, GATConv, SAGEConv

from fsl import FslError, methods
from fsl.data import GraphDataModule, load
from fsl.data.graphs.graph import Graph
from fsl.encoders import Diffused, Gat, GraphEncoder, Propagated, Sage
from tests.helpers import GRAPH, built, dense_parts, node_task, random_graph
from tests.methods.test_contract import GRAPH_METHODS

NODES = torch.tensor([59, 3, 7, 3, 0])  # The first is isolated, and one comes twice.


def test_sage_is_pygs():
    graph = random_graph()
    ours, layers = Sage(graph, hidden=5, outputs=4).eval(), [SAGEConv(12, 5), SAGEConv(5, 4)]
    with torch.no_grad():
        for layer, (weight, bias) in zip(
            layers, [(ours.first.weight.T, ours.first.bias), ours.second.parameters()], strict=True
        ):
            (own, neighbours), (own_bias, neighbours_bias) = weight.chunk(2), bias.chunk(2)
            neighbours_bias.zero_()  # PyG has one bias.
            layer.load_state_dict({"lin_r.weight": own, "lin_l.weight": neighbours, "lin_l.bias": own_bias})
    expected = layers[1](layers[0](dense_parts(graph)[0], graph.edge_index).relu(), graph.edge_index)
    torch.testing.assert_close(ours(NODES), expected[NODES])


def test_gat_is_pygs():
    graph = random_graph()
    ours, layers = Gat(graph, hidden=3, outputs=4, heads=2).eval(), [GATConv(12, 3, heads=2), GATConv(6, 4)]
    for layer, linear, attention in zip(layers, (ours.first, ours.second), ours.attention, strict=True):
        torch.nn.init.zeros_(linear.bias)  # PyG's comes after the attention.
        weights = {"lin.weight": linear.weight.T if linear is ours.first else linear.weight, "bias": linear.bias}
        layer.load_state_dict(weights | {"att_src": attention.source[None], "att_dst": attention.target[None]})
    expected = layers[1](F.elu(layers[0](dense_parts(graph)[0], graph.edge_index)), graph.edge_index)
    torch.testing.assert_close(ours(NODES), expected[NODES])


def test_a_pyg_module_is_measured_and_left_as_it_was():
    graph, module = random_graph(), GAT(-1, 6, 2, norm="batch_norm")
    encoder = GraphEncoder(module, graph)
    assert encoder.dim == 6 and module.training and not module.norms[0].module.num_batches_tracked
    torch.testing.assert_close(encoder.eval()(NODES), module(dense_parts(graph)[0], graph.edge_index)[NODES])


def test_a_pyg_module_gets_the_edges_weights():
    plain, module = random_graph(), GCN(12, 4, 2)
    weights = 1 + plain.edge_index.sum(dim=0).float()
    encoder = GraphEncoder(module, Graph(plain.features, plain.edge_index, weights))
    torch.testing.assert_close(encoder(NODES), module(dense_parts(plain)[0], plain.edge_index, weights)[NODES])


def test_propagated_rows_are_the_controls():
    graph = random_graph()
    (z, _, a), (task, _) = dense_parts(graph), node_task(graph)
    torch.testing.assert_close(Propagated(graph)(NODES), F.normalize(a @ a @ z)[NODES])
    assert torch.equal(methods.NearestMean(Propagated(graph)).predict(task), methods.NearestMean(graph).predict(task))
    assert Diffused(graph)(NODES).shape == (5, Diffused(graph).dim)


@pytest.mark.parametrize(
    "name",
    ["Smile", "SmileRelease", "ProtoNet", "MetaMix", "Mlti", "MetaInter", "Maml", "MetaGnn", "MetaGps", "Gpn", "Teg"],
)
def test_a_method_trains_the_encoder_that_it_is_given_from_the_weights_that_it_has(name):
    graph = random_graph()
    encoder, way = GraphEncoder(GCN(12, 6, 2), graph), {"way": 3} if name in ("Maml", "MetaGnn", "MetaGps") else {}
    before = [weight.clone() for weight in encoder.parameters()]
    method = getattr(methods, name)(graph, encoder=encoder, **way)
    assert all(map(torch.equal, before, encoder.parameters()))
    sum(method.raw_loss(*node_task(graph)).values()).backward()
    assert encoder.module.convs[0].lin.weight.grad.any()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("method=g_meta encoder=gcn", "has an encoder of its own"),
        ("method=pt_map data=demo_graph encoder=gat", "would keep its random weights"),
        ("encoder=gat method.hidden=64", "hidden=64 is for the method's own encoder"),
        ("encoder=gta", "Did you mean 'gat'"),
        ("data=demo_images encoder=gat", "is for graphs"),
        ("encoder=torch_geometric.nn.GCN encoder.hidden_channels=8", "encoder.num_layers is not set"),
    ],
)
def test_an_encoder_that_would_not_serve_is_refused(words, message):
    with pytest.raises(FslError, match=message):
        built(*GRAPH, *words.split())


@pytest.mark.parametrize("name", GRAPH_METHODS)
def test_a_graph_is_freed_with_its_model(name, monkeypatch):
    monkeypatch.setattr("fsl.data.graphs.load._in_use", weakref.WeakKeyDictionary())  # Other tests may hold one.
    method, data = built(*GRAPH_METHODS[name], "svd_width=17")
    batch = data.batch(0)
    if method.trains:
        method.raw_loss(batch.task, batch.query_labels)
    method.eval().predict(batch.task)
    alive = [weakref.ref(each) for each in (data.graph, getattr(method, "graph", None) or data.graph)]
    del method, data, batch
    if any(each() is not None for each in alive):
        gc.collect()
    assert [each() for each in alive] == [None, None]


def test_a_graph_is_read_once_while_it_is_in_use():
    data = GraphDataModule(load("demo_graph"))
    assert load("demo_graph").inputs is data.graph

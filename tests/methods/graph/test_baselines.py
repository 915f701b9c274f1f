"""For each baseline, a test of the mechanism that defines it."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch_geometric.nn import GCNConv

from fsl import api
from fsl.data.graphs.graph import Graph
from fsl.encoders.subgraphs import induced, top_pagerank, two_hop, two_layers
from fsl.episodes.task import Task
from fsl.methods.base import cross_entropy
from fsl.methods.graph import cosmic, task_subgraphs, x_fnc
from fsl.methods.graph.g_meta import GMeta
from fsl.methods.graph.gpn import Gpn
from fsl.methods.graph.grace import grace_loss
from fsl.methods.graph.meta_gnn import MetaGnn
from fsl.methods.graph.meta_gps import MetaGps
from fsl.methods.graph.teg import Teg, structural_features
from fsl.methods.graph.tlp import Tlp
from fsl.methods.heads.maml import Maml
from fsl.methods.heads.meta_inter import MetaInter
from fsl.methods.heads.metamix import MetaMix
from fsl.methods.heads.mlti import interpolate
from fsl.methods.mixing import Samples
from fsl.methods.prototypes import class_means, prototype_logits
from tests.helpers import GRAPH as SHORT_RUN
from tests.helpers import dense_parts, labelled_task, node_task, random_graph, same_weights, weights

GRAPH = random_graph()
Z, A, A_HAT = dense_parts(GRAPH)


def graph_of(edges, features):
    return Graph.from_edges(sp.csr_array(features.numpy()), np.array(edges).T)


def plain_maml(rows, layers, task, steps, rate, second_order=False):
    """Full-size fast weights, task by task."""

    def logits(nodes, fast):
        x = rows[nodes]
        for weight, bias in zip(fast[::2], fast[1::2], strict=True):
            x = x @ weight + bias
        return x

    answers = []
    for support, labels, query in zip(task.support, task.support_labels, task.query, strict=True):
        fast = layers
        for _ in range(steps):
            slopes = torch.autograd.grad(
                F.cross_entropy(logits(support, fast), labels), fast, create_graph=second_order
            )
            fast = [w - rate * slope for w, slope in zip(fast, slopes, strict=True)]
        answers.append(logits(query, fast))
    return torch.stack(answers)


def assert_same_with_gradients(ours, plain, labels, parameters):
    assert torch.allclose(ours, plain, atol=1e-4)
    gradients = [torch.autograd.grad(cross_entropy(logits, labels), parameters) for logits in (ours, plain)]
    assert all(torch.allclose(a, b, atol=1e-4) for a, b in zip(*gradients, strict=True))


def test_one_maml_step_by_hand():
    model, (task, _) = Maml(GRAPH, 3, inner_steps=1, inner_lr=0.1), node_task(GRAPH, tasks=1)
    w, b, x = model.linear.weight, model.linear.bias, Z[task.support[0]]
    error = ((x @ w + b).softmax(1) - F.one_hot(task.support_labels[0])) / 6
    expected = Z[task.query[0]] @ (w - 0.1 * x.T @ error) + b - 0.1 * error.sum(0)
    assert torch.allclose(model.predict(task)[0], expected, atol=1e-5)
    model.inner_lr = 0
    assert torch.equal(model.predict(task), model.predict(replace(task, support=task.support.flip(1))))


@pytest.mark.parametrize("second_order", [False, True])
def test_maml_in_the_supports_span_is_maml(second_order):
    model, (task, labels) = Maml(GRAPH, 3, 4, 0.5, second_order), node_task(GRAPH)
    layers = list(model.parameters())
    assert_same_with_gradients(model.predict(task), plain_maml(Z, layers, task, 4, 0.5, second_order), labels, layers)


@pytest.mark.parametrize(("length", "rows"), [(None, F.normalize(Z, p=1)), (2, 2 * F.normalize(Z))])
def test_meta_gnn_is_two_layer_maml_on_propagated_rows(length, rows):
    model, (task, labels) = MetaGnn(GRAPH, 3, length=length), node_task(GRAPH)
    layers = [model.first.weight, model.first.bias, model.second.weight.T, model.second.bias]
    plain = plain_maml(A_HAT @ A_HAT @ rows, layers, task, 10, 0.5)
    assert_same_with_gradients(model.predict(task), plain, labels, list(model.parameters()))


@pytest.mark.parametrize("lam", [0, 0.3, 1])
def test_metamix_weights_the_two_labels_by_lambda(lam):
    task, labels = labelled_task(torch.randn(2, 12, 4), way=3, shot=2)
    queries, supports = Samples(task.query, labels), Samples(task.support, task.support_labels)
    logits = prototype_logits(replace(task, query=lam * task.query + (1 - lam) * task.support))
    expected = lam * cross_entropy(logits, labels) + (1 - lam) * cross_entropy(logits, task.support_labels)
    assert torch.allclose(MetaMix(GRAPH).mixed_loss(task, queries, supports, torch.tensor(lam)), expected, atol=1e-5)


def test_mlti_makes_new_classes_of_pairs():
    task, labels = labelled_task(torch.randn(2, 15, 4), way=3, shot=2)
    partner, sigma = torch.tensor([1, 1]), torch.tensor([[2, 0, 1], [1, 2, 0]])
    new, new_labels = interpolate(task, labels, partner, sigma, torch.tensor([0.3, 0.3]))
    for old, mixed in (
        ((task.support, task.support_labels), (new.support, new.support_labels)),
        ((task.query, labels), (new.query, new_labels)),
    ):
        c = class_means(*old, 3)
        assert torch.allclose(class_means(*mixed, 3), 0.3 * c + 0.7 * c[1][sigma], atol=1e-5)
    same, same_labels = interpolate(task, labels, partner, sigma, torch.ones(2))
    assert torch.allclose(
        cross_entropy(prototype_logits(same), same_labels), cross_entropy(prototype_logits(task), labels)
    )


def test_meta_inter_fuses_a_set_by_more_than_its_mean():
    phi, pair = MetaInter(GRAPH, lr=0.001).phi.eval(), 3 * torch.randn(5, 2, 16)
    assert torch.allclose(phi(pair), phi(pair.flip(1)), atol=1e-5)
    assert not torch.allclose(phi(pair), (phi(pair[:, :1]) + phi(pair[:, 1:])) / 2, atol=1e-2)


def test_meta_inters_attention_is_pytorchs():
    block, x = MetaInter(GRAPH, lr=0.001).phi.blocks[0].eval(), torch.randn(5, 2, 16)
    q, k, v = (part.unflatten(-1, (4, 4)).transpose(1, 2) for part in (block.ask(x), *block.offer(x).chunk(2, dim=-1)))
    read = x + F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
    assert torch.allclose(block(*[x.transpose(0, 1)] * 2).transpose(0, 1), read + block.out(read).relu(), atol=1e-5)


def test_only_a_bilevel_step_moves_meta_inters_set_function():
    for steps in (0, 2, 3):
        api.run(*SHORT_RUN, "method=meta_inter", "method.outer_every=3", f"trainer.max_steps={steps}", f"out={steps}")
    start, ordinary, bilevel = (weights(f"{steps}/last.ckpt") for steps in (0, 2, 3))

    def moved(a, b):
        return {name.split(".")[0] for name in a if not torch.equal(a[name], b[name])}

    assert (moved(start, ordinary), moved(ordinary, bilevel)) == ({"encoder", "top"}, {"encoder", "top", "phi"})


def test_meta_inters_hypergradient_is_that_of_one_unrolled_step():
    """With no Neumann term past the first, it is d/dω of L_val(θ − η∇L_train(θ, ω), ω), to first order in θ."""
    model = MetaInter(GRAPH, lr=0.5, hidden=4, dropout=0, neumann_steps=0)
    (task, labels), (held_out, held_labels) = node_task(GRAPH), node_task(GRAPH)
    omega = list(model.phi.parameters())
    torch.manual_seed(1)
    ours = torch.autograd.grad(model.outer_loss(task, labels, held_out, held_labels), omega)

    torch.manual_seed(1)
    inner = sum(model.training_losses(task.map(model.embed), labels, {}).values())
    step = torch.autograd.grad(inner, model.theta, create_graph=True)
    outer = cross_entropy(model.predict(held_out), held_labels)
    v = torch.autograd.grad(outer, model.theta, retain_graph=True)
    unrolled = outer - 0.5 * sum((a * b).sum() for a, b in zip(v, step, strict=True))
    expected = torch.autograd.grad(unrolled, omega, materialize_grads=True)
    assert all(torch.allclose(a, b, atol=1e-6) for a, b in zip(ours, expected, strict=True))


def test_gpn_weights_support_nodes_by_score_and_degree():
    model = Gpn(GRAPH, hidden=2).eval()
    first, second = model.encoder.first, model.encoder.second
    dense = A_HAT @ (A_HAT @ Z @ first.weight + first.bias).relu() @ second.weight.T + second.bias
    assert torch.allclose(model.embed(torch.arange(60))[:, :-1], dense, atol=1e-5)

    nodes = torch.stack([GRAPH.degree.argmax(), torch.tensor(59)])  # a hub and an isolated node
    for score in (0.0, 1.0):
        model.score.load_state_dict({"weight": torch.zeros(1, 2), "bias": torch.tensor([score])})
        support = torch.cat([torch.eye(2), model.embed(nodes)[:, -1:]], dim=1)[None]
        shares = model.prototypes(Task(support, torch.zeros(1, 2, dtype=torch.long), support, 1))[0, 0]
        hub = torch.sigmoid(score * GRAPH.degree.max().log())
        assert torch.allclose(shares, torch.stack([hub, torch.tensor(0.5)]) / (hub + 0.5))


def inside(graph, nodes):
    """Â of the subgraph on these nodes, with zeros for the rest of the graph."""
    member = torch.zeros(len(graph)).index_fill(0, torch.as_tensor(nodes).long(), 1)
    a = (torch.from_numpy(graph.adjacency.toarray()) + torch.eye(len(graph))) * member * member[:, None]
    scale = a.sum(1).clamp_min(1).rsqrt()
    return scale[:, None] * a * scale


def test_g_meta_sees_its_subgraph_and_nothing_beyond():
    path, z = [(0, 1), (1, 2), (3, 4)], torch.rand(5, 4)

    def centre(edges):
        graph, centres = graph_of(edges, z), np.array([0])
        return [layer.toarray().tolist() for layer in two_layers(graph, centres, two_hop(graph, centres, 9))]

    assert centre(path) == centre([*path, (2, 3)]) != centre([*path, (1, 3)])


@pytest.mark.parametrize(
    ("size", "most_products", "weighted", "dense", "steps"),
    [(1000, 2**19, False, False, 3), (4, 0, True, False, 3), (1000, 2**19, False, True, 1), (4, 0, False, True, 2)],
)
def test_g_meta_in_the_supports_span_adapts_every_weight(size, most_products, weighted, dense, steps, monkeypatch):
    monkeypatch.setattr(task_subgraphs, "MOST_PRODUCTS", most_products)
    edges = GRAPH.edge_index.numpy()
    graph = Graph.from_edges(Z.numpy() if dense else GRAPH.features, edges, 1 + weighted * (edges.sum(0) % 3))
    model, (task, labels) = GMeta(graph, 3, 16, 0.3, inner_steps=steps, subgraph_size=size), node_task(graph)

    def centres(nodes, w1, b1, w2, b2, w3, b3):
        each = [(v, inside(graph, two_hop(graph, np.array([v]), size).indices)) for v in nodes.tolist()]
        return (torch.stack([a[v] @ (a @ Z @ w1 + b1).relu() for v, a in each]) @ w2 + b2).relu() @ w3 + b3

    plain = []
    for support, classes, query in zip(task.support, task.support_labels, task.query, strict=True):
        fast = list(model.weights)
        for _ in range(steps):
            z = centres(support, *fast)
            prototypes = class_means(z, classes, 3)
            loss = F.cross_entropy(-(z[:, None] - prototypes).square().sum(-1), classes)
            slopes = torch.autograd.grad(loss, fast, retain_graph=True)
            fast = [w - 0.3 * slope for w, slope in zip(fast, slopes, strict=True)]
        plain.append(-(centres(query, *fast)[:, None] - prototypes).square().sum(-1))
    assert_same_with_gradients(model.predict(task), torch.stack(plain), labels, list(model.weights))


def test_subgraphs_keep_their_centre_and_their_size():
    hub = int(GRAPH.degree.argmax())
    sampled, (ranked, alone) = two_hop(GRAPH, np.array([hub]), 4), top_pagerank(GRAPH, [hub, 59], 4)
    x = home = torch.eye(60)[hub]
    for _ in range(10):
        x = 0.15 * home + 0.85 * A @ (x / A.sum(1).clamp_min(1))
    assert (sampled[0, hub], sampled.nnz, alone.tolist()) == (1, 5, [59, -1, -1, -1])
    assert ranked.tolist() == (x / A.sum(1).clamp_min(1) + home).topk(4).indices.tolist()
    expected = np.stack([inside(GRAPH, ranked)[ranked][:, ranked], np.eye(4)])
    assert induced(GRAPH, np.stack([ranked, alone])) == pytest.approx(expected, abs=1e-6)


def test_meta_gps_adapts_its_head_as_maml_does():
    model, (task, labels) = MetaGps(GRAPH, 3), node_task(GRAPH)
    u, theta, _ = model.start(task.map(model.embed))
    for _ in range(5):
        loss = 2 * cross_entropy(u.support @ theta, task.support_labels)
        theta = theta - 0.5 * torch.autograd.grad(loss, theta, retain_graph=True)[0]
    assert_same_with_gradients(model.predict(task), u.query @ theta, labels, list(model.parameters()))


def test_meta_gps_tailors_its_start_to_the_task():
    model, (task, _) = MetaGps(GRAPH, 3, identity_start=False), node_task(GRAPH)

    def normalised(a):
        scale = a.sum(1).clamp_min(1).rsqrt()
        return scale[:, None] * a * scale

    operator = (normalised(A) + normalised((A @ A - A - torch.eye(60) > 0).float())) / 2
    assert torch.allclose(model.embed(torch.arange(60)), operator @ (Z @ model.linear.weight), atol=1e-5)
    first, second = model.start(task.map(model.embed))[1]
    assert not torch.allclose(first, second)
    for generator in (model.scale, model.shift):
        torch.nn.init.zeros_(generator.weight)
    assert torch.equal(model.start(task.map(model.embed))[1][0, :3], model.head.weight.T)


def test_x_fnc_adapts_to_the_support_and_ten_true_pseudo_labels(monkeypatch):
    clique = torch.arange(24) // 8
    edges = [(u, v) for u, v in combinations(range(24), 2) if clique[u] == clique[v]]
    model = x_fnc.XFnc(graph_of(edges, F.one_hot(clique).float()), way=3, inner_steps=1)
    seen, adapted = [], model.adapted
    monkeypatch.setattr(model, "adapted", lambda supports: seen.append(len(supports[0].labels)) or adapted(supports))
    support = torch.tensor([0, 1, 8, 9, 16, 17])
    model.predict(Task(support[None], clique[support][None], torch.tensor([[5]]), 3))
    nodes, labels = model.pseudo_label(model.inputs(), support.numpy(), clique[support])
    assert seen == [len(set(nodes))] == [6 + 10]
    assert torch.equal(labels, clique[nodes])


def test_x_fnc_scales_signed_features_without_an_offset():
    graph = Graph(np.array([[-1, 5], [3, 5], [0, 5]], dtype=np.float32), torch.tensor([[0, 1], [1, 0]]))
    assert x_fnc.XFnc(graph, 3).graph.features.tolist() == [[-0.25, 5], [0.75, 5], [0, 5]]


def test_x_fncs_dropout_is_fair_and_independent_within_a_draw():
    torch.manual_seed(0)
    masks = x_fnc.dropout(torch.device("cpu"), 4001, 3, 8).flatten(1)
    assert masks.unique().tolist() == [0, 2]
    assert torch.allclose(masks.mean(dim=0), torch.ones(24), atol=0.07)
    assert torch.allclose(masks.T.cov(), torch.eye(24), atol=0.07)


def test_x_fnc_corrupts_a_tenth_of_the_nodes_and_edges_afresh_but_never_a_centre(monkeypatch):
    """On one edge, g's first layer gets half the centre's row, and half its neighbour's, or of noise, or nothing."""
    torch.manual_seed(0)
    model, seen = x_fnc.XFnc(graph_of([(0, 1)], torch.eye(2)), 2, hidden=2, inner_steps=4000), []
    model.g[0].register_forward_pre_hook(lambda _, given: seen.append(2 * given[0]))
    model.corrupt(torch.tensor([[10.0, 0], [0, 10]]), np.array([0]))
    own, other = seen[0][:, model.mean.matrix[[0]].indices.tolist().index(0)].T
    noise = other[(other > 0) & (other < 1)]
    assert ((own >= 10) & (own < 11)).all()
    assert [(other == 0).sum() / 4000, len(noise) / 4000] == pytest.approx([0.1, 0.09], abs=0.015)
    assert len(noise.unique()) == len(noise)


def test_x_fnc_adapts_tasks_together_as_dense_layers_do_one_by_one(monkeypatch):
    mask = 2.0 * (torch.arange(64) % 3 > 0)  # It drops the same columns at every node and step.
    monkeypatch.setattr(x_fnc, "dropout", lambda _, *shape: mask.expand(shape))
    monkeypatch.setattr(x_fnc, "CORRUPTION", 0)
    # Asked for more pseudo-labels than there are, the tasks differ in size.
    model, (task, labels) = x_fnc.XFnc(GRAPH, 3, pseudo_labels=60, inner_steps=3, length=4), node_task(GRAPH, tasks=4)
    taught, pseudo_label = [], model.pseudo_label
    monkeypatch.setattr(model, "pseudo_label", lambda *given: taught.append(pseudo_label(*given)) or taught[-1])
    ours, mean, e = model.predict(task), F.normalize(A + torch.eye(60), p=1), model.inputs()
    assert len({len(nodes) for nodes, _ in taught}) > 1

    def gcn(w1, b1, w2, b2, kept=mask):
        return F.linear(mean @ (F.linear(mean @ e, w1, b1).relu() * kept), w2, b2)

    plain, learned = [], [*model.f.parameters(), *model.classifier.parameters()]
    for (nodes, classes), query in zip(taught, task.query, strict=True):
        fast = learned
        for _ in range(3):
            h = gcn(*fast[:4])[nodes]
            agreement = F.cosine_similarity(model.predictor(h), gcn(*model.g.parameters())[nodes]).mean()
            slopes = torch.autograd.grad(F.cross_entropy(F.linear(h, *fast[4:]), classes) - agreement, fast)
            fast = [w - 0.1 * slope for w, slope in zip(fast, slopes, strict=True)]
        plain.append(F.linear(gcn(*fast[:4], kept=1)[query], *fast[4:]))
    assert_same_with_gradients(ours, torch.stack(plain), labels, [*learned, model.linear.weight])


def test_cosmic_contrasts_real_and_mixed_classes_without_queries(monkeypatch):
    model, (task, labels) = cosmic.Cosmic(GRAPH, hidden=8, subgraph_size=5), node_task(GRAPH, tasks=1)
    seen, contrast = [], cosmic.supervised_contrast
    monkeypatch.setattr(cosmic, "supervised_contrast", lambda *given: seen.append(given) or contrast(*given))
    losses = []
    for query in (task.query, task.query.flip(1) // 2):
        torch.manual_seed(0)
        losses.append(model.raw_loss(replace(task, query=query), labels)["contrast"])
    views, view_labels, _ = seen[0]
    assert losses[0] == losses[1]
    assert view_labels.bincount().tolist() == [2 * 2] * 6  # two views of two shots, for twice three classes
    assert torch.allclose(views[:6], model.embed(task.support[0]), atol=1e-5)


def test_the_contrastive_losses_by_hand():
    # Each view has one positive at similarity 1, and two negatives at 0.
    expected = -torch.tensor(torch.e / (torch.e + 2)).log()
    assert torch.allclose(
        cosmic.supervised_contrast(torch.eye(2).repeat(2, 1), torch.tensor([0, 1, 0, 1]), 1), expected
    )
    assert torch.allclose(grace_loss(torch.eye(2), torch.eye(2), 1), expected)


def test_tlps_encoder_is_pygs_gcn():
    model, x = Tlp(GRAPH, hidden=4), Z
    for weight, bias in zip(model.weights, model.biases, strict=True):
        layer = GCNConv(*weight.shape)
        layer.load_state_dict({"lin.weight": weight.T, "bias": bias})
        x = layer(x, GRAPH.edge_index).relu()
    assert torch.allclose(model.encode(torch.arange(60)), x, atol=1e-5)


def test_tlp_is_the_same_for_every_pool_and_trains_once(tmp_path, monkeypatch):
    words = [*SHORT_RUN, "method=tlp", "budget=quick", "trainer.max_steps=2"]
    for cache, tasks in (("one", 5), ("two", 20)):
        monkeypatch.setenv("FSL_CACHE_DIR", str(tmp_path / cache))
        api.run(*words, f"task.train_tasks={tasks}", f"out={tasks}")
    monkeypatch.setattr(Tlp, "raw_loss", None)
    assert api.run(*words, "task.train_tasks=10", "out=10")["steps"] == 2
    assert same_weights("5", "20")
    assert same_weights("10", "20")
    assert Path("10/metrics.csv").read_text() == Path("20/metrics.csv").read_text()


def test_teg_turns_and_shifts_with_its_input():
    model = Teg(GRAPH, hidden=8)
    for layer in model.layers:  # At its start the network is almost the identity, which would pass trivially.
        torch.nn.init.normal_(layer.pull[-1].weight)
    x, s = (labelled_task(torch.randn(2, 12, dim), 3, 2)[0] for dim in (8, 16))
    turn, shift = torch.linalg.qr(torch.randn(8, 8)).Q, torch.randn(8)
    out, moved = model.adapted(x, s), model.adapted(x.with_items(x.items @ turn + shift), s)
    assert (out.items - x.items).abs().max() > 0.1
    assert torch.allclose(moved.items, out.items @ turn + shift, atol=1e-3)
    assert torch.allclose(prototype_logits(moved), prototype_logits(out), atol=1e-2)


def test_tegs_anchors_reach_fewer_nodes_each():
    assert (structural_features(GRAPH, 0) == 0.5).sum(0).tolist() == [30, 15, 7, 3] + [1] * 12

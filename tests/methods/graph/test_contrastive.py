"""The fast forms of TLP's loss, its encoder and the linear probe agree with the literal ones."""

import pytest
import torch
import torch.nn.functional as F
from sklearn.linear_model import LogisticRegression

from fsl.data.graphs.graph import Graph, normalise
from fsl.methods.graph import grace
from fsl.methods.graph.probe import logistic_probe
from fsl.methods.graph.tlp import Tlp
from tests.helpers import dense_parts, labelled_task, random_graph


@pytest.mark.parametrize("temperature", [0.7, grace.LOWEST_TEMPERATURE, 0.005])
@pytest.mark.parametrize(("tile", "stored"), [(512, 2**26), (64, 2**26), (64, 3 * 64**2), (64, 0)])
def test_graces_loss_by_tiles_is_the_whole_matrixs(tile, stored, temperature, monkeypatch):
    monkeypatch.setattr(grace, "CPU_TILE", tile)
    monkeypatch.setattr(grace, "MOST_STORED", stored)
    z = F.normalize(torch.randn(300, 8)).requires_grad_()
    logits = (z.double() @ z.double().T / temperature).fill_diagonal_(-torch.inf)
    literal, ours = F.cross_entropy(logits, torch.arange(300).roll(150)), grace.grace_loss(*z.chunk(2), temperature)
    assert ours.item() == pytest.approx(literal.item(), rel=1e-5)
    gradients = (torch.autograd.grad(2 * temperature * loss, z)[0] for loss in (ours, literal))
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_graces_loss_is_finite_at_the_extremes_of_the_cosine(sign):
    u = torch.ones(1, 1, requires_grad=True)
    loss = grace.grace_loss(u, sign * u, grace.LOWEST_TEMPERATURE)
    assert loss.item() == pytest.approx(0, abs=1e-4)  # The other view is the only candidate.
    assert torch.autograd.grad(loss, u)[0].isfinite().all()


@pytest.mark.parametrize("dense", [False, True])
def test_tlps_view_of_some_nodes_is_the_whole_graphs(dense):
    graph = random_graph()
    z, edges, nodes = dense_parts(graph)[0], graph.edge_index, torch.tensor([7, 59, 3, 20])
    model = Tlp(Graph(z.numpy(), edges) if dense else graph, hidden=4)
    (w1, w2), (b1, b2) = model.weights, [torch.nn.init.normal_(bias, std=0.1) for bias in model.biases]
    torch.manual_seed(1)
    ours = model.encode(nodes, drop_edges=0.4, drop_features=0.3)
    torch.manual_seed(1)
    a = torch.from_numpy(normalise(edges[:, torch.rand(edges.shape[1]) >= 0.4], len(graph)).toarray())
    masked = z * (torch.rand(z.shape[1]) >= 0.3)
    literal = (a @ (a @ masked @ w1 + b1).relu() @ w2 + b2).relu()[nodes]
    torch.testing.assert_close(ours, literal)
    torch.testing.assert_close(*(torch.autograd.grad(h.square().sum(), [w1, b1, w2, b2]) for h in (ours, literal)))


@pytest.mark.parametrize("way", [2, 5])
def test_the_probe_is_scikit_learns_logistic_regression(way):
    task, _ = labelled_task(torch.rand(3, 8 * way, 32), way=way, shot=4)
    for x, y, query, ours in zip(task.support, task.support_labels, task.query, logistic_probe(task, 500), strict=True):
        theirs = LogisticRegression(max_iter=500).fit(x.numpy(), y.numpy()).predict_proba(query.numpy())
        # With two classes the parameters differ, so the two solvers stop at slightly different points.
        assert ours.exp().numpy() == pytest.approx(theirs, abs=3e-3 if way == 2 else 1e-4)

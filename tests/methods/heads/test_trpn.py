from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from fsl import FslError
from fsl.methods.heads.trpn import Trpn
from tests.helpers import labelled_task, plain_features

DIM, QUERIES = 4, 3


def trpn(**settings):
    model = Trpn(plain_features(DIM), QUERIES, phi_hidden=(8, 6), scorer_hidden=(7, 5), **settings)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_(std=0.5)
    return model


def semi_task():
    """Three classes with two labelled supports each, and two unlabelled ones."""
    task, labels = labelled_task(torch.randn(2, 6 + QUERIES, DIM), way=3, shot=2)
    support = torch.cat([task.support, torch.randn(2, 2, DIM)], dim=1)
    return replace(task, support=support, support_labels=F.pad(task.support_labels, (0, 2), value=-1)), labels


def literal_scores(model, support, labels, query):
    """One episode, with every concatenation written out: (queries, nodes)."""

    def propagate(dominant, node_labels, shared):
        n = len(dominant)
        a = torch.empty(n, n)
        for i in range(n):
            for j in range(n):
                phi = model.phi(torch.cat([dominant[i], dominant[j]])).sigmoid()
                if min(node_labels[i], node_labels[j]) < 0:
                    a[i, j] = phi
                else:
                    a[i, j] = 1 if node_labels[i] == node_labels[j] else -phi * model.uniqueness
        if model.normalised:
            d = torch.diag((a + torch.eye(n)).abs().sum(1) ** -0.5)
            a = d @ (a + torch.eye(n)) @ d
        v = torch.stack([torch.cat([g, shared]) for g in dominant])
        return torch.relu(a @ v @ model.propagation.weight.T + model.propagation.bias)

    def graph(queries):
        pseudo = list(queries) if model.pseudo_nodes else []
        return [*support, *pseudo], [*labels, *[-1] * len(pseudo)]

    if not model.transductive:
        return torch.stack([model.phi(propagate(*graph([q]), q)) for q in query])
    if model.relational_nodes:
        return model.scorer(propagate(*graph(query), query.flatten())).T
    v = propagate(*graph(query), torch.empty(0))
    return torch.stack([torch.stack([model.pair_scorer(torch.cat([q, n])) for n in v]) for q in v[len(support) :]])


VARIANTS = [
    {},
    {"adjacency": "raw"},
    {"transductive": False},
    {"transductive": False, "pseudo_nodes": False},
    {"pseudo_nodes": False},
    {"uniqueness": False},
    {"relational_nodes": False},
    {"phi_pairs": "support", "phi_loss": 0.5},
]


@pytest.mark.parametrize("settings", VARIANTS, ids=str)
def test_scores_vote_and_loss_match_the_literal_form(settings):
    model, (task, query_labels) = trpn(**settings), semi_task()
    node_terms, phi_terms = [], []
    for t in range(2):
        labels, g = task.support_labels[t].tolist(), task.items[t]
        scores = literal_scores(model, task.support[t], labels, task.query[t])
        assert torch.allclose(model.relate(task).scores[t], scores, atol=1e-4)
        votes = scores[:, :6].sigmoid().view(QUERIES, 3, 2).sum(-1)
        assert torch.allclose(model(task)[t].softmax(-1), votes / votes.sum(-1, keepdim=True), atol=1e-5)

        truth = labels + query_labels[t].tolist()
        for q in range(QUERIES):
            nodes = truth if model.transductive else [*labels, truth[8 + q]]
            node_terms += [(s, y == truth[8 + q]) for s, y in zip(scores[q], nodes, strict=False) if y >= 0]
        taught = [i for i in range(len(truth) if model.phi_pairs == "all" else 8) if truth[i] >= 0]
        phi_terms += [(model.phi(torch.cat([g[i], g[j]])), truth[i] == truth[j]) for i in taught for j in taught]

    parts = model.loss(task, query_labels)
    for name, terms, weight in (("nodes", node_terms, 1), ("phi", phi_terms, model.phi_loss)):
        expected = torch.stack([F.softplus(-logit if same else logit) for logit, same in terms]).mean()
        assert torch.allclose(parts[name], weight * expected, atol=1e-4)


def test_other_query_counts_are_scored_in_groups():
    model = trpn()
    task, _ = labelled_task(torch.randn(2, 3 + 7, DIM), way=3, shot=1)
    groups = [model(replace(task, query=task.query[:, group])) for group in ([0, 1, 2], [3, 4, 5], [6, 0, 1])]
    assert torch.allclose(model(task), torch.cat(groups, dim=1)[:, :7], atol=1e-5)
    assert model(replace(task, query=task.query[:, :1])).shape == (2, 1, 3)


def test_rows_that_sum_below_zero_stay_finite():
    labels = torch.arange(5).repeat_interleave(5)
    a = trpn().adjacency(torch.zeros(25, 25), labels)
    # Each row of A + I is 2, four ones and twenty times −½: −4 in all, and 16 in absolute value.
    assert torch.allclose(a.sum(1), torch.tensor(-4 / 16))


def test_the_default_head_has_the_widths_of_the_paper():
    shapes = [tuple(p.shape) for p in Trpn(plain_features(128), 5).parameters() if p.ndim == 2]
    assert shapes == [(640, 256), (320, 640), (1, 320), (768, 768), (320, 768), (160, 320), (5, 160)]


@pytest.mark.parametrize("settings", [{}, {"transductive": False}, {"pseudo_nodes": False}], ids=str)
@pytest.mark.parametrize("init", ["differences", "random"])
def test_a_new_head_reads_only_differences_unless_it_starts_at_random(init, settings):
    model, (task, _) = Trpn(plain_features(DIM), QUERIES, init=init, **settings), semi_task()
    shifted = task.with_items(task.items + 3 * torch.randn(DIM))
    for before, after in zip(model.relate(task), model.relate(shifted), strict=True):
        assert torch.allclose(before, after, atol=1e-5) == (init == "differences")


def test_a_head_that_starts_from_differences_learns_to_compare_sooner():
    def episodes(count):
        task, _ = labelled_task(torch.randn(count, 3, 64).repeat(1, 2, 1) + 0.7 * torch.randn(count, 6, 64), 3, 1)
        return task, task.support_labels

    def accuracy(init):
        model = Trpn(plain_features(64), QUERIES, phi_hidden=(64, 16), scorer_hidden=(32, 16), init=init)
        optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
        for _ in range(60):
            task, labels = episodes(20)
            order = torch.randperm(QUERIES)  # Otherwise a query's position would give its class away.
            optimizer.zero_grad()
            sum(model.loss(replace(task, query=task.query[:, order]), labels[:, order]).values()).backward()
            optimizer.step()
        task, labels = episodes(300)
        return (model(task).argmax(dim=-1) == labels).float().mean()

    assert accuracy("differences") > accuracy("random") + 0.15


@pytest.mark.parametrize("queries", [1, 2, 7])
def test_the_tied_head_is_equivariant_to_any_number_of_queries(queries):
    model, order = trpn(tied=True), torch.arange(queries).roll(1)
    task = replace(semi_task()[0], query=torch.randn(2, queries, DIM))
    scores, moved = (model.relate(each).scores for each in (task, replace(task, query=task.query[:, order])))
    assert scores.shape == (2, queries, 8 + queries) and model.in_groups(task) is task
    assert torch.allclose(scores[:, order][..., [*range(8), *8 + order]], moved, atol=1e-3)


def test_tied_queries_affect_one_another_and_no_direction_of_the_features_is_special():
    model, (task, _) = trpn(tied=True), semi_task()
    scores = model.relate(task).scores
    other_queries = torch.cat([task.query[:, :1], torch.randn(2, QUERIES - 1, DIM)], dim=1)
    assert (model.relate(replace(task, query=other_queries)).scores - scores)[:, 0, :8].abs().max() > 0.1
    turned = task.with_items(task.items @ torch.linalg.qr(torch.randn(DIM, DIM)).Q)
    assert torch.allclose(model.relate(turned).scores, scores, atol=1e-3)


@pytest.mark.parametrize("settings", VARIANTS[1:], ids=str)
def test_a_setting_changes_the_tied_head_or_is_refused(settings):
    if {"transductive", "relational_nodes"} & settings.keys():
        with pytest.raises(FslError, match="tied=True shares weights among the queries"):
            trpn(tied=True, **settings)
        return
    usual, changed, (task, labels) = trpn(tied=True), trpn(tied=True, **settings), semi_task()
    changed.load_state_dict(usual.state_dict())
    assert not torch.isclose(*(sum(model.loss(task, labels).values()) for model in (usual, changed)))


def test_the_tied_head_learns_that_balanced_queries_share_no_class():
    def episodes(count):
        task, _ = labelled_task(torch.randn(count, 3, 16).repeat(1, 2, 1) + 1.2 * torch.randn(count, 6, 16), 3, 1)
        return task, task.support_labels  # The head cannot see that the queries are in order.

    model = Trpn(plain_features(16), tied=True, phi_hidden=(8, 8), scorer_hidden=(16, 16))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(150):
        optimizer.zero_grad()
        sum(model.loss(*episodes(32)).values()).backward()
        optimizer.step()
    task, labels = episodes(1000)
    nearest = F.normalize(task.query, dim=-1) @ F.normalize(task.support, dim=-1).mT
    ours, control = ((scores.argmax(dim=-1) == labels).float().mean() for scores in (model(task), nearest))
    assert ours > control + 0.03

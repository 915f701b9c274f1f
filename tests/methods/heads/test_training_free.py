"""The heads that fit each task agree with slow, literal versions of their equations, and with scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from sklearn.linear_model import LogisticRegression

from fsl.data import FeatureDataModule
from fsl.data.seen import refuse_seen
from fsl.encoders import Vectors
from fsl.episodes.task import Task
from fsl.errors import FslError
from fsl.methods import Bavardage, BdCspn, LaplacianShot, LinearProbe, MatchingNet, SoftKMeans, Tim, Tpn, contract
from tests.helpers import clustered_vectors
from tests.methods.heads.test_comparisons import ENCODER, accuracy, clusters

LABELS = torch.tensor([0, 1, 2, 0, 1, 0])
Y = F.one_hot(LABELS).float()


@pytest.fixture
def task():
    """One task, with unequal shots."""
    x = F.normalize(torch.randn(3, 8)[torch.cat([LABELS, torch.arange(12) % 3])] + torch.randn(18, 8), dim=-1)
    return Task(x[None, :6], LABELS[None], x[None, 6:], 3)


def literal_kmeans(x, sharpness, steps):
    centres = Y.T @ x[:6] / Y.sum(0)[:, None]
    for _ in range(steps + 1):
        shares = torch.cat([Y, (-sharpness * torch.cdist(x[6:], centres) ** 2).softmax(1)])
        centres = shares.T @ x / shares.sum(0)[:, None]
    return shares


def test_soft_kmeans_follows_its_equations(task):
    torch.testing.assert_close(SoftKMeans(ENCODER)(task)[0].softmax(1), literal_kmeans(task.items[0], 5, 30)[6:])


def test_bavardage_follows_its_equations_with_their_projection(task):
    classes = torch.arange(200) % 4
    base = torch.randn(4, 8)[classes] + torch.randn(200, 8) * torch.logspace(-2, -0.5, 8)
    method = Bavardage(ENCODER, sharpness=0.3)
    method.fit_training_classes(base, classes)

    within = sum(torch.cov(base[classes == c].T, correction=0) for c in range(4)) / 4
    values, vectors = torch.linalg.eigh(60 * within)
    assert values.rsqrt().min() < 5 < values.rsqrt().max()
    x, shares = task.items[0] @ vectors * values.rsqrt().clamp_max(5), literal_kmeans(task.items[0], 10, 5)
    for _ in range(5):
        beta, alpha = 10 + shares.sum(0), 2 + shares[6:].sum(0)
        centres = shares.T @ x / beta[:, None]
        u = x @ torch.linalg.qr((centres[1:] - centres[0]).T).Q
        fit = -0.3 / 2 * torch.cdist(u, shares.T @ u / beta[:, None]) ** 2 - 2 / (2 * beta)
        shares = torch.cat([Y, (alpha.digamma() - alpha.sum().digamma() + fit)[6:].softmax(1)])
    torch.testing.assert_close(method(task)[0].softmax(1), shares[6:], atol=1e-4, rtol=0)


def test_bavardage_studies_the_training_classes_once_and_is_not_tested_on_them():
    features, labels = clustered_vectors()
    features[:, 0] += 3 * np.random.default_rng(0).normal(size=len(labels))
    method, first = Bavardage(Vectors(12)), FeatureDataModule(features, labels, way=3)
    first.serve(method)
    assert method.covariance.directions[0, 0].abs() > 0.9
    fitted, other = method.covariance.variances.clone(), FeatureDataModule(features, labels, way=3, seed=1)
    other.serve(method)
    assert torch.equal(method.covariance.variances, fitted)
    with pytest.raises(FslError):
        refuse_seen(method.seen_classes, other)


def test_bavardage_lets_no_class_take_over_where_classes_overlap():
    rng, labels = np.random.default_rng(0), np.arange(30).repeat(30)
    features = (0.5 * rng.normal(size=(30, 8))[labels] + rng.normal(size=(900, 8))).astype("f4")
    data, method = FeatureDataModule(features, labels, shot=5, query=15, test_episodes=20), Bavardage(Vectors(8))
    data.serve(method)
    answers = method.predict(data.task("test", data.test_episodes())).argmax(-1)
    assert F.one_hot(answers).float().mean(1).amax(1).mean() < 0.5


def test_with_a_pool_bavardage_reads_only_the_pools_labels(monkeypatch):
    labels, shown = clustered_vectors()[1], []
    data = FeatureDataModule(np.eye(len(labels)), labels, way=3, shot=2, train_tasks=2, labelled=0.5)
    monkeypatch.setattr(Bavardage, "fit_training_classes", lambda _, x, classes: shown.extend([x.argmax(1), classes]))
    data.serve(Bavardage(Vectors(len(labels))))
    pool = data.pool
    assert set(shown[0].tolist()) == {*pool.support[pool.support_labels >= 0].tolist(), *pool.query.flatten().tolist()}
    assert np.array_equal(labels[shown[0], None] == labels[shown[0]], shown[1][:, None] == shown[1])


@pytest.mark.parametrize("penalty", [1.0, 0.1])
def test_the_linear_probe_is_scikit_learns(task, penalty):
    theirs = LogisticRegression(C=1 / penalty, tol=1e-8).fit(task.support[0].double(), LABELS)
    ours = LinearProbe(ENCODER, penalty)(task)[0].softmax(1)
    np.testing.assert_allclose(ours, theirs.predict_proba(task.query[0].double()), atol=1e-3)


def test_tpn_is_the_limit_of_spreading_labels(task):
    x = 3 * task.items[0]
    weights = (-((x[:, None] - x) ** 2).mean(2) / 2).exp()
    kept = torch.zeros(18, 18).scatter(1, weights.topk(4).indices, 1)
    weights *= (kept + kept.T) > 0
    spread = weights / (weights.sum(0) * weights.sum(1)[:, None]).sqrt()
    scores = start = torch.cat([Y, torch.zeros(12, 3)])
    for _ in range(200):
        scores = 0.9 * spread @ scores + start
    ours = Tpn(ENCODER, neighbours=4, alpha=0.9)(task.with_items(x[None]))
    torch.testing.assert_close(ours[0], scores[6:], atol=1e-4, rtol=0)


@pytest.mark.parametrize("cls", [MatchingNet, Tpn])
def test_training_lowers_the_loss(cls):
    method, (task, labels), losses = cls(ENCODER), clusters(16, 9, noise=0.7), []
    optimizer = torch.optim.Adam(method.parameters(), 0.03)
    for _ in range(20):
        optimizer.zero_grad()
        losses.append(sum(method.raw_loss(task, labels).values()))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < 0.95 * losses[0]


@pytest.mark.parametrize(
    "method", [BdCspn(ENCODER), SoftKMeans(ENCODER), Bavardage(ENCODER), Tim(ENCODER, 15, 50, 3e-3)]
)
def test_the_queries_help(method):
    task, labels = clusters(100, 45, noise=0.7)
    assert accuracy(method, task, labels) > accuracy(SoftKMeans(ENCODER, steps=0), task, labels) + 0.01


HEADS = [Bavardage, BdCspn, LaplacianShot, LinearProbe, MatchingNet, SoftKMeans, lambda e: Tim(e, steps=5), Tpn]


@pytest.mark.parametrize("make", HEADS)
def test_unlabelled_supports_a_lone_query_and_empty_vectors_are_handled(make):
    method = make(ENCODER).eval()
    task = Task(torch.randn(2, 5, 8), torch.tensor([[0, 1, 2, -1, -1]] * 2), torch.randn(2, 6, 8), 3)
    for check in contract.CHECKS:
        check(method, task)
    for odd in (replace(task, query=task.query[:, :1]), task.with_items(0 * task.items)):
        assert method.predict(odd).isfinite().all()


@pytest.mark.parametrize("cls", [LinearProbe, MatchingNet])
def test_an_inductive_head_ignores_unlabelled_supports(cls, task):
    more = Task(task.items[:, :8], F.pad(task.support_labels, (0, 2), value=-1), task.query, 3)
    torch.testing.assert_close(cls(ENCODER)(more), cls(ENCODER)(task))

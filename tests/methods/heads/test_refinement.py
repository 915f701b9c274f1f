import pytest
import torch
import torch.nn.functional as F

from fsl import FslError
from fsl.data import FeatureDataModule
from fsl.encoders import Vectors
from fsl.episodes.task import Task
from fsl.methods import Trpn
from fsl.methods.heads.covariance import WithinClassCovariance
from fsl.methods.heads.refinement import class_statistics
from fsl.methods.prototypes import membership, prototype_logits
from tests.helpers import labelled_task, plain_features

SMALL = {"tied": True, "phi_hidden": (4, 4), "scorer_hidden": (4, 4)}


def test_a_query_is_left_out_of_the_class_that_it_is_compared_with():
    similarity = torch.randn(7, 7)
    similarity = (similarity + similarity.T).fill_diagonal_(0)
    labels, assignments = membership(torch.tensor([0, 0, 1, -1]), 2), torch.randn(3, 2).softmax(dim=-1)
    statistics = class_statistics(similarity[None], labels[None], assignments[None])[0]
    for query in range(3):
        others = [each for each in range(3) if each != query]
        for c, supports in enumerate(([0, 1], [2])):
            weights = assignments[others, c]
            to_queries = similarity[4 + query, 4:][others] @ weights / (weights.sum() + 1)
            assert torch.isclose(statistics[query, c, 0], similarity[4 + query, supports].mean())
            assert torch.isclose(statistics[query, c, 2], to_queries, atol=1e-6)


def test_refinement_learns_to_use_the_clusters_of_unbalanced_queries():
    def episodes(count):
        centres, proportions = torch.randn(count, 3, 16), torch.distributions.Dirichlet(torch.ones(3)).sample([count])
        labels = torch.cat([torch.arange(3).expand(count, -1), proportions.multinomial(20, replacement=True)], dim=1)
        x = centres.take_along_dim(labels.unsqueeze(-1), dim=1) + 1.2 * torch.randn(count, 23, 16)
        x = F.normalize(x, dim=-1)
        return Task(x[:, :3], labels[:, :3], x[:, 3:], way=3), labels[:, 3:]

    model = Trpn(plain_features(16), refinements=2, **SMALL)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(80):
        optimizer.zero_grad()
        sum(model.loss(*episodes(8)).values()).backward()
        optimizer.step()
    task, labels = episodes(200)
    ours, control = ((x.argmax(dim=-1) == labels).float().mean() for x in (model(task), prototype_logits(task)))
    assert ours > control + 0.04


def test_refinement_needs_the_tied_head():
    with pytest.raises(FslError, match="refinements=2 needs tied=True"):
        Trpn(plain_features(4), queries=5, refinements=2)


def test_whitening_divides_by_the_shrunk_within_class_deviation():
    labels = torch.arange(2).repeat(2000)
    x = torch.randn(4000, 2) * torch.tensor([3.0, 1.0]) + 50 * labels.unsqueeze(1) * torch.tensor([0.0, 1.0])
    covariance = WithinClassCovariance(2)
    assert torch.equal(covariance.whiten(x), x)
    covariance.fit(x, labels)
    expected = torch.tensor([1 + 9 / 5, 1 + 1 / 5]).rsqrt().diag()  # The variances are 9 and 1, and their mean is 5.
    assert torch.allclose(covariance.whiten(torch.eye(2)), expected, atol=0.02)


def test_only_a_frozen_encoder_is_whitened_and_its_weights_keep_the_estimate():
    data = FeatureDataModule(torch.randn(300, 4) * torch.tensor([9, 1, 1, 1]), torch.arange(15).repeat(20), way=3)
    model, loaded = (Trpn(Vectors(4), refinements=1, **SMALL) for _ in range(2))
    task, _ = labelled_task(torch.randn(2, 9, 4), way=3, shot=1)
    before = model(task)
    data.serve(model)
    assert not torch.allclose(model(task), before, atol=0.01)
    loaded.load_state_dict(model.state_dict())
    assert not loaded.wants_training_classes and torch.equal(loaded(task), model(task))

    trained = torch.nn.Linear(4, 4)
    trained.dim = 4
    assert not Trpn(trained, refinements=1, **SMALL).wants_training_classes

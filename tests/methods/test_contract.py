"""Every registered method keeps the contract, and every check catches a method that breaks it."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch

from fsl import api, methods
from fsl.app.runs import checkpoints
from fsl.app.runs.build import open_data, restore_method
from fsl.app.settings.groups import Groups
from fsl.data.graphs import load
from fsl.data.graphs.generated import generated_graph
from fsl.episodes.task import Task
from fsl.methods import contract
from fsl.methods.base import Method
from fsl.methods.prototypes import prototype_logits
from tests.helpers import GRAPH, IMAGE, clustered_vectors, config_of, labelled_task, same_weights

SMALL = ["budget=quick", "task.way=3", "task.shot=2", "task.query=2", "trainer.max_steps=2", "task.val_episodes=2"]
GRAPH_METHODS = {
    name: [*GRAPH, *SMALL, "data=demo_graph", f"method={name}"] for name in Groups().options("method/graph")
}
METHODS = GRAPH_METHODS | {f"image {n}": [*IMAGE, *SMALL, f"method={n}"] for n in Groups().options("method/image")}
HEADS = [name for name in Groups().options("method/image") if name != "trpn_fast"]
SAVED = [*GRAPH, "task.per_step=3", *SMALL, "data=features", "data.path=saved.npz"]
METHODS |= {f"features {name}": [*SAVED, f"method={name}"] for name in HEADS}
for change in ("transductive", "relational_nodes", "pseudo_nodes", "uniqueness"):
    METHODS[f"image trpn, no {change}"] = [*METHODS["image trpn_fast"], f"method.{change}=false"]
for name in ("trpn_fast", "trpn_tied", "gnn", "egnn", "pt_map", "alpha_tim"):
    METHODS[f"image {name}, semi"] = [*METHODS[f"image {name}"], "task.labelled=0.5"]
for name in ("tim", "alpha_tim", "linear_probe", "soft_kmeans", "laplacian_shot"):  # A few steps are enough here.
    for kind in ("", "image ", "features "):
        METHODS[kind + name].append("method.steps=3")


def test_every_head_is_checked_on_a_graph_on_images_and_on_features():
    heads = {name for name in methods.__all__ if ".heads." in getattr(methods, name).__module__}
    for kind in ("", "image ", "features "):
        assert {config_of(*METHODS[kind + name]).method.target.rpartition(".")[2] for name in HEADS} == heads


@pytest.mark.parametrize("name", METHODS)
def test_a_method_keeps_the_contract(name, tmp_path):
    features, labels = clustered_vectors()
    np.savez("saved.npz", features=features, labels=labels)
    results = api.run(*METHODS[name], "out=run")
    data = open_data(config_of(*METHODS[name]))
    assert results["episodes_sha256"] == data.target.test_episodes().sha256()
    method = restore_method(checkpoints.load(tmp_path / "run"), data).eval()
    assert results["transductive"] == method.transductive
    assert (results["steps"] > 0) == method.trains
    task = data.target.task("test", data.target.test_episodes()[:3])
    for check in contract.CHECKS:
        check(method, task)

    batch = data.source.batch(0)
    if method.trains:
        sum(method.train().raw_loss(batch.task, batch.query_labels).values()).backward()
        assert method.leaves_weights_unused == any(w.requires_grad and w.grad is None for w in method.parameters())
    answers = []
    for each in (method, copy.deepcopy(method), pickle.loads(pickle.dumps(method))):
        torch.manual_seed(0)
        with torch.no_grad():
            answers.append(each.eval().predict(task))
    assert torch.equal(answers[0], answers[1]) and torch.allclose(answers[0], answers[2], atol=1e-5)


def unaffected_by_other_labels(words, monkeypatch):
    """Train twice: once as usual, and once with every label outside the episodes' items scrambled."""
    first, data = api.run(*words, "out=a"), open_data(config_of(*words))
    honest = data.source.dataset
    used = torch.cat(
        [part.flatten() for e in (data.source.pool, data.source.val_episodes) for part in (e.support, e.query)]
    )
    others = np.setdiff1d(
        np.arange(len(honest.labels)), [*used.tolist(), *data.target.test_episodes().support.flatten()]
    )
    labels = honest.labels.copy()
    labels[others] = np.random.default_rng(0).permutation(labels[others])
    scrambled = replace(generated_graph(), labels=labels, sha256="scrambled")
    monkeypatch.setattr(type(honest), "members", honest.members)  # so that the episodes stay the same
    monkeypatch.setattr(load, "_in_use", {})
    monkeypatch.setattr(load, "_read", lambda *_: scrambled)
    second = api.run(*words, "out=b")
    return same_weights("a/last.ckpt", "b/last.ckpt") and first["test"] == second["test"]


@pytest.mark.parametrize("name", GRAPH_METHODS)
def test_a_graph_method_reads_no_label_outside_its_episodes(name, monkeypatch):
    assert unaffected_by_other_labels(GRAPH_METHODS[name], monkeypatch)


def test_a_method_that_reads_the_labels_is_caught(monkeypatch):
    def peek(self, items):
        return torch.from_numpy(load.load_graph(config_of().data).labels)[items].float().unsqueeze(-1)

    monkeypatch.setattr("fsl.methods.heads.nearest_mean.NearestMean.embed", peek)
    monkeypatch.setattr("fsl.methods.heads.nearest_mean.NearestMean.forward", Honest.forward)
    assert not unaffected_by_other_labels(GRAPH_METHODS["nearest_mean"], monkeypatch)


class Honest(Method):
    def embed(self, items):
        return items

    def forward(self, task):
        return prototype_logits(task)


def cheat(answer):
    return type("Cheat", (Honest,), {"forward": lambda self, task: answer(self, task)})()


def remembering(self, task):
    self.seen = getattr(self, "seen", 0) + 1
    return prototype_logits(task) * self.seen


def by_position(task):
    return torch.eye(task.way).repeat(task.query.shape[1] // task.way, 1)


def by_support_position(self, task):
    labels = task.support_labels.sort(dim=1).values
    return prototype_logits(Task(task.support, labels, task.query, task.way))


CHEATS = {
    contract.answers_every_query: lambda _, task: prototype_logits(task)[:, 1:],
    contract.keeps_no_state: remembering,
    contract.uses_the_support_labels: lambda _, task: by_position(task).expand(len(task.query), -1, -1),
    contract.keeps_tasks_apart: lambda _, task: prototype_logits(task) - prototype_logits(task).mean(dim=0),
    contract.is_inductive_or_says_not: lambda _, task: prototype_logits(task).log_softmax(dim=1),
    contract.ignores_query_order_or_says_not: lambda _, task: prototype_logits(task) + by_position(task),
    contract.ignores_class_order_or_says_not: lambda _, task: prototype_logits(task) + torch.arange(task.way),
    contract.ignores_support_order: by_support_position,
}


@pytest.mark.parametrize("check", contract.CHECKS)
def test_each_check_fails_on_a_cheat(check):
    task, _ = labelled_task(torch.randn(3, 12, 2), way=3, shot=2)
    check(Honest(), task)
    with pytest.raises(contract.Violation):
        check(cheat(CHEATS[check]), task)

"""The methods that adapt by gradient steps: they fit their support, and cannot memorise the pool's class ids."""

from dataclasses import replace

import pytest
import torch

from fsl import api
from fsl.data import GraphDataModule, load
from fsl.methods import XFnc
from fsl.training.module import FewShotModule
from tests.helpers import GRAPH, built, random_graph

SOURCES = {"meta_gnn": "method.length=null", "meta_gps": "method.identity_start=false", "x_fnc": "method.length=null"}


def support_accuracy(*words):
    method, data = built(*words, "task.val_episodes=4")
    task = data.task("val", data.val_episodes)
    with torch.no_grad():
        answers = method.eval().predict(replace(task, query=task.support)).argmax(dim=-1)
    return float((answers == task.support_labels).float().mean())


@pytest.mark.parametrize("features", ["svd_width=null", "svd_width=64"])
@pytest.mark.parametrize("name", SOURCES)
def test_adaptation_fits_the_support(name, features):
    ours, source = (support_accuracy(f"method={name}", features, *more) for more in ([], [SOURCES[name]]))
    assert ours > max(0.55 if name == "meta_gps" else 0.7, source)  # Its head has only five affinities to work with.


@pytest.mark.real("cora70")
@pytest.mark.parametrize("name", SOURCES)
def test_adaptation_fits_a_real_graphs_support(name):
    assert support_accuracy(f"method={name}", "data=cora70") > 0.75


@pytest.mark.parametrize(("name", "fresh"), [("maml", True), ("protonet", False)])
def test_a_method_that_sees_class_order_gets_a_pool_task_under_fresh_ids(name, fresh, monkeypatch):
    batches, step = [], FewShotModule.training_step
    monkeypatch.setattr(FewShotModule, "training_step", lambda self, b, _: batches.append(b) or step(self, b))
    api.run(*GRAPH, f"method={name}", "task.train_tasks=1", "task.test_episodes=null")
    first = batches[0]
    old = torch.cat([first.task.support_labels, first.query_labels], dim=1)[0].tolist()
    for batch in batches:
        new = torch.cat([batch.task.support_labels, batch.query_labels], dim=1)[0].tolist()
        assert torch.equal(batch.task.items, first.task.items)
        assert len(set(zip(old, new, strict=True))) == len(set(new)) == 5  # one renaming, for support and queries
    assert len({str(batch.task.support_labels) for batch in batches}) == (6 if fresh else 1)


@pytest.mark.parametrize("name", [*SOURCES, "maml", "g_meta"])
def test_adapting_works_under_mixed_precision(name):
    method, data = built(f"method={name}", "budget=quick", "task.per_step=1")
    batch, losses = data.batch(0), []
    for mixed in (False, True):
        torch.manual_seed(0)
        with torch.autocast("cpu", enabled=mixed):
            losses.append(method.raw_loss(batch.task, batch.query_labels)["query"].item())
    assert losses[1] == pytest.approx(losses[0], rel=0.3)


def test_renamed_episodes_keep_each_items_class_and_its_lack_of_a_label():
    pool = GraphDataModule(load("demo_graph")).pool
    pool = replace(pool, support_labels=pool.support_labels.index_fill(1, torch.tensor([24]), -1))
    renamed = pool.renamed(torch.rand(5, 5).argsort(dim=1))
    assert torch.equal(renamed.classes.gather(1, renamed.query_labels), pool.classes.gather(1, pool.query_labels))
    assert torch.equal(renamed.support_labels == -1, pool.support_labels == -1)


@pytest.mark.parametrize("block", [7, 128])
def test_x_fncs_sparse_affinities_are_the_dense_ones(block, monkeypatch):
    monkeypatch.setattr("fsl.methods.graph.x_fnc.BLOCK", block)
    e = torch.randn(80, 3)
    sparse, dense = (XFnc(random_graph(), 3, length=length).affinities(e) for length in (4, None))
    assert 80 < sparse.nnz < 80 * 20
    assert sparse.toarray() == pytest.approx(dense, rel=1e-3, abs=1e-8)

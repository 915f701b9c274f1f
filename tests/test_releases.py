"""Each release's own code, from the repository's history, stores runs. Today's code opens, scores and resumes them."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import torch

from fsl import FewShotModule, FslError, api
from fsl.app.results import read_metrics, read_results
from fsl.app.settings.groups import Groups
from fsl.data import GraphDataModule, load
from fsl.methods import Smile
from tests.helpers import GRAPH, IMAGE, ROOT, generated_parts, weights, write_npz
from tests.training.test_stock_trainer import trainer

pytestmark = pytest.mark.slow

FIFTY = ["trainer.max_steps=50", "trainer.val_check_interval=20", "threads=1", "trainer.precision=32-true"]
PLAIN = ["augment.jitter=0", "pretrain.augment.jitter=0"]  # Colour jitter rounds differently now.
# Each is also cut short: at a validation, between two, and within pre-training.
CUT = {
    "smile": ([*GRAPH, *FIFTY, "patience=9", "optimizer.schedule=one_cycle"], 40),
    "trpn": ([*IMAGE, *FIFTY, *PLAIN, "backbone=conv4", "optimizer.halve_every=15"], 27),
    "staged": ([*IMAGE, *FIFTY, *PLAIN, "method=trpn_fast", "backbone.mode=frozen"], 3),
}
OWN = [*GRAPH, "method=protonet", "data=graph", "data.path=g.npz", "task.query=3"]
PROGRAM = """
import contextlib, json, os, sys
from pathlib import Path
import fsl
from fsl import api
from fsl.training.module import FewShotModule

assert "old" in Path(fsl.__file__).parts
cut, every, others = json.loads(sys.argv[1])
os.environ["FSL_CACHE_DIR"] = "cache-whole"
for kind, words in every.items():
    for name in sorted(path.stem for path in Path("old/configs/method", kind).glob("*.yaml")):
        api.run(*words, f"method={name}", out=f"{kind}-{name}")
for words in others:
    api.run(*words)
step = FewShotModule.training_step
for name, (words, at) in cut.items():
    os.environ["FSL_CACHE_DIR"] = "cache-whole"
    FewShotModule.training_step = step
    api.run(*words, out=name)
    os.environ["FSL_CACHE_DIR"] = "cache-cut"
    FewShotModule.training_step = lambda self, batch: 1 / (batch.step - at) and step(self, batch)
    with contextlib.suppress(ZeroDivisionError):
        api.run(*words, "save_every=0", out=f"{name}-cut")
"""
SMALL = ["budget=quick", "task.way=3", "task.query=3", "task.all_protocols=false", "trainer.max_steps=4"]
EVERY = {"graph": [*GRAPH, *SMALL, "data=demo_graph"], "image": [*IMAGE, *SMALL, "threads=1"]}
SCORING = ["train=false", "logger=none", "trainer.accelerator=cpu"]


@pytest.fixture(scope="module", params=["34a9990", "8ff8b5d"])
def stored(request, tmp_path_factory):
    """The release, and the folder in which it has run."""
    folder = tmp_path_factory.mktemp(request.param)
    if subprocess.run(["git", "archive", "-o", folder / "old.tar", request.param], cwd=ROOT).returncode:
        pytest.skip("needs the repository's history")
    with tarfile.open(folder / "old.tar") as archive:
        archive.extractall(folder / "old", filter="data")
    write_npz(folder / "g.npz", *generated_parts(400, 300, 70, 20))
    jobs = json.dumps([CUT, EVERY, [[*OWN, "out=own"], GRAPH]])
    subprocess.run(
        [sys.executable, "-c", PROGRAM, jobs], env=os.environ | {"PYTHONPATH": "old"}, cwd=folder, check=True
    )
    return request.param, folder


@pytest.fixture
def release(stored, per_test, monkeypatch):
    monkeypatch.chdir(stored[1])
    return stored[0]


def losses(folder):
    return [row["train/loss"] for row in read_metrics(Path(folder)) if "train/loss" in row]


def test_every_methods_checkpoint_scores_as_it_did(release):
    folders = [*Path().glob("graph-*"), *Path().glob("image-*")]
    assert len(folders) >= 31
    for folder in folders:
        if (release, folder.name) == ("34a9990", "graph-x_fnc"):
            continue  # It answers with random draws, which have been made in another order since.
        scored = api.run(f"checkpoint={folder}", *SCORING)
        assert scored["test"] == read_results(folder)["test"], folder
        assert FewShotModule.load_from_checkpoint(folder).method.transductive == scored["transductive"]


def test_every_graph_method_has_the_last_releases_losses(release):
    if release == "34a9990":
        pytest.skip("Several methods have been revised since.")
    names = [name for name in Groups().options("method/graph") if Path(f"graph-{name}").exists()]
    assert len(names) == 25
    for name in names:
        api.run(*EVERY["graph"], f"method={name}", out=f"new-{name}")
        rounding = 1e-4 if name in ("cosmic", "g_meta", "tlp", "x_fnc") else 0  # These add their terms in a new order.
        assert losses(f"new-{name}") == pytest.approx(losses(f"graph-{name}"), rel=rounding, abs=0), name


@pytest.mark.parametrize("name", CUT)
def test_an_unfinished_run_resumes_and_a_finished_one_stands(name, release, monkeypatch, capsys):
    (words, cut), old = CUT[name], read_results(Path(name))
    words = words + ["method.init=random"] * (name == "trpn")  # the step in CHANGELOG.md
    monkeypatch.setenv("FSL_CACHE_DIR", "cache-cut")
    resumed = api.run(*words, out=f"{name}-cut")
    assert f"Resuming from step {cut}." in capsys.readouterr().err
    assert (resumed["episodes_sha256"], resumed["steps"]) == (old["episodes_sha256"], 50)
    if release == "8ff8b5d":
        assert losses(f"{name}-cut") == losses(name) and resumed["test"] == old["test"]
        ends = (list(weights(f"{each}/last.ckpt").values()) for each in (f"{name}-cut", name))
        assert all(map(torch.equal, *ends))
    else:  # Conv-4's blocks and SMILE's sums round differently now, and training magnifies that.
        assert losses(f"{name}-cut")[: cut + 2] == pytest.approx(losses(name)[: cut + 2], rel=0.02)
        assert losses(f"{name}-cut") == pytest.approx(losses(name), rel=0.25)
    assert api.run(*words, out=name) == old | {"out": name}


def test_a_run_is_found_under_its_old_name_and_one_of_other_settings_is_refused(release):
    (folder,) = Path("runs").glob("smile-demo_graph-5way*")
    assert api.run(*GRAPH, "trainer.max_steps=8") | {"out": str(folder), "resumed_from": 6} == api.run(
        *GRAPH, "trainer.max_steps=8"
    )
    if release == "34a9990":
        with pytest.raises(FslError, match=r"method\.inner_lr \(2.0 there, 0.5 here\)"):
            api.run(*EVERY["graph"], "method=meta_gnn", out="graph-meta_gnn")


def test_its_checkpoints_keep_their_guards(release):
    again = api.run("checkpoint=own", *SCORING, "seed=3")
    assert set(again["confusion"]) == set(read_results(Path("own"))["confusion"])
    with pytest.raises(FslError, match="trained or chosen on"):
        other = GraphDataModule(load("graph", "g.npz"), query=3, seed=3)
        trainer().test(FewShotModule.load_from_checkpoint("own"), other)
    graph = GraphDataModule("demo_graph").graph
    with pytest.raises(FslError, match="hops=2"):
        FewShotModule.load_from_checkpoint("smile/best.ckpt", method=Smile(graph, hops=1))
    model = FewShotModule.load_from_checkpoint("smile/best.ckpt", method=Smile(graph))
    assert torch.equal(model.method.encoder.weight, weights("smile")["sgc.weight"])

import csv
import json
import shutil
from pathlib import Path

import pytest
import torch

from fsl import api, migrations
from fsl.app.runs import checkpoints
from fsl.errors import FslError
from fsl.files import locked
from fsl.training.callbacks.resume import ExactResume
from fsl.training.metrics import Scores
from fsl.training.module import FewShotModule
from tests.helpers import GRAPH, IMAGE, Payload, same_weights, weights


def metrics(folder):
    with Path(folder, "metrics.csv").open() as file:
        return list(csv.DictReader(file))


def script_validation(patch, by_step):
    end = FewShotModule.on_validation_epoch_end

    def scripted(module):
        score = by_step[module.global_step]
        patch.setattr(Scores, "mean", lambda self, metric: score if len(self.predictions) == 5 else mean(self, metric))
        end(module)

    mean = Scores.mean
    patch.setattr(FewShotModule, "on_validation_epoch_end", scripted)


def test_a_run_leaves_its_record():
    returned = api.run(*GRAPH, "out=données 1")
    folder = Path("données 1")
    results = json.loads((folder / "results.json").read_text())
    assert returned == results | {"out": "données 1"}
    assert {"config.yaml", "best.ckpt", "last.ckpt", "metrics.csv"} <= {path.name for path in folder.iterdir()}
    expected = {"format": 1, "method": "smile", "data": "demo_graph", "seed": 0, "steps": 6, "resumed_from": None}
    assert expected.items() <= results.items()
    assert {"accuracy", "accuracy_ci95", "macro_f1", "episodes"} <= results["test"].keys()
    assert (results["test"]["episodes"], results["seconds"].keys()) == (7, {"train", "test"})
    assert results["versions"]["torch"] in torch.__version__
    assert [row["step"] for row in metrics(folder)] == list("0123456")
    for name, step in (("best.ckpt", results["best_step"]), ("last.ckpt", 6)):
        checkpoint = torch.load(folder / name, weights_only=True)
        assert (checkpoint["global_step"], checkpoint["fsl"]["format"]) == (step, 3)


def test_smile_learns():
    untrained = api.run(*GRAPH, "trainer.max_steps=0", "task.test_episodes=30", "out=a")
    trained = api.run(*GRAPH, "trainer.max_steps=60", "trainer.val_check_interval=20", "task.test_episodes=30", "out=b")
    assert untrained["best_step"] == 0
    assert trained["test"]["accuracy"] > untrained["test"]["accuracy"] + 0.1


def test_a_seed_fixes_the_scores_and_every_method_gets_its_episodes():
    a, b, other = (api.run(*GRAPH, f"seed={seed}", f"out={out}") for out, seed in (("a", 0), ("b", 0), ("c", 1)))
    assert (a["val"], a["test"]) == (b["val"], b["test"])
    assert same_weights("a/last.ckpt", "b/last.ckpt")
    hashes = {api.run(*GRAPH, f"method={name}")["episodes_sha256"] for name in ("protonet", "nearest_mean")}
    assert hashes == {a["episodes_sha256"]} != {other["episodes_sha256"]}


def test_validation_chooses_the_weights_that_are_tested(monkeypatch):
    with monkeypatch.context() as patch:
        script_validation(patch, {0: 0.3, 2: 0.1, 4: 0.9, 5: 0.2})
        results = api.run(*GRAPH, "trainer.max_steps=5", "out=a")
    assert [row["step"] for row in metrics("a") if row["val/accuracy"]] == ["0", "2", "4", "5"]
    assert (results["best_step"], results["val"]["accuracy"]) == (4, 0.9)
    at_four = api.run(*GRAPH, "trainer.max_steps=4", "trainer.val_check_interval=4", "out=b")
    assert same_weights("a/best.ckpt", "b/last.ckpt")
    assert results["test"] == at_four["test"]


def test_patience_ends_a_run_for_good(monkeypatch):
    monkeypatch.setattr(Scores, "mean", lambda *_: 0.5)
    for steps in (50, 60):
        results = api.run(*GRAPH, "patience=2", f"trainer.max_steps={steps}", "out=a")
        assert (results["steps"], results["best_step"]) == (6, 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("task.way=9", "task.way=9, but the val split of demo_graph has only 8 classes"),
        ("task.query=76", "has 80 items, too few for task.shot=5 plus task.query=76"),
        ("method.hidden=0", "method.hidden=0 is not valid"),
        ("method.mixup=other", "method.mixup=other is not valid"),
        ("optimizer.lr=1e30", "loss is not finite .* at step 2"),
        ("trainer.precision=7", "Lightning rejects"),
        ("trainer.accelerator=abacus", "trainer.accelerator=abacus"),
        ("data.split=nowhere.json", "nowhere.json is missing"),
        ("method=smile_release task.train_queries=dirichlet", "task.train_queries=balanced"),
    ],
)
def test_bad_input_gives_a_message_and_no_results(words, message):
    with pytest.raises(FslError, match=message):
        api.run(*GRAPH, *words.split(), "out=a")
    assert not Path("a/results.json").exists()
    assert api.run(*GRAPH, "out=a")["steps"] == 6  # The corrected command may use the same folder.


def test_a_folder_belongs_to_one_run():
    first = api.run(*GRAPH, "out=a")
    assert api.run(*GRAPH, "out=a") == first
    with pytest.raises(FslError, match=r"differs in seed \(0 there, 1 here\), task.shot \(5 there, 1 here\)"):
        api.run(*GRAPH, "out=a", "seed=1", "task.shot=1")
    with pytest.raises(FslError, match="at step 6, past"):
        api.run(*GRAPH, "out=a", "trainer.max_steps=2")
    with locked(Path("a"), wait=False), pytest.raises(FslError, match="Another process"):
        api.run(*GRAPH, "out=a")
    assert api.run(*GRAPH, "out=a") == first


@pytest.mark.parametrize("words", [GRAPH, [*IMAGE, "backbone=conv4", "optimizer.halve_every=3"]], ids=["smile", "trpn"])
def test_more_steps_continue_a_run_bit_for_bit(words):
    whole = api.run(*words, "out=a")
    api.run(*words, "trainer.max_steps=2", "out=b")
    continued = api.run(*words, "out=b")
    assert (continued["resumed_from"], continued["test"]) == (2, whole["test"])
    assert same_weights("a/last.ckpt", "b/last.ckpt")
    assert [row["train/loss"] for row in metrics("a")] == [row["train/loss"] for row in metrics("b")]


def test_a_kill_before_the_last_save_keeps_its_losses(monkeypatch):
    words = [*GRAPH, "trainer.max_steps=7", "trainer.log_every_n_steps=3", "save_every=0"]
    api.run(*words, "out=a")
    with monkeypatch.context() as patch:
        patch.setattr(ExactResume, "on_train_end", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            api.run(*words, "out=b")
    assert api.run(*words, "out=b")["resumed_from"] == 6
    assert [row["train/loss"] for row in metrics("a")] == [row["train/loss"] for row in metrics("b")]


def test_a_schedule_laid_out_for_its_length_cannot_be_extended():
    api.run(*GRAPH, "optimizer.schedule=one_cycle", "out=a")
    with pytest.raises(FslError, match="scheduled for"):
        api.run(*GRAPH, "optimizer.schedule=one_cycle", "trainer.max_steps=8", "out=a")


def test_a_damaged_checkpoint_falls_back_or_is_refused(monkeypatch, capsys):
    whole, step = api.run(*GRAPH, "out=a"), FewShotModule.training_step
    with monkeypatch.context() as patch:
        patch.setattr(FewShotModule, "training_step", lambda self, batch, _: 1 / (4 - batch.step) and step(self, batch))
        with pytest.raises(ZeroDivisionError):
            api.run(*GRAPH, "save_every=0", "out=b")
    content = bytearray(Path("b/last.ckpt").read_bytes())
    content[len(content) // 2] ^= 1
    Path("b/last.ckpt").write_bytes(content)
    shutil.copytree("b", "c")
    Path("c/previous.ckpt").unlink()

    resumed = api.run(*GRAPH, "out=b")
    assert (resumed["resumed_from"], resumed["test"]) == (3, whole["test"])
    assert "is damaged" in capsys.readouterr().err
    with pytest.raises(FslError, match="damaged, with no earlier"):
        api.run(*GRAPH, "out=c")


@pytest.mark.parametrize("words", [GRAPH, [*IMAGE, "backbone.mode=frozen"]], ids=["smile", "trpn"])
def test_a_checkpoint_is_scored_on_its_own(words, tmp_path, monkeypatch):
    trained = api.run(*words, "out=a")
    shutil.move("a/best.ckpt", "moved.ckpt")
    monkeypatch.setenv("FSL_CACHE_DIR", str(tmp_path / "empty"))
    scoring = ["checkpoint=moved.ckpt", "train=false", "logger=none", "trainer.accelerator=cpu"]
    assert api.run(*scoring)["test"] == trained["test"]
    other = api.run(*scoring, "task.queries=independent", "task.way=3", "task.query=4")
    assert other["episodes_sha256"] != trained["episodes_sha256"]


def test_foreign_and_newer_checkpoints_are_refused():
    torch.save({"fsl": Payload("ran")}, "foreign.ckpt")
    torch.save({"fsl": {"format": migrations.FORMAT + 1}}, "newer.ckpt")
    for name, message in (("foreign", "more than tensors"), ("newer", "Upgrade fsl"), ("absent", "missing")):
        with pytest.raises(FslError, match=message):
            api.run(f"checkpoint={name}.ckpt", "train=false")
    assert not Path("ran").exists()


def test_a_checkpoints_config_can_neither_call_nor_download_anything(server, data_dir):
    api.run(*GRAPH, "out=a")

    def score(**sections):
        saved = checkpoints.load(Path("a"))
        saved["fsl"]["config"] |= sections
        checkpoints.save(saved, Path("edited.ckpt"))
        api.run("checkpoint=edited.ckpt", "train=false", "logger=none")

    with pytest.raises(FslError, match="must be a subclass of Method"):
        score(method={"name": "smile", "_target_": "logging.FileHandler", "filename": "ran"})
    (server.root / "ran").touch()
    theirs = {"name": "theirs", "kind": "graph", "format": "npz", "path": ".", "url": server.url}
    with pytest.raises(FslError, match="has no download"):
        score(data=theirs | {"files": {"ran": None}})
    assert (Path("ran").exists(), server.requests) == (False, [])
    with pytest.raises(FslError, match=r"Cannot read edited\.ckpt"):
        score(task=None)


def test_cross_domain_trains_on_one_graph_and_tests_on_another(data_dir):
    from tests.helpers import generated_parts, write_npz

    write_npz(data_dir / "coauthor_cs" / "ms_academic_cs.npz", *generated_parts(450, 100, 70, 15))
    across = api.run(*GRAPH, "test_data=coauthor_cs", "test_data.verify=false", "svd_width=32", "out=a")
    on_source = api.run(*GRAPH, "svd_width=32", "out=b")
    on_target = api.run(*GRAPH, "data=coauthor_cs", "data.verify=false", "out=c")
    assert (across["data"], across["test_data"]) == ("demo_graph", "coauthor_cs")
    assert (across["val"], across["episodes_sha256"]) == (on_source["val"], on_target["episodes_sha256"])
    assert weights("a")["encoder.weight"].shape == (32, 17)
    later = api.run("checkpoint=b", "train=false", "logger=none", "data=coauthor_cs", "data.verify=false")
    assert later["test"] == across["test"]
    with pytest.raises(FslError, match="takes 70 features, and demo_graph has 400"):
        api.run("checkpoint=c", "train=false", "data=demo_graph")


def test_a_moved_folder_resumes_with_its_best_score_and_its_patience(monkeypatch):
    script_validation(monkeypatch, {0: 0.5, 2: 0.9, 4: 0.1, 6: 0.2, 8: 1.0})
    api.run(*GRAPH, "patience=2", "trainer.max_steps=4", "out=a")
    shutil.move("a", "b")
    results = api.run(*GRAPH, "patience=2", "trainer.max_steps=20", "out=b")
    assert (results["steps"], results["best_step"]) == (6, 2)
    assert sorted(path.name for path in Path().rglob("*.ckpt")) == ["best.ckpt", "last.ckpt"]


@pytest.mark.parametrize(
    ("words", "rates"),
    [
        ("optimizer.schedule=constant", [1] * 6),
        ("optimizer.schedule=halve optimizer.halve_every=2", [1, 1, 0.5, 0.5, 0.25, 0.25]),
        ("optimizer.schedule=one_cycle", [1, 5 / 5.7, 4 / 5.7, 3 / 5.7, 2 / 5.7, 1 / 5.7]),
    ],
)
def test_the_logged_rates_are_the_schedules(words, rates):
    api.run(*GRAPH, "optimizer.lr=0.01", *words.split(), "out=a")
    assert [100 * float(row["train/lr"]) for row in metrics("a")[1:]] == pytest.approx(rates)


def test_a_method_that_does_not_train_needs_test_classes_alone():
    split = {"test": [f"test_0{c}" for c in range(5)]}
    results = api.run(*GRAPH, "method=diffusion", split=split, report=True)
    assert (results["val"], set(results["confusion"])) == ({}, set(split["test"]))
    with pytest.raises(FslError, match="the train split of demo_graph has only 0 classes"):
        api.run(*GRAPH, split=split)

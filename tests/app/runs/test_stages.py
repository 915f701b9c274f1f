import re
from pathlib import Path

import pytest
import torch

from fsl import api
from fsl.app.results import read_metrics
from fsl.encoders.image import ImageEncoder
from fsl.errors import FslError
from fsl.training.module import FewShotModule
from tests.app.runs.test_run import script_validation
from tests.helpers import IMAGE, same_weights, weights

FAST = [*IMAGE, "method=trpn_fast"]


def backbone(path):
    return torch.cat([t.flatten().float() for name, t in weights(path).items() if name.startswith("encoder.backbone")])


def pretrained():
    return list(Path("cache/pretrained").iterdir())


@pytest.mark.parametrize("words", [["backbone=conv4", "data.size=36"], ["backbone=wrn28", "backbone.width=1"]], ids=str)
@pytest.mark.slow
def test_three_ways_to_train_a_backbone(words, data_dir, monkeypatch):
    script_validation(monkeypatch, {0: 0.1, 1: 0.2, 2: 0.3, 3: 0.4})
    small = {split: [f"{split}_0{c}" for c in range(2)] for split in ("train", "val", "test")}
    Path("s.json").write_text(str(small).replace("'", '"'))
    words = [*FAST, *words, "data.split=s.json", "task.way=2", "pretrain.epochs=0.6", "trainer.max_steps=2"]
    words += ["pretrain.small_size=20", "pretrain.small_share=0.5", "pretrain.val_episodes=5"]
    assert "pretrain" not in api.run(*words, "out=whole")
    assert not Path("cache/pretrained").exists()
    for mode in ("frozen", "finetune"):
        assert api.run(*words, f"backbone.mode={mode}", f"out={mode}")["pretrain"]["steps"] == 3
    (stage,) = pretrained()
    assert torch.equal(backbone("frozen/last.ckpt"), backbone(stage))
    assert not torch.equal(backbone("finetune/last.ckpt"), backbone(stage))
    assert not torch.equal(backbone("finetune/last.ckpt"), backbone("whole/last.ckpt"))


@pytest.mark.slow
def test_runs_share_a_backbone_that_embeds_each_image_once(data_dir, monkeypatch):
    embedded, features = [], ImageEncoder.features
    monkeypatch.setattr(ImageEncoder, "features", lambda s, x: (s.frozen and embedded.append(len(x))) or features(s, x))
    api.run(*FAST, "backbone.mode=frozen")
    monkeypatch.setattr("fsl.methods.heads.classifier.Classifier.loss", None)
    api.run(*IMAGE, "method=pt_map", "task.shot=5", "seed=1")
    assert (len(pretrained()), sum(embedded)) == (1, 1600)
    api.run(*IMAGE, "method=pt_map", "backbone.mirror=true")  # other features, of the same backbone
    assert len(pretrained()) == 1
    assert (before := sum(embedded)) > 1600
    api.run(*IMAGE, "method=pt_map", "backbone.mirror=true", "backbone.sizes=[24]")
    assert len(pretrained()) == 1 and sum(embedded) - before == 2 * (before - 1600)


@pytest.mark.parametrize("broken_at", [3, 9], ids=["pre-training", "head"])
@pytest.mark.slow
def test_a_staged_run_resumes_within_either_stage(broken_at, tmp_path, monkeypatch):
    words = [*FAST, "backbone.mode=finetune", "save_every=0"]
    monkeypatch.setenv("FSL_CACHE_DIR", str(tmp_path / "one"))
    whole = api.run(*words, "out=a")

    monkeypatch.setenv("FSL_CACHE_DIR", str(tmp_path / "two"))
    taken, step = [], FewShotModule.training_step

    def failing_once(self, batch, batch_idx):
        taken.append(batch.step)
        return 1 / (len(taken) - broken_at) and step(self, batch)

    monkeypatch.setattr(FewShotModule, "training_step", failing_once)
    with pytest.raises(ZeroDivisionError):
        api.run(*words, "out=b")
    assert api.run(*words, "out=b")["test"] == whole["test"]
    assert len(taken) == 6 + 6 + 1
    assert same_weights("a/last.ckpt", "b/last.ckpt")


def test_transductive_methods_are_scored_under_every_protocol():
    results = api.run(*FAST, "out=a")
    assert list(results["protocols"]) == ["balanced", "independent", "dirichlet"]
    alone = api.run("checkpoint=a", "train=false", "logger=none", "task.queries=dirichlet", "task.all_protocols=false")
    assert alone["protocols"] == {"dirichlet": results["protocols"]["dirichlet"]}


def test_a_slow_recipe_says_what_is_happening(capsys):
    api.run(*IMAGE, "+exp=trpn_mini", "trainer.max_steps=2", "logger=wandb", "wandb.pictures=false", "out=a")
    said = capsys.readouterr().err
    assert re.search(
        r"Run folder: a\n.*wandb sync a/wandb.*step 2: loss \d\.\d+, validation .*%, best", said, re.DOTALL
    )
    assert "Expected time on this CPU" in said
    assert "+exp=trpn_mini_fast" in said


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("method=pt_map backbone.mode=end_to_end", "Set backbone.mode=frozen"),
        ("method=gnn task.train_way=6", "6 classes, so it cannot do 5"),
        ("backbone=conv4 data.size=16", "data.size=16"),
    ],
)
def test_what_a_method_cannot_do_is_said_before_training(words, message):
    with pytest.raises(FslError, match=message):
        api.run(*IMAGE, *words.split(), "out=a")
    assert not Path("a").exists()


@pytest.mark.parametrize("name", ["smile", "trpn_fast", "egnn", "gnn"])
@pytest.mark.parametrize(
    ("device", "precision"),
    [
        ("cpu", "bf16-mixed"),
        *(pytest.param("cuda", p, marks=pytest.mark.cuda) for p in ("32-true", "16-mixed", "bf16-mixed")),
    ],
)
def test_other_devices_and_precisions_take_nearly_the_same_first_step(name, device, precision):
    from tests.helpers import GRAPH

    words = [*(GRAPH if name == "smile" else [*IMAGE, "backbone.mode=frozen"]), f"method={name}", "budget=quick"]
    api.run(*words, "trainer.max_steps=2", "out=a")
    api.run(*words, "trainer.max_steps=2", f"trainer.accelerator={device}", f"trainer.precision={precision}", "out=b")
    first, second = (read_metrics(Path(out))[1]["train/loss"] for out in "ab")
    assert second == pytest.approx(first, rel=0.2)


@pytest.mark.slow
def test_trpn_learns():
    words = [*FAST, "backbone.mode=frozen", "pretrain.epochs=0", "task.per_step=10", "task.test_episodes=60"]
    words += ["task.all_protocols=false", "trainer.val_check_interval=150", "trainer.log_every_n_steps=50"]
    untrained, trained = (api.run(*words, f"trainer.max_steps={n}", f"out={n}")["test"]["accuracy"] for n in (0, 150))
    assert untrained < 0.35 < 0.5 < trained

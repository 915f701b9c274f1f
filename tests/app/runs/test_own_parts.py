"""A user's backbones, encoders, heads and data, in runs and tables."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from fsl import FewShotModule, FslError, api, named
from fsl.app.runs import checkpoints
from fsl.app.settings.compose import compose_run
from fsl.app.settings.table import plan
from fsl.app.settings.table_config import compose_table
from fsl.methods import GMeta, Smile
from tests.data.test_own_sets import pyg
from tests.helpers import GRAPH, IMAGE, weights

PARTS = """
import torch
from torch import nn
from torch_geometric.nn import GCNConv

from fsl.api import Method, class_means


class Net(nn.Module):
    def __init__(self, width: int = 4):
        super().__init__()
        self.convolution = nn.Conv2d(3, width, 3, stride=4)

    def forward(self, x):
        x = self.convolution(x)
        return x.view(x.size(0), -1)


def trained():
    net = Net()
    net.load_state_dict(torch.load("net.pt"))
    return net


def harmful(path="ran"):
    open(path, "w").close()


class OneLayer(nn.Module):
    def __init__(self, in_channels, width: int = 4):
        super().__init__()
        self.convolution = GCNConv(in_channels, width)

    def forward(self, x, edge_index):
        return self.convolution(x, edge_index)


class Cosine(Method):
    def __init__(self, encoder):
        super().__init__(encoder)

    def forward(self, task):
        return task.query @ nn.functional.normalize(class_means(task.support, task.support_labels, task.way), dim=-1).mT
"""
PLAIN = [word for word in IMAGE if not word.startswith(("backbone=", "pretrain.epochs"))]
TABLE = ["seeds=1", "jobs=1", "out=t"]


@pytest.fixture(autouse=True)
def parts(monkeypatch, tmp_path):
    Path("my_parts.py").write_text(PARTS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "my_parts", raising=False)
    monkeypatch.setattr(named, "_passed", {})


@pytest.mark.parametrize(
    ("words", "dim"),
    [
        ("backbone=my_parts.Net backbone.width=2", 50),
        ("backbone=mine config_dir=c", 100),
        ("backbone=torchvision.models.squeezenet1_1 backbone.num_classes=6 data.size=32", 6),
        ("backbone=timm.create_model backbone.model_name=test_resnet backbone.num_classes=0", 96),
    ],
)
@pytest.mark.slow
def test_a_backbone_by_class_or_function_trains_and_is_rebuilt(words, dim, monkeypatch):
    Path("c/backbone").mkdir(parents=True)
    Path("c/backbone/mine.yaml").write_text("name: mine\n_target_: my_parts.Net")
    assert api.run(*PLAIN, "method=protonet", *words.split(), "trainer.max_steps=1", "out=a")["steps"] == 1
    monkeypatch.setenv("FSL_CACHE_DIR", "another machine")
    assert FewShotModule.load_from_checkpoint("a/best.ckpt").method.encoder.dim == dim


def test_a_graph_encoder_by_class_takes_its_arguments_as_keys():
    from my_parts import OneLayer

    by_name = api.run(*GRAPH, "encoder=my_parts.OneLayer", "encoder.width=6", "out=a")
    assert api.run(*GRAPH, "encoder.width=6", encoder=OneLayer, out="a") == by_name
    assert weights("a")["theta"].shape == (6,)
    with pytest.raises(FslError, match=r"OneLayer takes no encoder\.widht"):
        api.run(*GRAPH, "encoder=my_parts.OneLayer", "encoder.widht=6")


def test_trained_weights_are_kept_and_random_ones_are_pre_trained():
    from my_parts import Net

    torch.save(saved := Net().state_dict(), "net.pt")
    kept = api.run(*PLAIN, "method=nearest_mean", "backbone=my_parts.trained", "out=a")
    assert "pretrain" not in kept and kept["config"]["pretrain"]["epochs"] == 60
    assert torch.equal(weights("a")["encoder.backbone.convolution.weight"], saved["convolution.weight"])
    Path("c/exp").mkdir(parents=True)
    Path("c/exp/brief.yaml").write_text("# @package _global_\npretrain: {epochs: 0.1}")
    assert "pretrain" in api.run(*PLAIN, "method=nearest_mean", "backbone=my_parts.Net", "+exp=brief", "config_dir=c")
    assert "pretrain" in api.run(*PLAIN, "method=nearest_mean", "backbone=my_parts.trained", "pretrain.epochs=0.1")


def test_a_checkpoint_calls_no_function_that_its_user_has_not_chosen(monkeypatch):
    from my_parts import Net

    torch.save(Net().state_dict(), "net.pt")
    api.run(*PLAIN, "method=nearest_mean", "backbone=my_parts.trained", "out=a")
    FewShotModule.load_from_checkpoint("a")
    monkeypatch.setenv("FSL_CACHE_DIR", "another machine")
    with pytest.raises(FslError, match=r"would call my_parts\.trained"):
        FewShotModule.load_from_checkpoint("a")
    assert api.run("checkpoint=a", "train=false", "logger=none", "backbone=my_parts.trained")["test"]

    saved = checkpoints.load(Path("a"))
    for target in ("my_parts.harmful", "pathlib.Path"):
        saved["fsl"]["config"]["backbone"]["_target_"] = target
        checkpoints.save(saved, Path("b.ckpt"))
        with pytest.raises(FslError, match=r"would call|subclass of Module"):
            api.run("checkpoint=b.ckpt", "train=false")
    assert not Path("ran").exists()


def test_a_subclass_inherits_keys_and_recipe():
    class Same(GMeta):
        pass

    class Wider(Smile):
        def __init__(self, *args, scale: float = 2.0, hidden: int = 32, **kwargs):
            super().__init__(*args, hidden=hidden, **kwargs)

    same, theirs = (compose_run({"budget": "quick", "method": name}) for name in (named.path_of(Same), "g_meta"))
    assert same.method.arguments == theirs.method.arguments and same.method.arguments["hidden"] == 64
    assert (same.optimizer, same.trainer, same.task, same.patience) == (
        theirs.optimizer,
        theirs.trainer,
        theirs.task,
        3,
    )
    config = api.run(*GRAPH, "method.hops=1", method=Wider, out="a")["config"]
    assert (config["optimizer"]["lr"], config["method"]["scale"], config["method"]["hops"]) == (0.005, 2, 1)
    assert weights("a")["theta"].shape == (32,)


@pytest.mark.slow
def test_a_head_with_no_weights_gets_the_controls_features_in_a_table():
    for budget in ("full", "quick"):
        cells = plan(compose_table({"table": "trpn_table1", "add": "my_parts.Cosine", "budget": budget})).cells
        configs = {cell.row: cell.config for cell in cells}
        for section in ("backbone", "pretrain", "data"):
            assert getattr(configs["cosine"], section) == getattr(configs["nearest_mean"], section)
    words = ["+table=smile_table2", "datasets=demo_graph", "train_tasks=5", "methods=my_parts.Cosine"]
    cosine, control = api.table(*GRAPH, *TABLE, *words)["rows"]
    assert cosine["steps_by_seed"] == "0" and abs(cosine["accuracy"] - control["accuracy"]) < 5


@pytest.mark.slow
def test_a_table_takes_graphs_among_its_names_and_an_encoder_for_its_rows():
    words = ["+table=smile_table2", "methods=smile", "train_tasks=5", "encoder=gcn", "task.way=2", "task.query=2"]
    graph = pyg()
    graph.name = "mine"
    rows = api.table(*GRAPH, *TABLE, *words, datasets=[pyg(), "demo_graph", graph])["rows"]
    assert [(row["data"], row["status"]) for row in rows[::2]] == [
        (n, "measured") for n in ("graph_1", "demo_graph", "mine")
    ]
    notes = [line for line in Path("t/table.md").read_text().splitlines() if "encoder=gcn" in line]
    assert notes == ["- Encoder of SMILE: encoder=gcn. Encoder of Nearest mean (control): the method's own."]


def write_photos(folder, names, split=""):
    rng = np.random.default_rng(0)
    for name in names:
        Path(folder, split, name).mkdir(parents=True)
        for i in range(2):
            Image.fromarray(rng.integers(256, size=(20, 20, 3), dtype=np.uint8)).save(
                Path(folder, split, name, f"{i}.png")
            )


def test_every_class_of_other_data_is_a_test_class():
    write_photos("photos", names := [f"bird {c}" for c in range(20)])
    words = ["method=protonet", "task.test_episodes=60", "trainer.max_steps=1"]
    assert set(api.run(*IMAGE, *words, "test_data=images", "test_data.path=photos", "out=a")["confusion"]) == set(names)
    scored = api.run("checkpoint=a", "train=false", "logger=none", "data=images", "data.path=photos", "seed=1")
    assert set(scored["confusion"]) == set(names)


def test_a_tables_notes_come_from_its_configs_and_other_data_has_no_published_figure(data_dir):
    split = {name: [f"{name}{c}" for c in range(5)] for name in ("train", "val", "test")}
    for name, classes in split.items():
        write_photos("subset", classes, name)
    Path("split.json").write_text(json.dumps(split))
    words = ["+table=trpn_table1", "budget=quick", "methods=pt_map", "shots=1", "data.verify=false", "data.size=20"]
    rows = api.table(*PLAIN[:7], *TABLE, *words, "data.path=subset", "pretrain.epochs=1", "backbone.sizes=[]")["rows"]
    page = Path("t/table.md").read_text()
    assert "conv4 on 20-pixel images, pre-trained for 1 epoch at 20 pixels and frozen" in page
    assert "30 epochs" not in page and "No published figure is shown" in page and "not measured here" not in page
    assert {(row["status"], row["published_accuracy"]) for row in rows} == {("measured", None)}

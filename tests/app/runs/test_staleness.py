"""No result is stale or leaked, and no file of the user's is replaced."""

import importlib
import json
import shutil
import sys
from pathlib import Path

import pytest
import torch

from fsl import FslError, api
from fsl.app.runs import checkpoints
from fsl.app.runs.provenance import run_identity
from fsl.methods import Smile, class_means
from fsl.methods.heads.nearest_mean import NearestMean
from tests.helpers import GRAPH, IMAGE, config_of, generated_parts, write_npz

TABLE = ["+table=smile_table2", *GRAPH, "datasets=demo_graph", "train_tasks=5", "seeds=1", "out=t"]
PLUG_IN = """
from fsl.methods import ProtoNet
from plug_helper import SIGN

class Plug(ProtoNet):
    def forward(self, task):
        return super().forward(task) * (1 if self.training else SIGN)
"""
PLUG = ["config_dir=mine", "method=plug"]


@pytest.fixture
def edit(monkeypatch, tmp_path):
    """Writes a plug-in whose helper module decides whether its answers are right."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("mine/method/graph").mkdir(parents=True)
    Path("mine/method/graph/plug.yaml").write_text("# @package _global_\nmethod: {name: plug, _target_: plug.Plug}")
    Path("plug.py").write_text(PLUG_IN)

    def write(sign, *, reload=True):
        Path("plug_helper.py").write_text(f"SIGN = {sign}")
        importlib.invalidate_caches()
        for name in ("plug", "plug_helper") * reload:
            sys.modules.pop(name, None)

    return write


@pytest.mark.slow
def test_a_mended_plug_in_is_scored_again_and_its_old_result_is_kept(edit):
    def score():
        return api.table(*TABLE, "jobs=1", "config_dir=mine", "methods=plug")["rows"][0]["accuracy"]

    edit(-1)
    broken = score()
    api.run(*GRAPH, *PLUG, "out=a")
    edit(1, reload=False)
    with pytest.raises(FslError, match="changed since it was imported"):
        api.run(*GRAPH, *PLUG, "out=a")
    edit(1)
    assert broken < 20 < score()
    assert len(list(Path("t/cells").glob("plug-*/results.json"))) == 2
    with pytest.raises(FslError, match=r"differs in method's code \(contents\)"):
        api.run(*GRAPH, *PLUG, "out=a")


@pytest.mark.slow
def test_a_class_is_taken_for_a_name_and_is_known_by_its_code():
    def scaled(sign):
        class Mine(api.Method):
            def __init__(self, graph, hidden: int = 8):
                super().__init__()
                self.sgc = api.Sgc(graph, hidden, hops=2)

            def embed(self, items):
                return self.sgc(items)

            def forward(self, task):
                centres = class_means(task.support, task.support_labels, task.way)
                return (1 if self.training else sign) * -torch.cdist(task.query, centres)

        return Mine

    api.check_contract(method=scaled(1), data="demo_graph")
    good, bad = (api.run(*GRAPH, "method.hidden=32", method=scaled(sign)) for sign in (1, -1))
    assert (good["method"], good["config"]["method"]["hidden"]) == ("mine", 32)
    assert bad["test"]["accuracy"] < 0.2 < good["test"]["accuracy"]
    rows = api.table(*TABLE, "jobs=2", methods=[scaled(1), Smile])["rows"]
    assert [(row["method"], row["status"]) for row in rows] == [
        (n, "measured") for n in ("mine", "smile", "nearest_mean")
    ]


def test_a_new_version_of_our_method_is_another_run(monkeypatch):
    first = api.run(*GRAPH, "method=nearest_mean")["out"]
    monkeypatch.setattr(NearestMean, "version", 2, raising=False)
    assert api.run(*GRAPH, "method=nearest_mean")["out"] != first


def test_new_weights_in_a_models_folder_are_another_run_with_other_features():
    import transformers

    words, runs = [*IMAGE, "method=nearest_mean", "backbone=./model", "data.size=16", "task.test_episodes=30"], []
    for seed, std in ((0, 0.5), (1, 0.5), (1, 0.01), (0, 0.5)):
        torch.manual_seed(seed)
        config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1], layer_type="basic")
        transformers.ResNetModel(config).save_pretrained("model")
        Path("model/preprocessor_config.json").write_text(
            json.dumps({"image_mean": [0.9] * 3, "image_std": [0.5, std, 0.5]})
        )
        runs.append(api.run(*words))
    assert len({run["out"] for run in runs}) == len({str(run["test"]) for run in runs}) == 3
    assert run_identity(config_of(*words), "").keys() - run_identity(config_of(*IMAGE), "").keys() >= {
        "backbone's weights (contents)"
    }


def test_another_seed_never_tests_a_checkpoint_on_classes_that_it_has_seen():
    write_npz(Path("g.npz"), *generated_parts(400, 300, 70, 20))
    trained = api.run(*GRAPH, "method=protonet", "data=graph", "data.path=g.npz", "task.query=3", "out=a")
    (seen,) = checkpoints.load(Path("a"))["fsl"]["seen"]
    scoring = ["checkpoint=a", "train=false", "logger=none"]
    shutil.copy("g.npz", "copy.npz")
    write_npz(Path("edited.npz"), *generated_parts(420, 300, 70, 20))
    for path in ("g.npz", "copy.npz", "edited.npz"):
        again = api.run(*scoring, "seed=3", f"data.path={path}")
        assert set(again["confusion"]) == set(trained["confusion"])
        assert again["episodes_sha256"] != trained["episodes_sha256"]
    with pytest.raises(FslError, match="was trained or chosen on 5 of the test classes"):
        api.run(*scoring, split={"test": seen["val"]})


def test_test_data_may_not_be_the_training_classes_again():
    write_npz(Path("g.npz"), *generated_parts(400, 300, 70, 20))
    Path("s.json").write_text(json.dumps({"train": [], "val": [], "test": list(range(20))}))
    words = ["data=graph", "data.path=g.npz", "test_data=graph", "test_data.path=g.npz", "test_data.split=s.json"]
    with pytest.raises(FslError, match="would be trained or chosen on 15 of the test classes"):
        api.run(*GRAPH, *words, "task.query=3", "svd_width=8")


@pytest.mark.parametrize(
    "name", ["metrics.csv", "config.yaml", "results.json", "identity.json", "best.ckpt", "report.html"]
)
def test_a_run_replaces_no_file_of_the_users(name):
    Path("a").mkdir()
    Path("a", name).write_text("mine")
    with pytest.raises(FslError, match=f"holds {name}"):
        api.run(*GRAPH, "out=a")
    assert Path("a", name).read_text() == "mine"


@pytest.mark.parametrize("name", ["table.csv", "figure.png", "report.html"])
def test_a_table_replaces_only_its_own_files(name):
    table = ["+table=smile_table1", "datasets=demo_graph"]
    Path("t").mkdir()
    Path("t", name).write_text("mine")
    with pytest.raises(FslError, match=f"holds {name}"):
        api.table(*table, "out=t")
    assert Path("t", name).read_text() == "mine"
    assert api.table(*table, "out=u") == api.table(*table, "out=u")

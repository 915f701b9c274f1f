import subprocess
import sys
from pathlib import Path

import pytest

from fsl.app.settings.groups import Groups
from fsl.app.settings.identity import identity
from fsl.app.settings.keys import keys_of
from fsl.app.settings.overrides import parse
from fsl.app.settings.schema import TrainerConfig
from fsl.app.settings.table import plan
from fsl.app.settings.table_config import USER_KEYS, TableConfig, compose_table, table_from
from fsl.errors import FslError
from tests.helpers import ROOT, config_of


@pytest.mark.parametrize("text", ["données", "a (1)", "2024_01", "007", "a,b", "x=y", "${HOME}", "[a]", "1e3"])
def test_paths_are_literal(text):
    config = config_of(f"out={text}", f"data.path={text}", f"data.split={text}")
    assert config.out == config.data.path == config.data.split == text


def test_values_follow_hydras_grammar():
    words = ["a=1", "+b=1e-3", "c=null", "d=true", "e=1,2", "f=[1,2]", "g=[1]", "h=x-y", "out=~/x"]
    assert list(parse(words).values()) == [1, 1e-3, None, True, [1, 2], [1, 2], [1], "x-y", str(Path.home() / "x")]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("task.shots=1", "Unknown key 'task.shots'. Did you mean 'task.shot'"),
        ("+nonsense=1", "Unknown key 'nonsense'"),
        ("trainer.max_step=1", "Did you mean 'trainer.max_steps'"),
        ("task=1", "task is a group"),
        ("method=smlie", "Unknown method 'smlie'. Did you mean 'smile'"),
        ("data=cora", "Unknown data set 'cora'"),
        ("test_data=cora", "Unknown data set 'cora'"),
        ("+exp=trpn", "Unknown experiment 'trpn'"),
        ("method=trpn backbone=vgg", "Unknown backbone 'vgg'"),
        ("method=smile data=demo_images", "method=smile takes graph data"),
        ("+exp=trpn_mini data=cora70", "method=trpn takes image data"),
        ("method=smile data=omniglot", "method=smile takes graph data"),
        ("data=cora70 backbone=conv4", "backbone=conv4 is for images"),
        ("data=cora70 test_data=omniglot", "test_data=omniglot is not graph data"),
        ("task.way=1", "task.way=1 is not valid"),
        ("task.shot=two", "task.shot=two is not valid"),
        ("task.queries=skewed", "task.queries=skewed is not valid"),
        ("optimizer.lr=nan", "optimizer.lr=nan is not valid"),
        ("trainer.devices=0", "trainer.devices=0 is not valid"),
        ("method=trpn task.shot=5 task.labelled=0.5", "not a whole number"),
        ("train=false", "Name it with checkpoint="),
        ("seed", "key=value"),
    ],
)
def test_a_mistake_is_named(words, message):
    with pytest.raises(FslError, match=message) as raised:
        config_of(*words.split())
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("name", Groups().options("data"))
def test_every_data_set_composes(name):
    config = config_of(f"data={name}", "data.path=here")
    assert (config.data.name, config.method.name) == (name, {"graph": "smile", "image": "trpn"}[config.data.kind])


@pytest.mark.parametrize("name", Groups().options("table"))
@pytest.mark.slow
def test_every_cell_of_every_table_composes(name):
    for budget in ("full", "quick"):
        table = compose_table({"table": name, "budget": budget, "seeds": 1})
        if table.kind == "scores":
            table = table.model_copy(update={"datasets": table.datasets[:1]})
            assert [cell.problem for cell in plan(table).cells if cell.problem] == []


@pytest.mark.parametrize(
    ("name", "data", "backbone", "mode", "steps", "halve_every"),
    [
        ("trpn_mini", "mini_imagenet", "conv4", "end_to_end", 100_000, 15_000),
        ("trpn_tiered", "tiered_imagenet", "conv4", "end_to_end", 200_000, 30_000),
        ("trpn_mini_wrn", "mini_imagenet", "wrn28", "frozen", 100_000, 15_000),
        ("trpn_tiered_wrn", "tiered_imagenet", "wrn28", "frozen", 200_000, 30_000),
    ],
)
def test_the_papers_recipes_are_unshortened(name, data, backbone, mode, steps, halve_every):
    c = config_of(f"+exp={name}", "task.shot=5")
    assert (c.data.name, c.data.size, c.backbone.name, c.backbone.mode) == (data, 84, backbone, mode)
    assert (c.trainer.max_steps, c.optimizer.halve_every) == (steps, halve_every)
    assert (c.optimizer.name, c.optimizer.lr, c.optimizer.weight_decay) == ("adam", 1e-3, 1e-6)
    assert (c.task.way, c.task.shot, c.task.query, c.task.per_step, c.task.test_episodes) == (5, 5, 1, 20, 10_000)


@pytest.mark.parametrize("words", [["+exp=trpn_mini"], ["+exp=trpn_tiered"], ["+exp=trpn_cifar_fs"], ["data=fc100"]])
def test_trpn_trains_end_to_end_with_the_settings_that_do_not_stall(words):
    c = config_of(*words).plain()
    assert (c["method"]["init"], c["backbone"]["dropout"], c["augment"]["jitter"]) == ("differences", [0, 0.1], 0.1)


def test_a_method_brings_defaults_for_the_kind_of_data():
    graph, image = config_of("method=protonet", "data=cora70"), config_of("method=protonet", "data=omniglot")
    assert (graph.optimizer.lr, graph.backbone) == (0.05, None)
    assert (image.optimizer.lr, image.backbone.name) == (0.001, "conv4_64")


def test_the_command_line_wins_over_the_budget():
    assert config_of("budget=quick").trainer.max_steps == 400
    assert config_of("budget=quick", "trainer.max_steps=7").trainer.max_steps == 7


def test_identity_ignores_only_what_cannot_change_a_step():
    base = identity(config_of(), "data")
    assert identity(config_of("out=x", "logger=none", "trainer.max_steps=3"), "data") == base
    assert identity(config_of(), "other data") != base
    for word in ("seed=1", "task.shot=1", "method.hops=1", "optimizer.lr=1", "trainer.devices=2"):
        assert identity(config_of(word), "data") != base


def test_our_trainer_keys_are_lightnings():
    import inspect

    from lightning.pytorch import Trainer

    assert set(inspect.signature(Trainer.__init__).parameters) >= set(TrainerConfig.model_fields)


@pytest.mark.parametrize(("module", "word", "code"), [("run", "--help", 0), ("run", "sed=1", 1), ("table", "-h", 0)])
def test_help_and_typing_errors_answer_without_torch(module, word, code):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", f"fsl.{module}", word], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == code
    assert "torch" not in done.stderr
    assert "Traceback" not in done.stderr
    assert "Did you mean 'seed'" in done.stderr if code else "coauthor_cs" in done.stdout


@pytest.mark.parametrize("key", ["tied", "transductive", "relational_nodes"])
def test_the_fast_recipes_tied_head_gives_way_to_the_papers_settings(key):
    assert config_of("+exp=trpn_mini_fast").method.arguments["tied"]
    words = ["+exp=trpn_mini_fast", f"method.{key}=false"]
    assert config_of(*words) == config_of(*words, "method=trpn_fast")
    assert config_of(*words, "method.tied=true").method.arguments["tied"]  # which the method then refuses


def test_sizes_need_a_frozen_backbone():
    with pytest.raises(FslError, match=r"backbone\.mode=frozen"):
        config_of("+exp=trpn_mini", "backbone.sizes=[52]")


def test_our_own_methods_stand_aside_in_a_papers_table_under_any_rows_name():
    assert plan(compose_table(parse(["+table=trpn_fast"]))).rivals == ["trpn", "trpn_independent"]


FEATURES = "data=features data.path=a.npz"


@pytest.mark.parametrize(
    ("data", "word"),
    [
        (FEATURES, "pretrain.epochs=5"),
        (FEATURES, "pretrain.optimizer.lr=0.1"),
        (FEATURES, "augment.crop=2"),
        (FEATURES, "data.size=32"),
        (FEATURES, "backbone=resnet12"),
        (FEATURES, "backbone=facebook/dinov2-small"),
        (FEATURES, "backbone.mirror=True"),
        (FEATURES, "svd_width=64"),
        ("+exp=trpn_mini_wrn data=mini_wrn_features", "pretrain.epochs=5"),
        ("data=demo_graph", "data.size=32"),
        ("data=demo_images", "svd_width=64"),
    ],
)
def test_a_setting_for_another_kind_of_data_is_rejected(data, word):
    config_of(*data.split())
    with pytest.raises(FslError, match=f"^{word} has no effect on data="):
        config_of(*data.split(), word)


def test_saved_features_take_the_settings_that_apply_to_them():
    config = config_of(*FEATURES.split(), "+exp=trpn_mini_fast", "pretrain.epochs=0", "backbone.normalise=false")
    assert (config.pretrain.epochs, config.backbone.name, config.backbone.normalise) == (0, "none", False)
    assert config_of(*FEATURES.split(), "backbone=torch.nn.Identity").backbone.target == "torch.nn.Identity"


def test_a_table_gives_image_settings_only_to_its_images():
    def epochs(words, **tree):
        table = table_from({"name": "t", "title": "t", "methods": ["pt_map"], "seeds": 1, **tree}, parse(words.split()))
        return {cell.dataset: cell.config.pretrain.epochs for cell in plan(table).cells}

    both = epochs("datasets=demo_images,mini_wrn_features pretrain.epochs=5")
    assert both == {"demo_images": 5, "mini_wrn_features": 0}
    assert epochs("datasets=mini_wrn_features", settings={"pretrain.epochs": 5}) == {"mini_wrn_features": 0}
    with pytest.raises(FslError, match=r"pretrain\.epochs=5 has no effect"):
        epochs("datasets=mini_wrn_features pretrain.epochs=5")


@pytest.mark.parametrize("budget", ["full", "quick"])
@pytest.mark.slow
def test_the_table_of_heads_runs_on_saved_features(budget):
    words = ["+table=realistic", "datasets=features", "data.path=a.npz", "shots=1", f"budget={budget}"]
    cells = plan(compose_table(parse(words))).cells
    assert len(cells) > 15 and {cell.config and cell.config.backbone.name for cell in cells} == {"none"}


def test_every_table_key_is_for_the_command_line_or_for_the_yaml_file():
    for_files = {"name", "title", "kind", "rows", "settings", "published", "figure", "note", "quick"}
    top_level = {name for name in keys_of(TableConfig) if "." not in name}
    assert set(USER_KEYS) == top_level - for_files

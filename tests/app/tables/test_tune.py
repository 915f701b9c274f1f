import json
import shlex
from pathlib import Path

import pytest

from fsl import api
from fsl.app.settings.overrides import parse
from fsl.app.settings.tune import compose_search
from fsl.app.tables.choose import choose
from fsl.errors import FslError
from tests.app.tables.made import write
from tests.helpers import GRAPH, config_of

SEARCH = ["method=smile", "data=demo_graph", "seeds=1"]
RATES = "grid.optimizer.lr=0.001,0.01,0.1"
SHORT = [word for word in GRAPH if "test_episodes" not in word]


def chosen(accuracies, *words):
    """Choose a point from made-up scores, given as a list for each point."""
    search = compose_search(parse(words))
    pairs = zip(search.points, accuracies, strict=True)
    return choose(search, [{"method": row, "accuracy": a, "reason": "It broke."} for row, each in pairs for a in each])


def tuned(outcome, *words):
    return config_of(f"method={outcome['method']}", *shlex.split(outcome["use"]), *words)


def test_the_best_on_validation_is_written_and_runs_as_it_was_scored(monkeypatch):
    monkeypatch.setattr("fsl.data.module.EpisodeDataModule.test_dataloader", lambda _: 1 / 0)
    outcome = api.tune(*SEARCH, *SHORT, "jobs=1", "grid.optimizer.lr=0.00001,0.02", "method.hidden=8")
    assert outcome["problems"] == []
    assert (outcome["chosen"], {row["queries"] for row in outcome["rows"]}) == ({"optimizer.lr": 0.02}, {"validation"})
    assert [json.loads(path.read_text())["test"] for path in Path().rglob("results.json")] == [None] * 3
    words = [f"method={outcome['method']}", outcome["use"], "logger=none", "trainer.accelerator=cpu"]
    again = api.run(*words, "task.val_episodes=5", "task.test_episodes=null")
    assert round(100 * again["val"]["accuracy"], 2) == outcome["accuracy"]


@pytest.mark.parametrize(
    ("accuracies", "rate", "edge"),
    [
        ([[90, 10], [60, 60], [10, 80]], 0.01, None),
        ([[3], [2], [1]], 0.001, "lowest"),
        ([[1], [2], [3]], 0.1, "highest"),
        ([[2], [2], [1]], 0.01, None),
        ([[1, 1], [2, 2], [99, None]], 0.01, None),
    ],
)
def test_the_best_mean_is_chosen_and_an_edge_is_named(accuracies, rate, edge):
    outcome = chosen(accuracies, *SEARCH, RATES)
    assert tuned(outcome).optimizer.lr == rate
    assert [f"the {edge} value" in line for line in outcome["edges"]] == [True] * bool(edge)
    assert ("at the edge" in Path(outcome["file"]).read_text()) == bool(edge)


def test_zero_and_a_choice_among_words_are_no_edge():
    grid = ["grid.optimizer.weight_decay=0,0.1", "grid.method.theta=true,false"]
    assert chosen([[4], [3], [2], [1]], *SEARCH, *grid)["edges"] == []


@pytest.mark.parametrize(
    ("accuracies", "message"), [([[5], [5], [5]], "Every setting scored 5.00%"), ([[5], [None], [None]], "It broke")]
)
def test_nothing_is_chosen_without_a_comparison(accuracies, message):
    with pytest.raises(FslError, match=message):
        chosen(accuracies, *SEARCH, RATES)
    assert not list(Path().rglob("*.yaml"))


def test_the_chosen_settings_hold_under_a_quick_budget_and_an_experiment():
    outcome = chosen([[1], [2]], *SEARCH, "grid.trainer.max_steps=7,9")
    assert [tuned(outcome, f"budget={budget}").trainer.max_steps for budget in ("full", "quick")] == [9, 9]
    image = ["method=protonet", "data=demo_images", "seeds=1", "+exp=trpn_mini_fast", "grid.pretrain.epochs=1,2"]
    config = tuned(chosen([[1], [2]], *image), "data=demo_images")
    assert (config.method.name, config.backbone.mode, config.pretrain.epochs) == ("protonet_tuned", "frozen", 2)


def test_a_class_with_no_yaml_gets_a_whole_one_and_a_default_grid():
    outcome = chosen([[1], [2], [3], [4], [1]], *SEARCH, "method=tests.app.tables.test_own_tables.Narrow")
    assert "defaults" not in Path(outcome["file"]).read_text()
    config = tuned(outcome)
    assert (config.optimizer.lr, config.method.hidden, config.trainer.max_steps) == (
        0.15,
        3,
        1000,
    )  # three times ProtoNet's rate


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("task.test_episodes=5", "only validation classes"),
        ("test_data=cora70", "only validation classes"),
        ("data=demo_graph:cora70", "does not use the second"),
        ("grid.task.shot=1,5", "not a setting of the method"),
        ("grid.method.hiden=1,2", "Unknown key 'method.hiden'"),
        ("grid.optimizer.lr=0.1", "is not a list"),
        ("method=nearest_mean", "would repeat the same run"),
        (f"{RATES} optimizer.lr=1", "has one value, and also several"),
        ("name=gpn", "already a method gpn"),
        ("name=mine config_dir=c", "already a method mine"),
        ("name='../a'", "cannot name"),
        ("methods=gpn", "is for fsl.table"),
    ],
)
def test_a_mistaken_search_is_refused_before_it_runs(words, message):
    write("c/method/graph/mine.yaml", "# my own")
    with pytest.raises(FslError, match=message):
        api.tune(*SEARCH, *words.split())
    assert not Path("runs").exists()

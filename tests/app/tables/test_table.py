import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fsl import api
from fsl.app.results import read_metrics, read_results
from fsl.app.settings.table import plan
from fsl.app.settings.table_config import compose_table
from fsl.app.tables import workers
from fsl.errors import FslError
from fsl.training.evaluation import Evaluator
from tests.helpers import GRAPH, IMAGE, ROOT, command, config_of

TABLE = ["+table=smile_table2", *GRAPH, "datasets=demo_graph", "methods=smile", "train_tasks=5", "seeds=1"]
TABLE += ["jobs=1", "out=t"]


@pytest.fixture
def computed(monkeypatch):
    cells, run_cell = [], workers.run_cell
    monkeypatch.setattr(workers, "run_cell", lambda c: cells.append((c.method.name, c.seed)) or run_cell(c))
    return cells


def test_table_2_covers_the_papers_graphs_and_every_graph_method():
    table = compose_table({"table": "smile_table2"})
    assert (table.datasets, table.seeds) == (["amazon_clothing", "corafull", "amazon_electronics", "dblp"], 3)
    planned = plan(table.model_copy(update={"datasets": ["dblp"], "seeds": 1}))
    methods = {path.stem for path in (ROOT / "configs/method/graph").iterdir() if not path.stem.startswith("smile_")}
    methods -= {
        path.stem for path in (ROOT / "configs/method/graph").iterdir() if "usual_data: image" in path.read_text()
    }
    assert set(planned.titles) == methods - {"trpn_tied"} | {"smile_plus", "smile_plus_untrained"}
    assert (planned.rivals[0], planned.rivals[-1], list(planned.titles)[-1]) == ("protonet", "smile", "nearest_mean")
    assert [column.label for column in planned.columns] == ["5 tasks", "10 tasks", "15 tasks", "20 tasks"]


def test_a_table_shows_what_its_runs_recorded():
    rows = api.table(*TABLE, "seeds=2")["rows"]
    runs = [api.run(*GRAPH, f"seed={seed}")["test"]["accuracy"] for seed in range(2)]
    assert [row["method"] for row in rows] == ["smile", "nearest_mean"]
    assert (rows[0]["accuracy"], rows[0]["episodes"]) == (pytest.approx(50 * sum(runs), abs=0.006), 14)
    for name in ("table.md", "table.tex"):
        assert f"{rows[0]['accuracy']:.2f}" in Path("t", name).read_text()
    with Path("t/table.csv").open() as file:
        assert [float(row["accuracy"]) for row in csv.DictReader(file)] == [row["accuracy"] for row in rows]


def test_a_partial_table_is_kept_until_the_table_is_finished(monkeypatch):
    seen, run_cell = [], workers.run_cell
    monkeypatch.setattr(workers, "run_cell", lambda c: seen.append(Path("t/partial.md").read_text()) or run_cell(c))
    rows = api.table(*TABLE, "seeds=2", "trainer.max_steps=1")["rows"]
    assert [re.search(r"unfinished: (\d) of 4", text)[1] for text in seen] == list("0123")
    assert "| SMILE | to come |" in seen[0]
    assert re.search(rf"SMILE \| {rows[0]['accuracy_by_seed'].split()[0]} ± .* \(1 of 2 seeds\)", seen[1])
    assert not Path("t/partial.md").exists()


@pytest.mark.slow
def test_smile_and_the_control_come_first_and_are_printed_before_the_longest_cell_starts(monkeypatch, capsys):
    before, run_cell = {}, workers.run_cell
    monkeypatch.setattr(
        workers, "run_cell", lambda c: before.update({c.method.name: capsys.readouterr()}) or run_cell(c)
    )
    rows = api.table(*TABLE, "methods=metamix,teg,smile", "seeds=1", "trainer.max_steps=1")["rows"]
    assert list(before) == ["smile", "nearest_mean", "teg", "metamix"]
    assert ["Results so far" in said.err for said in before.values()] == [False, False, True, False]
    smile = next(row for row in rows if row["method"] == "smile")
    assert re.search(rf"SMILE +{smile['accuracy']:.2f} ±.*\n.*Nearest mean", before["teg"].err)
    assert not before["teg"].out


@pytest.mark.slow
def test_only_missing_or_changed_cells_are_computed(computed):
    both = [("smile", 0), ("nearest_mean", 0)]
    for words, expected in (
        ([], both),
        ([], []),
        (["seeds=2"], [("smile", 1), ("nearest_mean", 1)]),
        (["method.hidden=8"], [("smile", 0)]),
        (["task.shot=1"], both),
        (["trainer.max_steps=4"], [("smile", 0)]),
        ([], []),
    ):
        computed.clear()
        rows = api.table(*TABLE, *words)["rows"]
        assert computed == expected
        assert rows[0]["steps_by_seed"][0] == ("4" if words == ["trainer.max_steps=4"] else "6")


@pytest.mark.parametrize("methods", ["smile,smile_untrained", "smile_untrained,smile"])
@pytest.mark.slow
def test_rows_that_differ_only_in_length_are_separate_runs(computed, methods):
    words = ["+table=smile_table3", *TABLE[1:], f"methods={methods}"]
    for expected in (3, 0):
        computed.clear()
        steps = {row["method"]: row["steps_by_seed"] for row in api.table(*words)["rows"]}
        assert (steps, len(computed)) == ({"smile": "6", "smile_untrained": "0", "nearest_mean": "0"}, expected)


def test_a_failing_cell_costs_no_other(monkeypatch):
    monkeypatch.setattr("fsl.methods.heads.protonet.ProtoNet.forward", lambda *_: 1 / 0)
    outcome = api.table(*TABLE, "methods=protonet,trpn_fast,smile")
    assert [row["status"] for row in outcome["rows"]] == ["not run", "not run", "measured", "measured"]
    assert "protonet on demo_graph. ZeroDivisionError" in outcome["problems"][0]
    assert "method=trpn_fast takes image data" in outcome["problems"][1]


def test_missing_data_says_where_to_put_it_and_what_can_run(data_dir, dead_address):
    outcome = api.table(*TABLE, "datasets=dblp,demo_graph", f"data.url={dead_address}")
    assert [row["status"] for row in outcome["rows"]] == ["not run"] * 2 + ["measured"] * 2
    assert f"Put dblp_network, dblp_train.mat, dblp_test.mat in {data_dir / 'dblp'}" in outcome["problems"][0]
    assert 'ARGS="datasets=demo_graph"' in outcome["problems"][1]
    assert "| SMILE | not run | not run | 75.88 / 75.05 |" in Path("t/table.md").read_text()


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("methods=smlie", "Unknown method 'smlie'"),
        ("datasets=demo_graph:cora", "Unknown data set 'cora'"),
        ("task.wya=3", "Unknown key 'task.wya'"),
        ("method.hiden=3", "Unknown key 'method.hiden'"),
        ("seeds=0", "seeds=0 is not valid"),
        ("seed=1", "Use seeds="),
        ("+table=table9", "Unknown table 'table9'"),
    ],
)
def test_a_mistake_stops_the_table_before_any_cell(word, message):
    with pytest.raises(FslError, match=message):
        api.table(*TABLE, word)
    assert not Path("t").exists()


@pytest.mark.slow
def test_the_semi_supervised_table_and_its_figure(computed):
    words = [word for word in IMAGE if word != "data=demo_images"]
    table = ["+table=trpn_semi", "budget=quick", "datasets=demo_images", "methods=trpn_semi,trpn_labeled_only"]
    rows = api.table(*table, *words, "trainer.max_steps=1", "data.size=20", "seeds=1", "out=t")["rows"]
    assert len(rows) == 3 * 4 * 3  # rows, shares, protocols
    assert len(computed) == 3 * 4 - 1  # With everything labelled, Semi and LabeledOnly are one run.
    assert "Backbone of every row: conv4" in Path("t/table.md").read_text()
    assert Path("t/figure.png").read_bytes().startswith(b"\x89PNG")
    assert Path("t/figure.pdf").read_bytes().startswith(b"%PDF")


def test_relation_matrices_of_a_trained_run():
    from fsl.app.jobs import configure
    from fsl.app.runs.build import open_data, restore_method
    from fsl.app.runs.pictures import relation_matrices

    api.run(*IMAGE, "method=trpn_fast", "task.shot=2", "trainer.max_steps=1", "out=a")
    config, saved = configure({"checkpoint": "a", "train": False})
    data = open_data(config)
    phi, scores, truth = relation_matrices(restore_method(saved, data).eval(), data.target).values()
    assert phi.shape == scores.shape == (5, 10)
    assert truth.tolist() == [[float(i // 2 == q) for i in range(10)] for q in range(5)]
    api.table("+table=trpn_relations", "checkpoint=a", "out=f")
    assert Path("f/figure.png").read_bytes().startswith(b"\x89PNG")


def test_table_1_counts_what_it_reads(data_dir, dead_address):
    outcome = api.table("+table=smile_table1", "datasets=demo_graph,dblp", f"data.url={dead_address}", "out=t")
    demo, dblp = outcome["rows"]
    assert (demo["nodes"], demo["features"], demo["classes"], demo["split"]) == (2560, 400, 32, "16/8/8")
    assert (dblp["nodes"], dblp["published_nodes"], len(outcome["problems"])) == (None, "40672", 1)
    assert "| dblp | not run | 40672 |" in Path("t/table.md").read_text()


def test_the_tuning_grid_sets_each_methods_own_rate_and_leaves_test_unseen():
    table = compose_table({"table": "smile_tuning", "datasets": "demo_graph", "methods": "smile,maml"})
    cells = plan(table).cells
    assert [cell.config.optimizer.lr for cell in cells if cell.row == "smile"] == [0.0005, 0.0015, 0.005, 0.015, 0.05]
    assert [cell.config.method.inner_lr for cell in cells if cell.row == "maml"] == [0.1, 1, 10, 100, 1000]
    assert list(table.grid) == compose_table({"table": "smile_tuning"}).methods
    words = [word for word in TABLE[1:] if "test_episodes" not in word]
    assert {row["queries"] for row in api.table("+table=smile_tuning", *words)["rows"]} == {"validation"}
    assert all('"test": null' in path.read_text() for path in Path("t").rglob("results.json"))


def test_every_method_has_as_many_rates_and_none_is_chosen_at_an_edge():
    grids = compose_table({"table": "smile_tuning"}).grid
    for name, grid in grids.items():
        ((key, values),) = grid.items()
        section, setting = key.split(".")
        assert len(values) == 5
        assert config_of(f"method={name}").plain()[section][setting] in sorted(values)[1:-1], name


def test_the_theory_counts_what_mixup_adds():
    plain, mixed = api.table(*TABLE, "+table=smile_theory", "methods=smile_no_mixup,smile")["rows"]
    assert [(row["m"], row["T"], row["rank"]) for row in (plain, mixed)] == [(40, 5, 16), (80, 10, 16)]
    assert "eq_13" in mixed["vacuous"]
    (folder,) = Path("t/cells").glob("smile-*")
    assert api.table("+table=smile_theory", checkpoint=folder, out="one")["rows"] == [mixed]


@pytest.mark.slow
def test_workers_give_the_same_table_and_a_failure_gives_a_non_zero_exit(dead_address):
    words = [*TABLE, "datasets=demo_graph,dblp", f"data.url={dead_address}", "seeds=2"]
    done = command("fsl.table", *words, "jobs=2", "out=two")
    assert done.returncode == 1
    assert "SMILE" in done.stdout
    assert "Not run: dblp" in done.stderr
    assert "Traceback" not in done.stderr
    assert re.search("Running .*smile on demo_graph, 5 tasks, seed 0", done.stderr)  # perhaps after another cell
    assert max(line.count(" on demo_graph") for line in re.findall("Running .*", done.stderr)) == 2
    api.table(*words)
    assert Path("two/table.csv").read_text() == Path("t/table.csv").read_text()


@pytest.mark.slow
def test_with_workers_the_table_imports_no_torch_and_starts_its_longest_cell_first():
    code = "import runpy, sys\ntry: runpy.run_module('fsl.table', run_name='__main__')\n"
    code += "finally: print('torch' in sys.modules)"
    words = [*TABLE, "methods=metamix,teg", "jobs=2", "logger=wandb"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, "-c", code, *words], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()[-1]) == (0, "False"), done.stderr
    started = dict.fromkeys(re.findall(r"(\w+) on demo_graph, 5 tasks", done.stderr))
    assert [row for row in started if row != "nearest_mean"] == ["teg", "metamix"]
    assert list(Path("t/wandb").rglob("*.table.json"))


@pytest.mark.slow
def test_a_worker_that_dies_is_replaced(tmp_path, monkeypatch):
    Path("dying.py").write_text(
        "import os\nfrom fsl.api import Method\n\nclass Dying(Method):\n    def __init__(self):\n        os._exit(9)\n"
    )
    Path("mine/method/graph").mkdir(parents=True)
    Path("mine/method/graph/dying.yaml").write_text("# @package _global_\nmethod: {name: dying, _target_: dying.Dying}")
    monkeypatch.syspath_prepend(tmp_path)
    outcome = api.table(*TABLE, "config_dir=mine", "methods=dying,smile", "jobs=2")
    assert [row["status"] for row in outcome["rows"]] == ["not run", "measured", "measured"]
    assert "died with code 9" in outcome["problems"][0]


@pytest.mark.slow
def test_a_cell_may_use_several_devices():
    outcome = api.table(*TABLE, "methods=nearest_mean", "trainer.devices=2")
    assert outcome["problems"] == []
    assert outcome["rows"][0]["accuracy"] == api.table(*TABLE, "methods=nearest_mean")["rows"][0]["accuracy"]


@pytest.mark.slow
def test_pool_sizes_share_the_scores_of_equal_weights_and_no_others(monkeypatch):
    scored, logits = [], Evaluator.logits
    monkeypatch.setattr(
        Evaluator, "logits", lambda self, m, b, d: scored.append((type(m).__name__, b.name)) or logits(self, m, b, d)
    )
    steps = ["trainer.max_steps=6", "trainer.val_check_interval=6"]
    api.table(*TABLE, *steps, "train_tasks=5,10", "seeds=2")
    # For each seed: step 0 once, and each pool's last step.
    assert [scored.count(each) for each in (("Smile", "val"), ("NearestMean", "test"))] == [2 * (1 + 2), 2]
    for cell in Path("t/cells").glob("smile-*10tasks*"):
        ours = read_results(cell)
        alone = api.run(*GRAPH, *steps, "task.train_tasks=10", seed=ours["seed"])
        assert (ours["val"], ours["test"]) == (alone["val"], alone["test"])
        assert read_metrics(cell)[0]["val/accuracy"] == read_metrics(Path(alone["out"]))[0]["val/accuracy"]

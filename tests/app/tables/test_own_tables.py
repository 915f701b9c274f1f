"""A user's methods and tables, as far as their plans. What they give is run, or refused."""

import pytest

from fsl.app.reports import layout, records, scores
from fsl.app.reports.formats import markdown
from fsl.errors import FslError
from fsl.methods import ProtoNet
from tests.app.tables.made import planned, results, write

MINE = ["+table=mine", "config_dir=c", "seeds=1"]


class Narrow(ProtoNet):
    def __init__(self, graph, hidden: int = 3):
        super().__init__(graph, hidden)


def own(text, *words):
    write("c/table/mine.yaml", f"datasets: [demo_graph]\n{'' if 'methods:' in text else 'methods: [smile]'}\n{text}")
    return planned(*MINE, *words)


def test_a_class_joins_table_2_from_one_flag_and_competes():
    table = ["+table=smile_table2", "datasets=demo_graph", "train_tasks=5", "seeds=1", "methods=smile,diffusion"]
    plan = planned(*table, f"add={__name__}.Narrow")
    assert (list(plan.titles), plan.rivals) == (["smile", "diffusion", "narrow", "nearest_mean"], ["smile", "narrow"])
    assert plan.cells[2].config.method.arguments == {"hidden": 3}


def test_a_class_is_not_taken_for_a_yaml_of_the_same_name():
    own("", f"add={__name__}.Narrow")
    write("c/method/graph/narrow.yaml", "# @package _global_\ndefaults: [/method/graph/smile@_global_]")
    yaml, cls, _ = own("", "methods=narrow", f"add={__name__}.Narrow").cells
    assert (yaml.config.method.name, cls.config.method.target) == ("smile", f"{__name__}.Narrow")
    assert not yaml.config.about.preset


@pytest.mark.parametrize("header", ["", "# @package _global_\n"])
def test_a_table_in_config_dir_is_found(header):
    rows = "rows: {gpn: {title: Wide, settings: {method.hidden: 7}}}"
    write("c/table/mine.yaml", f"{header}datasets: [demo_graph]\nmethods: [gpn]\nshots: [1, 2]\n{rows}")
    plan = planned(*MINE)
    assert plan.titles["gpn"] == "Wide"
    assert plan.rivals == ["gpn", "nearest_mean"]
    runs = [cell.config for cell in plan.cells if cell.row == "gpn"]
    assert [(run.method.name, run.method.hidden, run.task.shot) for run in runs] == [("gpn", 7, 1), ("gpn", 7, 2)]


def test_a_row_may_replace_the_yamls_settings():
    plan = own("settings: {method.hidden: 3}\nrows: {smile: {title: M, settings: {method.hidden: 5}}}")
    assert plan.cells[0].config.method.hidden == 5


def test_a_table_may_start_from_ours():
    plan = own("defaults: [smile_table2, _self_]")
    assert (plan.table.published, len(plan.columns)) == ("smile_table2", 4)


def test_a_grid_runs_every_combination_however_long():
    grid = "grid: {smile: {optimizer: {lr: [1e-3, 1]}, method.hidden: [4, 8]}}"
    plan = own(f"methods: [smile, gpn]\n{grid}", "grid.gpn.method.hidden=2,3")
    runs = {row: [cell.config for cell in plan.cells if cell.row == row] for row in plan.titles}
    assert [(run.optimizer.lr, run.method.hidden) for run in runs["smile"]] == [(0.001, 4), (0.001, 8), (1, 4), (1, 8)]
    assert [run.method.hidden for run in runs["gpn"]] == [2, 3]
    aggregates = scores.collect(plan, [results(cell, 0.5) for cell in plan.cells])
    assert list(records.scores(plan, aggregates))[3]["grid_settings"] == "optimizer.lr=0.001 method.hidden=8"
    assert " |  |  |  |  |\n| Nearest" in markdown(layout.lay_out(plan, aggregates))


def test_a_sweep_from_the_command_line():
    plan = own("", "sweep.key=method.hidden", "sweep.values=4,8", "sweep.label={} wide")
    assert [(cell.column.label, cell.config.method.hidden) for cell in plan.cells[::2]] == [
        ("4 wide", 4),
        ("8 wide", 8),
    ]


def test_cluster_settings_in_the_yaml_are_kept():
    table = own("launcher: slurm\nsubmitit: {timeout_min: 5}", "submitit.slurm_partition=a").table
    assert table.submitit.model_dump(exclude_none=True) == {"timeout_min": 5, "slurm_partition": "a"}


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("grid: {smlie: {optimizer.lr: [1, 2]}}", "", "grid.smlie would not be run"),
        ("grid: {gpn: {optimizer.lr: [1, 2]}}", "", "grid.gpn would not be run"),
        ("grid: {optimizer.lr: [1, 2]}", "", "grid.optimizer would not be run"),
        ("grid: {smile: {method.hiden: [1, 2]}}", "", "Unknown key 'method.hiden'"),
        ("grid: {smile: {optimizer.lr: [1, -1]}}", "", "optimizer.lr=-1 is not valid"),
        ("grid: {smile: {optimizer.lr: 1}}", "", "is not a list"),
        ("grid: {smile: {optimizer.lr: [1, 1.0]}}", "", "has a value twice"),
        ("grid: {smile: {optimizer.momentum: [0, 0.5]}}", "", "would repeat the same run"),
        ("grid: {smile: {threads: [1, 2]}}", "", "would repeat the same run"),
        ("grid: {nearest_mean: {optimizer.lr: [1, 2]}}", "", "would repeat the same run"),
        ("grid: {smile: {seed: [1, 2]}}", "", "Use seeds="),
        ("grid: {smile: {optimizer.lr: [1, 2]}}", "optimizer.lr=3", "has one value, and also several"),
        ("grid: {smile: {task.shot: [1, 2]}}", "shots=3", "set by both shots and grid.smile"),
        ("", "grid=low", "grid is a group"),
        ("sweep: {key: method.hiden, values: [1, 2]}", "", "no method in this table has it"),
        ("sweep: {key: method.hidden, values: []}", "", "is not a list"),
        ("sweep: {key: method.hidden, values: [1, 2]}", "method.hidden=3", "set by both sweep and"),
        ("sweep: {key: optimizer.halve_every, values: [1, 2]}", "", "would repeat the same run"),
        ("sweep: {key: budget, values: [full, quick]}", "", "Use budget="),
        ("sweep: {key: method.hidden, values: [1, 2], label: '{x}'}", "", "cannot show 1"),
        ("rows: {mine: {title: M, settings: {method: gpn}}}", "", "rows.mine would not be run"),
        ("rows: {mine: {title: M, settings: {method.hidden: 3}}}", "add=mine", "does not say what to run"),
        ("rows: {smile: {title: M, settings: {data: cora70}}}", "", "Use datasets="),
        ("rows: {smile: {title: M, settings: {method.hidden: 3}}}", "method.hidden=4", "would be ignored"),
        ("settings: {seed: 4}", "", "Use seeds="),
        ("", "shots=1 task.shot=2", "set the same thing"),
        ("published: table9", "", "Unknown published table"),
        ("kind: theory\nsweep: {key: method.hidden, values: [1, 2]}", "", "takes no sweep="),
        ("kind: statistics", "methods=gpn", "takes no methods="),
        ("grids: {}", "", "Unknown key 'grids'"),
        ("", "add=pathlib.Path", "must be a subclass of Method"),
        ("", "add=no_such.Class", "Cannot import"),
    ],
)
def test_what_would_be_ignored_is_refused(text, words, message):
    with pytest.raises(FslError, match=message):
        own(text, *words.split())


@pytest.mark.parametrize(
    ("key", "used_by", "unused_by"),
    [("augment.jitter", "end_to_end", "frozen"), ("pretrain.label_smoothing", "frozen", "end_to_end")],
)
def test_a_grid_is_refused_where_the_backbones_mode_ignores_its_key(key, used_by, unused_by):
    write(
        "c/table/mine.yaml", f"datasets: [demo_images]\nmethods: [protonet]\ngrid: {{protonet: {{{key}: [0.1, 0.2]}}}}"
    )
    assert sum(cell.config.method.name == "protonet" for cell in planned(*MINE, f"backbone.mode={used_by}").cells) == 2
    with pytest.raises(FslError, match="would repeat the same run"):
        planned(*MINE, f"backbone.mode={unused_by}")


@pytest.mark.parametrize(
    ("name", "message"), [("table/smile_table2.yaml", "Rename it"), ("method/graph/a.yml", "End its name in .yaml")]
)
def test_a_file_that_would_not_be_read_is_refused(name, message):
    write(f"c/{name}", "title: Mine")
    with pytest.raises(FslError, match=message):
        own("")


def test_a_method_without_its_first_line_is_told_so():
    write("c/method/graph/bare.yaml", "method: {name: bare, _target_: a.B}")
    assert "# @package _global_" in own("", "methods=bare").cells[0].problem

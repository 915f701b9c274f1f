"""What a table says before it starts, and while it runs."""

import os
import threading
from pathlib import Path

import pytest

from fsl import console
from fsl.app.results import write_metrics
from fsl.app.tables import costs
from fsl.app.tables.status import Status
from tests.app.tables.made import planned
from tests.helpers import config_of

TABLE = ["+table=smile_table2", "datasets=dblp", "train_tasks=5"]


@pytest.fixture(autouse=True)
def timings(monkeypatch):
    """A SMILE step on 5 tasks takes a second, a TLP step ten, and scoring no time."""
    graph = {"fsl.methods.Smile": [0.2, 1e-9], "fsl.methods.Tlp": [10, 1e-9]}
    made = {
        "reference_time": 1,
        "graph": graph,
        "best_step": {"fsl.methods.Tlp": 40},
        "trained_once": ["fsl.methods.Tlp"],
    }
    monkeypatch.setattr(costs, "_timings", lambda: made)
    monkeypatch.setattr(costs, "reference_time", lambda: 1)
    monkeypatch.setattr(costs, "SET_UP", 0)


def test_a_long_table_says_how_long_and_names_its_quick_form():
    words = [*TABLE, "methods=smile", "seeds=2", "trainer.val_check_interval=50"]
    full, quick = (planned(*words, f"budget={budget}") for budget in ("full", "quick"))
    steps = [plan.cells[0].config.trainer.max_steps for plan in (full, quick)]
    size, advice = costs.forecast(full, 2)
    assert f"has 4 runs, with budget=full. All of them take roughly {console.duration(steps[0])}" in size
    assert f"The quick form takes roughly {console.duration(steps[1])}: add budget=quick" in advice
    assert (
        len(list(costs.forecast(quick, 2))) == len(list(costs.forecast(planned(*words, "trainer.max_steps=9"), 2))) == 1
    )


def test_a_training_that_pools_share_is_counted_once():
    cells = planned(*TABLE, "methods=tlp", "train_tasks=5,10", "seeds=2", "trainer.max_steps=3").cells
    assert [round(each) for each in costs.costs(cell.config for cell in cells if cell.row == "tlp")] == [30, 30, 0, 0]


def test_a_run_that_stops_early_is_expected_to_end_one_patience_after_its_usual_best_step():
    cases = [[], ["patience=2"], ["trainer.max_steps=90"], ["patience=null"]]
    assert [costs.likely_steps(config_of("method=tlp", *words)) for words in cases] == [140, 60, 90, 10000]


def test_a_duration_is_at_least_one_second():
    assert [console.duration(each) for each in (0, 1.4, 1.6, 120)] == ["1 second", "1 second", "2 seconds", "2 minutes"]


def test_a_step_is_costed_for_no_more_episodes_than_the_pool_has():
    configs = (config_of("method=g_meta", f"task.train_tasks={pool}") for pool in (5, 40, "null"))
    assert [costs.episodes_a_step(config) for config in configs] == [5, 32, 32]


def test_the_time_left_follows_the_real_pace_even_before_a_cell_ends(monkeypatch):
    plan, now = planned(*TABLE, "methods=smile", "seeds=3", "trainer.max_steps=100"), [0]
    monkeypatch.setattr(
        "fsl.app.tables.status.time", type("Clock", (), dict.fromkeys(["monotonic", "time"], lambda: now[0]))
    )
    status = Status(plan, {Path(str(i)): plan.cells[i] for i in range(3)}, 1, [None] * len(plan.cells))
    assert status.now().line == "0 of 3 runs done, about 5 minutes left"
    status.start(plan.cells[0].config.model_copy(update={"out": "0"}))
    write_metrics(Path("0"), [{"step": 50}])
    os.utime("0/metrics.csv", (600, 600))
    now[0] = 840  # The pace is measured up to the last save.
    assert status.now().line == "0 of 3 runs done, about 46 minutes left"
    now[0] = 600
    assert status.now().line == "0 of 3 runs done, about 50 minutes left"
    assert status.now().running == ["smile on dblp, 5 tasks, seed 0, step 50 of 100 (10 minutes)"]
    now[0] = 900
    status.end(Path("0"), {})
    status.end(Path("1"), "It broke.")
    assert status.now()[2:] == ("2 of 3 runs done, 1 failed, about 15 minutes left", [])


@pytest.mark.parametrize("terminal", [False, True])
def test_the_display_goes_on_while_a_silenced_cell_runs(terminal, capsys, monkeypatch):
    monkeypatch.setattr(console, "LINE_EVERY", 0.01)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("FORCE_COLOR", "1") if terminal else monkeypatch.delenv("FORCE_COLOR", raising=False)
    asked = threading.Semaphore(0)

    def state():
        if busy := console.console.quiet:
            asked.release()
        return console.State(0, 2, "0 of 2", ["[b]smile"] * busy)

    with console.showing(state), console.silenced():
        assert all(asked.acquire(timeout=30) for _ in range(2))
    shown = capsys.readouterr().err
    assert "[b]smile" in shown
    assert ("\x1b[" in shown) == terminal


def test_timings_on_graphs_do_not_weigh_the_runs_of_an_image_table():
    words = ["data=demo_images", "trainer.max_steps=100", "trainer.val_check_interval=50"]
    first, second = costs.costs(config_of(*words, f"method={name}") for name in ("protonet", "tim"))
    assert first == second

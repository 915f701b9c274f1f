"""Real processes, killed."""

import signal
import time
from pathlib import Path

import psutil
import pytest

from experiments import soak
from fsl import api
from fsl.app.results import read_metrics, read_results
from fsl.app.runs import checkpoints
from tests.helpers import GRAPH, IMAGE, command, same_weights, start

pytestmark = pytest.mark.slow

ENDLESS = [*GRAPH, "save_every=0", "trainer.max_steps=1000000"]


def wait_for(condition, seconds=300, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(pause)
    return found


def gone(processes):
    def dead(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(dead, processes))


@pytest.fixture
def running():
    """Starts commands, and ends what is left of them."""
    started = []
    yield lambda *words: started.append(start(*words)) or started[-1]
    for process in started:
        process.kill()
        process.communicate()


def steps_saved(folder):
    return checkpoints.latest(Path(folder))["global_step"]


@pytest.mark.parametrize("name", [name for name in soak.JOBS if name != "table, two jobs"])
def test_a_kill_at_any_moment_changes_nothing(name, tmp_path):
    assert soak.soak(name, 2, tmp_path) == ["", ""]


def test_a_kill_inside_a_save_keeps_the_weights_the_metrics_and_the_wandb_id(running, fresh_wandb):
    """The child must not inherit an earlier test's W&B service, which would outlive it and keep its run open."""
    words = [*ENDLESS, "logger=wandb", "wandb.pictures=false", "out=a"]
    process = running("fsl.run", *words)
    wait_for(Path("a/previous.ckpt").exists)
    wait_for(lambda: any(Path("a/wandb").glob("offline-run-*/*.wandb")))  # W&B's own process creates it, later.

    def stopped_in_a_save():
        process.send_signal(signal.SIGSTOP)
        wait_for(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED, pause=0)
        return Path("a/.last.ckpt.partial").exists() or process.send_signal(signal.SIGCONT)

    wait_for(stopped_in_a_save, pause=0.003)
    process.kill()
    process.wait()

    reached = steps_saved("a")
    end = f"trainer.max_steps={reached + 3}"
    resumed, unbroken = api.run(*words, end), api.run(*GRAPH, end, "out=b")
    assert (resumed["resumed_from"], resumed["test"]) == (reached, unbroken["test"])
    assert same_weights("a/last.ckpt", "b/last.ckpt")
    assert [row["step"] for row in read_metrics(Path("a"))] == list(range(reached + 4))
    logs = [path.name for path in Path("a/wandb").glob("offline-run-*/*.wandb")]
    assert (len(logs), len(set(logs))) == (2, 1)


@pytest.mark.parametrize("victim", [0, 1])
def test_when_a_rank_dies_the_job_ends_whole_and_resumes(victim, running):
    words = [*ENDLESS, "trainer.devices=2", "out=a"]
    process = running("fsl.run", *words)
    wait_for(Path("a/previous.ckpt").exists)
    ranks = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
    ranks[victim].kill()
    wait_for(lambda: gone(ranks), seconds=60)
    assert process.wait() != 0
    assert not Path("a/results.json").exists()

    reached = steps_saved("a")
    done = command("fsl.run", *words, f"trainer.max_steps={reached + 2}")
    assert done.returncode == 0, done.stderr
    assert read_results(Path("a"))["resumed_from"] == reached


@pytest.mark.parametrize("signum", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_table_leaves_no_worker_and_resumes(signum, running):
    table = ["+table=smile_table2", "datasets=demo_graph", "methods=smile", "train_tasks=5", "seeds=2", "out=t"]
    process = running("fsl.table", *table, *ENDLESS, "jobs=2")
    wait_for(lambda: len(list(Path("t/cells").glob("smile-*/previous.ckpt"))) == 2)
    workers = psutil.Process(process.pid).children()
    process.send_signal(signum)
    assert process.wait(120) == (143 if signum == signal.SIGTERM else -9)
    wait_for(lambda: gone(workers), seconds=60)
    assert not Path("t/table.md").exists()
    assert "unfinished" in Path("t/partial.md").read_text()

    cells = sorted(Path("t/cells").glob("smile-*"))
    reached = [steps_saved(cell) for cell in cells]
    assert (
        api.table(*table, *GRAPH, "save_every=0", f"trainer.max_steps={max(reached) + 1}", "jobs=1")["problems"] == []
    )
    assert [read_results(cell)["resumed_from"] for cell in cells] == reached


def test_a_second_process_is_refused_the_same_folder(running):
    running("fsl.run", *ENDLESS, "out=a")
    wait_for(Path("a/last.ckpt").exists)
    with pytest.raises(api.FslError, match="Another process is using a"):
        api.run(*ENDLESS, "out=a")


def test_two_processes_that_build_the_same_caches_both_succeed(running, data_dir):
    both = [running("fsl.run", *IMAGE, "method=nearest_mean", f"out={name}") for name in "ab"]
    assert [process.wait(600) for process in both] == [0, 0]
    assert read_results(Path("a"))["test"] == read_results(Path("b"))["test"]

"""What a run shows while it works."""

import io
import re
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
import torch
from rich.console import Console

from fsl import api, console
from fsl.app.results import read_metrics
from fsl.app.runs import display
from fsl.methods import ProtoNet, Tlp
from fsl.training.module import FewShotModule
from tests.helpers import GRAPH, ROOT


def screen(monkeypatch, *, terminal):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(console, "console", Console(file=(file := io.StringIO()), force_terminal=terminal, width=100))
    for name in ("BAR_DELAY", "FIRST_LINE", "LINE_EVERY"):
        monkeypatch.setattr(console, name, 0.01)
    return file


def wait_for(text, file):
    deadline = time.monotonic() + 30
    while text not in file.getvalue():
        assert time.monotonic() < deadline, file.getvalue()
        time.sleep(0.01)


@pytest.mark.parametrize("terminal", [False, True])
def test_a_long_wait_shows_inside_another_and_a_short_one_never_does(terminal, monkeypatch):
    file = screen(monkeypatch, terminal=terminal)
    with console.progress("Training", 9):
        with console.waiting("Validating", 8) as update:
            update(advance=3)
            wait_for("3/8" if terminal else "Validating: 3 of 8", file)
        for name in ("BAR_DELAY", "FIRST_LINE"):
            monkeypatch.setattr(console, name, 100)
        with console.waiting("Quick"):
            pass
    assert "Quick" not in file.getvalue()
    assert "Training" in file.getvalue().splitlines()[-1]
    assert console._bars._live is None


def test_a_run_shows_its_slow_embedding_validation_and_test(monkeypatch):
    file, embed = screen(monkeypatch, terminal=False), ProtoNet.embed
    lines = iter(["Scoring the validation episodes", "Scoring the test episodes"])
    monkeypatch.setattr(ProtoNet, "embed", lambda *given: wait_for("Embedding", file) or embed(*given))
    monkeypatch.setattr(ProtoNet, "forward", lambda _, task: wait_for(next(lines), file) or task.query[..., :5])
    api.run(*GRAPH, "method=protonet", "trainer.max_steps=0")
    assert (next(lines, None), console._bars.open) == (None, [])


def test_a_slow_recipe_says_so_before_pytorch_is_imported():
    code = "import runpy, sys; sys.modules['torch'] = None; runpy.run_module('fsl.run', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", code, "+exp=trpn_mini"], cwd=ROOT, capture_output=True, text=True)
    assert re.match(
        r"This recipe is slow on a CPU.*\+exp=trpn_mini_fast\n.*import of torch halted", done.stderr, re.DOTALL
    )


def test_the_bar_reads_the_loss_from_the_device_once_a_second(monkeypatch):
    clock, reads = [100.0], []

    class Loss:
        def __format__(self, _):
            reads.append(clock[0])
            return "0.5"

    monkeypatch.setattr(display, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    trainer = SimpleNamespace(max_steps=12, global_step=0, callback_metrics={"train/loss": Loss()})
    trainer.checkpoint_callbacks, bar = [], display.StageBar("Training")
    bar.on_train_start(trainer, None)
    for trainer.global_step in range(1, 13):
        bar.on_train_batch_end(trainer)
        clock[0] += 0.25
    bar.on_train_end()
    assert reads == [100, 101.25, 102.5]


@pytest.mark.parametrize(("device", "shown"), [("cpu", True), ("cuda", False)])
def test_lightnings_own_bar_gets_the_loss_only_on_a_cpu(device, shown, monkeypatch):
    """Lightning reads every value in its bar back at every step."""
    method, logged = SimpleNamespace(raw_loss=lambda *_: {"query": torch.ones(())}, validation_tasks=lambda _: 0), {}
    module = SimpleNamespace(method=method, device=torch.device(device), logs_every_step=True)
    module._loggers_read_this_step, module.log = (
        lambda: False,
        lambda name, _, prog_bar: logged.update({name: prog_bar}),
    )
    monkeypatch.setattr("fsl.training.module.set_seed", lambda *_: None)
    FewShotModule.training_step(module, SimpleNamespace(seed=0, step=0, task=None, query_labels=None, weight=1))
    assert logged == {"train/loss": shown}


def test_a_training_in_the_cache_shows_its_steps_in_the_runs_folder(data_dir, tmp_path, monkeypatch):
    steps, raw_loss = [], Tlp.raw_loss

    def watched(*given):
        steps.append(max((row["step"] for row in read_metrics(tmp_path / "a")), default=0))
        return raw_loss(*given)

    monkeypatch.setattr(Tlp, "raw_loss", watched)
    api.run(*GRAPH, "method=tlp", "method.hidden=4", "trainer.max_steps=3", "save_every=1e-9", "out=a")
    assert steps == [0, 1, 2]

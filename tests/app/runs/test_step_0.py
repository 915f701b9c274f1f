"""The untrained weights are validated too, and can be chosen as the best."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from fsl import api
from fsl.app.results import read_metrics
from fsl.training.module import FewShotModule
from tests.app.runs.test_run import script_validation
from tests.helpers import GRAPH, IMAGE, same_weights

HARMED, HELPED = {0: 0.8, 2: 0.3, 4: 0.5, 6: 0.4}, {0: 0.1, 2: 0.3, 4: 0.5, 6: 0.4}


@contextmanager
def without_step_0(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("fsl.app.runs.fit._Fit.validate_untrained", lambda _: None)
        yield patch


def killed(patch, *words):
    step = FewShotModule.training_step
    with patch.context() as failing, pytest.raises(ZeroDivisionError):
        failing.setattr(FewShotModule, "training_step", lambda self, b, _: 1 / (3 - b.step) and step(self, b))
        api.run(*words, "save_every=0")


@pytest.mark.parametrize("words", [GRAPH, [*IMAGE, "method=protonet"]], ids=["graph", "image"])
def test_a_run_is_never_worse_on_validation_for_having_trained(words, monkeypatch):
    untrained = api.run(*words, "trainer.max_steps=0", "out=a")
    script_validation(monkeypatch, HARMED)
    trained = api.run(*words, "out=b")
    assert (trained["steps"], trained["best_step"], trained["test"]) == (6, 0, untrained["test"])
    assert same_weights("a", "b")
    assert [row["step"] for row in read_metrics(Path("b")) if "val/accuracy" in row] == [0, 2, 4, 6]


def test_pre_training_that_does_harm_leaves_the_starting_weights(monkeypatch, capsys, data_dir):
    script_validation(monkeypatch, {0: 0.8, 3: 0.3, 6: 0.5})
    words = ["method=nearest_mean", "pretrain.val_episodes=5", "task.test_episodes=null"]
    assert api.run(*IMAGE, *words, "out=a")["pretrain"]["best_step"] == 0
    assert "keeps its starting weights" in capsys.readouterr().err
    api.run(*IMAGE, *words, "pretrain.epochs=0", "out=b")
    assert same_weights("a", "b")


def test_step_0_changes_no_training_step_and_starts_no_patience(monkeypatch):
    script_validation(monkeypatch, HARMED)
    with without_step_0(monkeypatch):
        api.run(*GRAPH, "patience=2", "out=a")
    assert api.run(*GRAPH, "patience=2", "out=b")["steps"] == 6
    assert same_weights("a/last.ckpt", "b/last.ckpt")


@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize(("scores", "best"), [(HARMED, 0), (HELPED, 4)])
def test_a_resumed_run_has_step_0_once(scores, best, earlier, monkeypatch):
    script_validation(monkeypatch, scores)
    whole = api.run(*GRAPH, "out=a")
    with without_step_0(monkeypatch) if earlier else monkeypatch.context() as patch:
        killed(patch, *GRAPH, "out=b")
    resumed = api.run(*GRAPH, "out=b")
    assert (resumed["resumed_from"], resumed["best_step"], resumed["test"]) == (3, best, whole["test"])
    assert [row["step"] for row in read_metrics(Path("b"))] == list(range(7))

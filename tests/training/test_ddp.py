import json
import signal
from pathlib import Path
from types import SimpleNamespace

import lightning as L
import pytest
import timm
import torch
from lightning.pytorch.callbacks import LambdaCallback
from lightning.pytorch.plugins import TorchSyncBatchNorm

from fsl import FewShotModule
from fsl.data import GraphDataModule
from fsl.encoders import Conv4x64, FrozenEncoder
from fsl.methods import Smile
from fsl.methods.heads.gnn import Gnn
from fsl.training import ExactResume, ExitOnSignal
from fsl.training.callbacks.poll import Poll
from fsl.training.sync_batchnorm import SyncTrainedBatchNorm
from tests.helpers import command

QUIET = {"accelerator": "cpu", "logger": False, "enable_progress_bar": False, "enable_model_summary": False}


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["ddp", "ddp_spawn"])
def test_ranks_average_their_gradients_and_count_each_episode_once(strategy, monkeypatch):
    done = command("tests.training.ddp_program", strategy)
    assert done.returncode == 0, done.stderr

    monkeypatch.setattr("fsl.data.module.BATCH_ITEMS", 2**14)  # The import changes it.
    from tests.training.ddp_program import parts

    model, data = parts()
    for rank in range(2):  # Each rank draws its own mixup.
        with monkeypatch.context() as patch:
            patch.setattr("fsl.data.module.rank_and_size", lambda rank=rank: (rank, 2))
            (model.training_step(data.batch(0)) / 2).backward()
    model.configure_optimizers().step()
    torch.testing.assert_close(torch.load("weights.pt"), model.state_dict())
    (scores,) = L.Trainer(**QUIET).test(model, data, verbose=False)
    assert json.loads(Path("scores.json").read_text()) == pytest.approx(scores)


def test_syncing_batch_norm_leaves_a_frozen_backbone_alone():
    method = Gnn(FrozenEncoder(Conv4x64(20)), way=5)
    model = FewShotModule(method)
    model.trainer = L.Trainer(**QUIET, strategy="ddp", devices=2, sync_batchnorm=True)
    model.setup("fit")
    sync = model.trainer.strategy._layer_sync
    sync.apply(model)  # as on several GPUs
    converted = [name for name, layer in method.named_modules() if isinstance(layer, torch.nn.SyncBatchNorm)]
    assert converted and not any(name.startswith("encoder") for name in converted)
    sync.revert(model)
    assert not any(layer.training for layer in method.encoder.backbone.modules())


def test_syncing_keeps_the_activation_in_timms_batch_norm():
    layer, x = timm.layers.BatchNormAct2d(3), torch.randn(4, 3, 2, 2)
    network, sync = torch.nn.Sequential(layer), SyncTrainedBatchNorm()
    assert sync.apply(network)(x).min() == 0
    assert sync.revert(network)[0] is layer and layer.num_batches_tracked == 1


def test_frozen_features_come_from_evaluation_mode_whatever_has_happened():
    encoder, images = FrozenEncoder(Conv4x64(20)), 255 * torch.rand(4, 3, 20, 20)
    before, lightnings = encoder(images), TorchSyncBatchNorm()
    assert torch.equal(lightnings.revert(lightnings.apply(encoder))(images), before)


def signalled_fit(*signums):
    data, resume = GraphDataModule("demo_graph", val_episodes=1), ExactResume("last.ckpt", 1e9)
    send = LambdaCallback(on_before_backward=lambda t, *_: t.global_step == 2 and [*map(signal.raise_signal, signums)])
    trainer = L.Trainer(**QUIET, max_steps=5, callbacks=[send, resume, ExitOnSignal(resume)])
    trainer.fit(FewShotModule(Smile(data.graph)), data)
    return trainer


@pytest.fixture
def handlers():
    before = {signum: signal.getsignal(signum) for signum in (signal.SIGTERM, signal.SIGUSR2)}
    yield signal.signal
    for signum, handler in before.items():
        signal.signal(signum, handler)


def test_sigterm_finishes_the_step_saves_and_exits_143(handlers):
    handlers(signal.SIGTERM, signal.SIG_DFL)
    with pytest.raises(SystemExit) as stop:
        signalled_fit(signal.SIGTERM)
    assert (stop.value.code, torch.load("last.ckpt")["global_step"]) == (143, 3)


@pytest.mark.parametrize("signum", [signal.SIGTERM, signal.SIGUSR2])
def test_a_programs_own_handler_is_called_after_the_save(signum, handlers):
    """submitit has one that ignores SIGTERM, and one for SIGUSR2 that queues the job again."""
    saved = []
    handlers(signum, lambda *_: saved.append(torch.load("last.ckpt")["global_step"]))
    assert (signalled_fit(signum).global_step, saved) == (5, [3])


@pytest.mark.parametrize("signums", [(signal.SIGUSR2, signal.SIGTERM), (signal.SIGTERM, signal.SIGUSR2)])
def test_two_signals_in_one_step_queue_the_job_again_before_it_exits(signums, handlers):
    queued = []
    handlers(signal.SIGTERM, signal.SIG_DFL)
    handlers(signal.SIGUSR2, lambda *_: queued.append(torch.load("last.ckpt")["global_step"]))
    with pytest.raises(SystemExit) as stop:
        signalled_fit(*signums)
    assert (stop.value.code, queued) == (143, [3])


@pytest.mark.parametrize(("step_seconds", "stride"), [(1 / 64, 64), (0.75, 1), (5, 1)])
def test_ranks_are_asked_about_once_a_second(step_seconds, stride, monkeypatch):
    trainer, step, asked = L.Trainer(**QUIET, strategy="ddp", devices=2), 0, []
    monkeypatch.setattr("fsl.training.callbacks.poll.time", SimpleNamespace(monotonic=lambda: step * step_seconds))
    poll = Poll()
    while (step := step + 1) < 300:
        asked += [step] * poll.on_any_rank(trainer, [True])[0]
    assert asked[-1] - asked[-2] == stride
    assert poll.on_any_rank(trainer, [False, True], now=True) == [False, True]

"""Devices, clusters, operating systems and services, tested through mocks."""

import io
import os
import signal
import sys
import time
from functools import cache
from pathlib import Path, PureWindowsPath

import psutil
import pytest
import submitit
import torch
import torch.nn.functional as F
import torchgen
import yaml
from torch.utils._python_dispatch import TorchDispatchMode
from wandb.sdk.lib.wbauth import write_netrc_auth

from fsl import FslError, api, doctor
from fsl.app import cli
from fsl.app import doctor as examination
from fsl.app.runs import checkpoints
from fsl.app.runs.ranks import choose_hardware, cluster_environment
from fsl.app.settings.groups import search_path
from fsl.app.settings.overrides import parse
from fsl.app.settings.schema import RunConfig
from fsl.app.tables.cluster import ClusterJob
from fsl.encoders import Conv4
from fsl.encoders.block import Block, block
from fsl.encoders.pooling import AveragePool
from fsl.labelling.embed import chosen_device
from fsl.methods.base import cross_entropy
from fsl.training import FewShotModule
from fsl.training.wandb_logger import choose_mode
from tests.helpers import GRAPH, IMAGE, ROOT, command, config_of

ALLOCATION = {
    "SLURM_NTASKS": "8",
    "SLURM_PROCID": "3",
    "SLURM_LOCALID": "3",
    "SLURM_NODEID": "0",
    "SLURM_JOB_NAME": "x",
}
ALLOCATION |= {"SLURM_JOB_ID": "7", "SLURM_NODELIST": "localhost"}


@pytest.fixture
def two_gpus(monkeypatch):
    """Mock two GPUs: the first has no kernels in this build, and the second works. Lists those that were tried."""
    ones, tried = torch.ones, []

    def on_gpu(*size, device=None, **options):
        if str(device).startswith("cuda"):
            tried.append(torch.device(device).index or 0)
            if tried[-1] == 0:
                raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
        return ones(*size, **options)

    monkeypatch.setattr("torch.ones", on_gpu)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr("torch.accelerator.current_accelerator", lambda **_: torch.device("cuda"))
    chosen_device.cache_clear()
    yield tried
    chosen_device.cache_clear()


def device_for(*words):
    return str(choose_hardware(config_of(*GRAPH, *words).trainer).device)


def test_a_gpu_that_this_build_cannot_use_is_passed_over_or_refused(two_gpus, capsys):
    with pytest.raises(FslError, match=r"cannot run on the GPU \(CUDA error: no kernel image"):
        device_for("trainer.accelerator=cuda")
    with pytest.raises(FslError, match=r"Cannot use device=cuda \(CUDA error: no kernel image"):
        chosen_device("cuda")
    assert (device_for("trainer.accelerator=auto"), chosen_device("auto"), chosen_device("auto")) == ("cpu",) * 3
    assert capsys.readouterr().err.count("Using the CPU") == 2


def test_each_rank_tries_its_own_gpu_alone(two_gpus, monkeypatch):
    assert device_for("trainer.accelerator=auto", "trainer.devices=[1]") == chosen_device("cuda:1") == "cuda:1"
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert device_for("trainer.accelerator=auto", "trainer.devices=2") == "cuda:1"
    assert two_gpus == [1, 1, 1]


@pytest.mark.parametrize(("size", "side"), [(2, 3), (5, 3), (7, 2), (6, 3)])
def test_pooling_by_products_is_adaptive_pooling(size, side):
    x = torch.randn(2, 3, size, size + 1)
    torch.testing.assert_close(AveragePool(side).by_products(x), F.adaptive_avg_pool2d(x, side))


class Operators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.calls.append((function.name().removeprefix("aten::"), args))
        return function(*args, **kwargs or {})


def test_off_the_cpu_no_operator_lacks_a_deterministic_form():
    with Operators() as used:
        for size in (52, 36):
            logits = Conv4(52, dim=5).to("meta")(torch.empty(4, 3, size, size, device="meta"))
            cross_entropy(logits[None], torch.empty(1, 4, dtype=torch.long, device="meta")).backward()
    on_device = [(name, args) for name, args in used.calls if getattr(args[0], "is_meta", False)]
    assert not [name for name, _ in on_device if "adaptive" in name]
    assert {args[3] for name, args in on_device if name == "nll_loss2d_forward"} == {0}  # no reduction


@cache
def lacking_on_mps():
    """Look the operator up in PyTorch's own table of kernels."""
    text = Path(torchgen.__path__[0], "packaged/ATen/native/native_functions.yaml").read_bytes()
    entries = {entry["func"].partition("(")[0]: entry for entry in yaml.load(text, yaml.CSafeLoader)}

    def lacks(entry):
        keys = " ".join(entry.get("dispatch", {})).replace("SparseMPS", "")
        if "MPS" in keys or "Composite" in keys:
            return False
        return lacks(entries[entry["structured_delegate"]]) if "structured_delegate" in entry else bool(keys)

    return {name for name, entry in entries.items() if lacks(entry)}


@pytest.mark.parametrize("words", [GRAPH, [*IMAGE, "backbone=conv4"]], ids=["smile", "trpn"])
def test_every_operator_of_a_run_has_a_kernel_for_mps(words, monkeypatch):
    assert not block(3, 4, 1, torch.nn.ReLU()).fuses(torch.empty(2, 3, 8, 8, device="meta"))
    monkeypatch.setattr(Block, "fuses", lambda *_: False)  # as on any device but the CPU
    assert "_adaptive_avg_pool3d" in lacking_on_mps()
    with Operators() as used:
        api.run(*words, "trainer.max_steps=1", "trainer.precision=32-true")
    assert {name for name, _ in used.calls} & lacking_on_mps() == set()


def test_deterministic_holds_in_every_stage(monkeypatch, data_dir):
    step, modes = FewShotModule.training_step, set()
    watched = lambda *args: modes.add(torch.are_deterministic_algorithms_enabled()) or step(*args)  # noqa: E731
    monkeypatch.setattr(FewShotModule, "training_step", watched)
    try:
        api.run(*IMAGE, "backbone.mode=finetune", "trainer.max_steps=1", "trainer.deterministic=true")
    finally:
        torch.use_deterministic_algorithms(False)
    assert modes == {True}


@pytest.mark.parametrize("precision", ["bf16-true", "16-true", "64-true"])
def test_a_precision_that_cannot_work_is_refused_before_anything_is_written(precision):
    with pytest.raises(FslError, match=f"trainer.precision={precision} is not supported"):
        api.run(*IMAGE, f"trainer.precision={precision}", "out=a")
    assert not Path("a").exists()


def test_one_device_inside_a_larger_allocation_is_a_run_of_its_own(monkeypatch):
    alone = api.run(*GRAPH, "out=a")
    for name, value in (ALLOCATION | {"SLURM_STEP_NUM_TASKS": "8", "SLURM_NTASKS_PER_NODE": "8"}).items():
        monkeypatch.setenv(name, value)
    assert api.run(*GRAPH, "out=b")["test"] == alone["test"]
    assert len(Path("b/metrics.csv").read_text().splitlines()) == 8
    chosen = [cluster_environment(config_of(f"trainer.devices={n}").trainer) for n in (2, 8)]
    assert [type(each).__name__ for each in chosen] == ["LightningEnvironment", "SLURMEnvironment"]


@pytest.mark.slow
def test_two_devices_in_a_batch_script_wait_for_no_peers(monkeypatch):
    for name, value in (ALLOCATION | {"SLURM_PROCID": "0", "SLURM_LOCALID": "0"}).items():
        monkeypatch.setenv(name, value)
    done = command("fsl.run", *GRAPH, "trainer.devices=2", "out=a")
    assert (done.returncode, done.stdout.count("Results are in")) == (0, 1), done.stderr


@pytest.mark.slow
def test_a_preempted_job_saves_lives_on_and_is_queued_again(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    words = [*GRAPH, "trainer.max_steps=1000000", "trainer.log_every_n_steps=1000", "save_every=1000", "out=a"]
    executor = submitit.LocalExecutor("logs")
    executor.update_parameters(timeout_min=10, signal_delay_s=30)
    job = executor.submit(ClusterJob(), [config_of(*words)])

    def wait_for(condition):
        deadline = time.monotonic() + 300
        while not condition():
            assert time.monotonic() < deadline, job.stderr()
            time.sleep(0.05)

    try:
        best = Path("a/best.ckpt")  # It is first written at step 0, before there is anything to save.
        wait_for(lambda: best.exists() and checkpoints.load(best)["global_step"] > 0)

        (task,) = psutil.Process(int(job.job_id)).children()
        task.send_signal(signal.SIGTERM)
        wait_for(Path("a/last.ckpt").exists)
        wait_for(lambda: "Bypassing signal SIGTERM" in f"{job.stdout()}{job.stderr()}")
        first = checkpoints.load(Path("a/last.ckpt"))["global_step"]
        task.send_signal(signal.SIGUSR2)
        wait_for(lambda: job.stdout().count("Starting with JobEnvironment") == 2)
        assert checkpoints.latest(Path("a"))["global_step"] > first and not task.is_running()
    finally:
        for process in psutil.Process(int(job.job_id)).children(recursive=True):
            process.kill()
        os.kill(int(job.job_id), signal.SIGKILL)


def test_windows_paths_and_consoles(monkeypatch):
    word = search_path(PureWindowsPath(r"C:\Users\o'neil\new configs"))
    assert parse([word]) == {"hydra.searchpath": ["file://C:/Users/o'neil/new configs"]}
    assert config_of("data=demo_images", r"backbone=.\my_model").backbone.arguments == {"model": r".\my_model"}
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    monkeypatch.setattr(cli, "raise_on_signals", lambda: None)
    with pytest.raises(SystemExit):
        cli.main(lambda _: print("a → b ±"), str, None, RunConfig, words=[])
    assert pipe.buffer.getvalue().decode("cp1252").strip() == "a ? b ±"


@pytest.mark.parametrize(
    ("stored", "key_for", "mode"),
    [
        ("", None, "offline"),
        ("", "127.0.0.1", "offline"),
        ("", "api.wandb.ai", "online"),
        ("base_url = {host}", "api.wandb.ai", "offline"),
        ("base_url = {host}", "{host}", "online"),
        ("base_url = {host}\nmode = offline", "{host}", "offline"),
        ("base_url = {host}\nmode = disabled", "{host}", "disabled"),
    ],
)
def test_wandbs_own_settings_decide_its_mode(stored, key_for, mode, monkeypatch, dead_address, tmp_path, fresh_wandb):
    """These are the files that `wandb offline`, `wandb disabled` and `wandb login --host` write."""
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    if key_for:  # Only files are read and written: nothing is contacted.
        write_netrc_auth(host=dead_address if key_for == "{host}" else f"https://{key_for}", api_key="0" * 40)
    Path("wandb").mkdir()
    Path("wandb/settings").write_text(f"[default]\n{stored.format(host=dead_address)}\n")
    assert choose_mode() == mode


@pytest.mark.slow
def test_the_doctor_passes_this_machine_and_catches_a_planted_fault(monkeypatch, capsys):
    monkeypatch.setattr(examination, "CHECKS", examination.CHECKS[::2])
    monkeypatch.setattr(examination, "targets", lambda: [examination.Target("cpu", "cpu", 1)])
    assert doctor._job({}) == 0
    assert "W&B mode: offline" in capsys.readouterr().out

    step, compare = FewShotModule.training_step, examination._compare

    def on_a_faulty_device(*args):
        with monkeypatch.context() as patch:
            patch.setattr(FewShotModule, "training_step", lambda *given: 0.8 * step(*given))
            return compare(*args)

    monkeypatch.setattr(examination, "_compare", on_a_faulty_device)
    assert doctor._job({}) == 1
    assert capsys.readouterr().out.count("MISMATCH") == 2


@pytest.mark.slow
def test_the_doctor_compares_several_processes_with_one(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(examination, "CHECKS", examination.CHECKS[:1])
    monkeypatch.setattr(examination, "targets", lambda: [examination.Target("two", "cpu", 2)])
    ((good, line),) = examination.examine()
    assert good, line

"""The choice of precision, and that a step never waits for its device."""

from contextlib import nullcontext

import pytest
import torch

from fsl import api
from fsl.app.runs.ranks import choose_precision
from fsl.data.images import module as images
from tests.helpers import CPU, GRAPH, IMAGE, built, config_of

STEPS = pytest.mark.parametrize("words", [GRAPH, [*IMAGE, "method=trpn_fast"]], ids=["smile", "trpn"])


@pytest.mark.parametrize(
    ("words", "native", "expected"),
    [
        (IMAGE, True, "bf16-mixed"),
        (IMAGE, False, "32-true"),
        ([*IMAGE, "backbone.mode=frozen"], True, "32-true"),
        ([*IMAGE, "trainer.precision=32-true"], True, "32-true"),
        (GRAPH, True, "32-true"),
    ],
)
def test_precision_follows_the_hardware(words, native, expected, monkeypatch):
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: {"avx512_bf16": native})
    assert choose_precision(config_of(*words), CPU) == expected


@pytest.mark.parametrize(("amx", "expected"), [(True, "bf16-mixed"), (False, "32-true")])
def test_an_intel_cpu_needs_amx_for_bf16(amx, expected, monkeypatch):
    has = {"avx512_bf16": True, "amx_bf16": amx, "cpu_name": "Intel Xeon"}
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: has)
    assert choose_precision(config_of(*IMAGE), CPU) == expected


def test_precision_and_layout_are_recorded_as_the_convolutions_see_them(monkeypatch):
    seen, forward = set(), torch.nn.Conv2d.forward

    def watched(layer, x):
        y = forward(layer, x)
        if layer.training and x.shape[-1] > 1:
            seen.add((y.dtype, x.is_contiguous(memory_format=torch.channels_last), x.is_contiguous()))
        return y

    monkeypatch.setattr(torch.nn.Conv2d, "forward", watched)
    hardware = api.run(*IMAGE, "method=protonet", "trainer.max_steps=1", "trainer.precision=bf16-mixed")["hardware"]
    assert (hardware["precision"], hardware["layout"]) == ("bf16-mixed", "channels_last")
    assert seen == {(torch.bfloat16, True, False)}


def test_resident_images_give_the_same_batches(monkeypatch):
    streamed = built(*IMAGE)[1].batch(3, CPU)
    monkeypatch.setattr("fsl.data.arrays.has_room", lambda *_: True)
    assert torch.equal(built(*IMAGE)[1].batch(3, CPU).task.items, streamed.task.items)


@STEPS
def test_a_step_reads_nothing_back_from_its_device(words, monkeypatch):
    """The meta device holds no values, so any read that would wait for a GPU fails on it."""
    monkeypatch.setattr(images, "seed_torch", lambda *_: None)
    monkeypatch.setattr("torch.autocast", lambda *_, **__: nullcontext())  # It does not know that device.
    method, data = built(*words)
    task, labels, _ = data.training_task(0, torch.device("meta"))
    sum(method.to("meta").raw_loss(task, labels).values()).backward()
    assert all(weight.grad.is_meta for weight in method.parameters())


@pytest.mark.cuda
@STEPS
def test_a_step_never_waits_for_the_gpu(words):
    method, data = built(*words)
    method.cuda()
    try:
        for mode in ("default", "error"):  # The first step fills the caches.
            torch.cuda.set_sync_debug_mode(mode)
            task, labels, _ = data.training_task(0, torch.device("cuda", 0))
            sum(method.raw_loss(task, labels).values()).backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(weight.grad.isfinite().all() for weight in method.parameters())


@pytest.mark.parametrize("mode", ["end_to_end", "frozen"])
def test_cudnn_may_use_tf32_in_training_alone(mode, monkeypatch, data_dir):
    seen, forward = set(), torch.nn.Conv2d.forward

    def watched(layer, x):
        if x.any() and len(x) > 2:  # not the trial that finds the width
            seen.add((layer.training, torch.backends.cudnn.conv.fp32_precision))
        return forward(layer, x)

    monkeypatch.setattr(torch.nn.Conv2d, "forward", watched)
    api.run(*IMAGE, "method=protonet", f"backbone.mode={mode}", "trainer.max_steps=1", "trainer.precision=32-true")
    assert seen == {(True, "tf32"), (False, "ieee")}
    assert torch.backends.cudnn.allow_tf32

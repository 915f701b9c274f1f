import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from fsl.encoders.block import block
from fsl.encoders.winograd import pays, winograd


def outcome(convolve, images, weight, padding):
    inputs = [each.clone().requires_grad_() for each in (images, weight)]
    y = convolve(*inputs, padding=padding)
    return y, *torch.autograd.grad(y.square().sum(), inputs)


@pytest.fixture
def avx2(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")


@pytest.mark.parametrize("padding", [0, 1])
@pytest.mark.parametrize("side", [3, 4, 7, 10, 11, 16, 21, 42])
def test_values_and_gradients_are_those_of_a_convolution(side, padding):
    torch.manual_seed(0)
    images, weight = torch.randn(3, 4, side, side).double(), torch.randn(5, 4, 3, 3).double()
    exact = outcome(F.conv2d, images, weight, padding)
    torch.testing.assert_close(outcome(winograd, images, weight, padding), exact)
    for ours, theirs in zip(outcome(winograd, images.float(), weight.float(), padding), exact, strict=True):
        assert (ours - theirs).norm() < 2**-11 * theirs.norm()  # TF32's unit of rounding


def test_a_block_in_training_gives_the_plain_layers_result_with_under_half_the_arithmetic(avx2):
    torch.manual_seed(0)
    fused, images, outcomes, flops = block(64, 96, 0, nn.ReLU()), torch.rand(32, 64, 9, 9), [], []
    for model in (nn.Sequential(*copy.deepcopy(list(fused))), fused):
        with FlopCounterMode(display=False) as counter:
            outcomes.append((model(images), model.state_dict()))
        flops.append(counter.get_total_flops())
    torch.testing.assert_close(*outcomes, rtol=1e-3, atol=1e-3)
    assert flops[1] < flops[0] / 2


def test_it_is_not_used_in_half_precision_or_on_oblong_images(avx2):
    images = torch.zeros(32, 32, 8, 8)
    assert pays(images) and not pays(images.bfloat16()) and not pays(images[..., :7])
    with torch.autocast("cpu"):
        assert not pays(images)

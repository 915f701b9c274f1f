import copy

import pytest
import torch
from torch import nn
from torch.nn.utils import prune

from fsl.encoders.block import block

ROWS = torch.contiguous_format


@pytest.fixture(params=[(8, 1), (32, 1), (32, 0)], ids=["pooled first", "folded", "folded, unpadded"])
def pair(request):
    """Makes a fused block, with scales of both signs, and a plain copy of its layers."""

    def make(dtype=torch.float64, momentum=0.1):
        torch.manual_seed(0)
        fused = block(3, *request.param, nn.LeakyReLU(0.2, inplace=True)).to(dtype)
        fused[1].momentum = momentum
        with torch.no_grad():
            fused[1].weight.uniform_(0.5, 2)[1::3].neg_()
            fused[1].bias.normal_()
        return fused, nn.Sequential(*copy.deepcopy(list(fused)))

    return make


def outcome(model, images, second_order=False):
    images = images.clone().requires_grad_()
    inputs, out = [images, *(each for each in model.parameters() if each.requires_grad)], model(images)
    gradients = torch.autograd.grad(out.sin().sum(), inputs, create_graph=second_order)
    if second_order:
        gradients = torch.autograd.grad(sum(each.square().sum() for each in gradients), inputs)
    return out, gradients, model.state_dict()


@pytest.mark.parametrize("second_order", [False, True])
@pytest.mark.parametrize("momentum", [0.1, None])
@pytest.mark.parametrize(("size", "layout"), [(8, torch.channels_last), (8, ROWS), (7, ROWS)])
def test_values_gradients_and_statistics_are_the_plain_layers(pair, size, layout, momentum, second_order):
    fused, plain = pair(momentum=momentum)
    for images in torch.randn(2, 5, 3, size, size + 2, dtype=torch.float64) + 1:
        images = images.contiguous(memory_format=layout)
        assert fused.fuses(images)
        torch.testing.assert_close(outcome(fused, images, second_order), outcome(plain, images, second_order))


@pytest.mark.parametrize("second_order", [False, True])
def test_a_norm_whose_weights_do_not_train(pair, second_order):
    models, images = pair(), torch.randn(5, 3, 8, 8, dtype=torch.float64)
    for model in models:
        model[1].requires_grad_(False)
    torch.testing.assert_close(*(outcome(model, images, second_order) for model in models))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=["mixed", "true"])
def test_bf16_agrees_to_its_own_precision(pair, dtype):
    models, images = pair(dtype), torch.randn(16, 3, 8, 8).to(dtype)
    with torch.autocast("cpu", enabled=dtype == torch.float32):
        (out, gradients, _), (plain, expected, _) = (outcome(model, images) for model in models)
    for ours, theirs in zip([out, *gradients], [plain, *expected], strict=True):
        assert ours.dtype == theirs.dtype
        assert (ours - theirs).float().norm() < 0.15 * theirs.float().norm()  # Rounding makes ties, broken either way.


def test_a_frozen_or_replaced_norm_runs_as_it_is(pair):
    (fused, plain), images = pair(), torch.randn(5, 3, 8, 8, dtype=torch.float64)
    fused[1].eval(), plain[1].eval()
    assert torch.equal(fused(images), plain(images))
    fused[1] = plain[1] = nn.GroupNorm(2, fused[0].out_channels).double()
    assert torch.equal(fused(images), plain(images))
    assert torch.equal(fused[:2](images), plain[:2](images))


@pytest.mark.parametrize("options", [{"bias": True}, {"stride": 2}, {"dilation": 2}, {"padding_mode": "reflect"}])
def test_a_replaced_convolution_keeps_its_own_form(pair, options):
    (fused, plain), images = pair(), torch.randn(5, 3, 8, 8, dtype=torch.float64)
    fused[0] = plain[0] = nn.Conv2d(3, fused[0].out_channels, 3, padding=1, **{"bias": False} | options).double()
    torch.testing.assert_close(outcome(fused, images), outcome(plain, images))


@pytest.mark.parametrize("pair", [(32, 1)], indirect=True)
def test_nearly_blank_images_keep_their_folded_statistics_in_fp32(pair):
    """Omniglot's images are like this. A variance computed from large sums could be lost to rounding."""
    fused, exact = pair(torch.float32)
    images = 2.2 - 4.3 * (torch.rand(20, 1, 84, 84) < 0.02).expand(-1, 3, -1, -1).double()
    torch.testing.assert_close(fused(images.float()).double(), exact.double()(images), rtol=2e-3, atol=2e-3)


def test_a_pruned_convolution_trains_with_its_mask(pair):
    (fused, plain), images = pair(), torch.randn(5, 3, 8, 8, dtype=torch.float64)
    for model in (fused, plain):
        prune.l1_unstructured(model[0], "weight", amount=0.5)
    for _ in range(2):
        torch.testing.assert_close(outcome(fused, images), outcome(plain, images))

"""The benchmark's baselines compute what we do. Nothing here is timed."""

import numpy as np
import pytest

from experiments.benchmarks import smile, table2, trpn
from experiments.benchmarks.release import Timing
from experiments.benchmarks.timing import Ratio, in_turns
from fsl.methods.heads.trpn import Trpn

IMAGES = ("data=demo_images", "method=trpn_fast", "backbone=conv4", "task.shot=2")


@pytest.mark.filterwarnings("ignore:Sparse")
def test_smiles_baselines_give_its_loss():
    assert len(list(smile.baseline_steps("demo_graph"))) == 2


def test_the_plain_trpn_agrees_with_ours_and_would_notice_a_change(monkeypatch):
    trpn.check(*IMAGES)
    monkeypatch.setattr(Trpn, "adjacency", lambda _, phi, labels: 5 * phi.sigmoid())
    with pytest.raises(AssertionError):
        trpn.check(*IMAGES)


def test_a_shortened_run_is_extrapolated_at_its_warm_rates():
    cell = table2.Cell("smile", pool=5, full_steps=100, validation_interval=10, timings={})
    timing = Timing(total=50, steps=[9, 1, 3], validations=[7, 5], accuracy=None)  # four steps
    assert table2.extrapolated(cell, timing) == 50 + 96 * 2 + 9 * 5
    assert table2.extrapolated(cell, timing._replace(steps=[])) == 50


def test_contestants_take_turns_and_ratios_are_paired_by_round():
    clock = iter([1.0, 2.0, 2.0, 8.0, 3.0, 9.0])
    seconds = in_turns({"ours": clock.__next__, "theirs": clock.__next__})
    assert np.array_equal(seconds["ours"], [1, 2, 3])
    assert Ratio("a", "b", *seconds.values()).line() == "| a | b | 2 | 8 | **3×** | 2 to 4 |"

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fsl.episodes.episodes import UNLABELLED
from fsl.episodes.sampler import Sampler
from fsl.errors import FslError


def sampler_of(sizes, **settings):
    """Item i belongs to class i // 1000."""
    members = {c: 1000 * c + np.arange(size) for c, size in enumerate(sizes)}
    return Sampler(members, **{"split": "test", "seed": 0, "way": 5, "shot": 1, "query": 2} | settings)


@st.composite
def samplers(draw):
    way, shot, query = draw(st.integers(2, 5)), draw(st.integers(1, 4)), draw(st.integers(1, 4))
    sizes = draw(st.lists(st.integers(shot + query, 20), min_size=way, max_size=8))
    protocol = draw(st.sampled_from(["balanced", "independent", "dirichlet"]))
    unlabelled, seed = draw(st.integers(0, shot - 1)), draw(st.integers(0, 2**40))
    return sampler_of(sizes, way=way, shot=shot, query=query, protocol=protocol, unlabelled=unlabelled, seed=seed)


@given(samplers())
def test_episodes_are_well_formed(sampler):
    e = sampler.draw(range(4))
    assert e.support.shape == (4, sampler.way * sampler.shot)
    assert e.query.shape == (4, sampler.way * sampler.query)
    assert torch.equal(e.query // 1000, e.classes.gather(1, e.query_labels))
    labelled = sampler.way * (sampler.shot - sampler.unlabelled)
    assert torch.equal(e.support[:, :labelled] // 1000, e.classes.gather(1, e.support_labels[:, :labelled]))
    assert (e.support_labels[:, labelled:] == UNLABELLED).all()
    for items, classes, labels in zip(torch.cat([e.support, e.query], 1), e.classes, e.query_labels, strict=True):
        assert len(items.unique()) == len(items)
        assert len(classes.unique()) == sampler.way
        assert sampler.protocol != "balanced" or (labels.bincount() == sampler.query).all()


@given(samplers(), st.integers(0, 5))
def test_an_episode_depends_on_its_index_and_not_on_its_company(sampler, index):
    assert sampler.draw([index]).sha256() == sampler.draw(range(6))[index : index + 1].sha256()


def test_seed_split_and_index_each_change_the_episode():
    base = sampler_of([50] * 8)
    drawn = [base.draw([0]), base.draw([1]), replace(base, seed=1).draw([0]), replace(base, split="val").draw([0])]
    assert len({episodes.sha256() for episodes in drawn}) == 4


def test_no_position_gives_a_class_away():
    e = sampler_of([50] * 5, shot=2, unlabelled=1).draw(range(1000))
    hidden = (e.support[:, 5:6] // 1000 == e.classes).float().argmax(dim=1)
    for labels in (e.query_labels[:, 0], e.classes[:, 0], hidden):
        assert (labels.bincount() / 1000 - 0.2).abs().max() < 0.05


@pytest.mark.parametrize(("protocol", "variance"), [("balanced", 0), ("independent", 12), ("dirichlet", 12 * 85 / 11)])
def test_counts_spread_as_their_protocol_says(protocol, variance):
    # Of n = 75 queries: np(1 − p) for the multinomial, times (n + 5α) / (1 + 5α) for the Dirichlet.
    labels = sampler_of([100] * 5, query=15, protocol=protocol).draw(range(1000)).query_labels
    assert (labels == 0).sum(dim=1).float().var() == pytest.approx(variance, rel=0.15)


def test_labeled_only_asks_the_same_questions_as_semi():
    semi = sampler_of([50] * 5, shot=5, unlabelled=3)
    kept, dropped = semi.draw(range(3)), replace(semi, keep_unlabelled=False).draw(range(3))
    assert torch.equal(kept.support[:, :10], dropped.support)
    assert torch.equal(kept.query, dropped.query)


def test_counts_that_cannot_be_drawn_are_refused():
    with pytest.raises(FslError, match="too few spare items"):
        sampler_of([21] * 19 + [22], way=20, query=20, protocol="dirichlet").draw([0])

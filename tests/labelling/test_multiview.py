"""The kinds of data on which a labeller can be silently wrong."""

from copy import copy

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.tree import ExtraTreeClassifier

from fsl import FslError, TableLabeller
from fsl.labelling import gaussian_process
from fsl.labelling.space import Space, means_of
from fsl.labelling.tabular import Forest
from fsl.labelling.views import View
from tests.labelling.made import accuracy, first, planted, share_right

FRAME, LABELS, EDGES, TRUTH = planted([100] * 3)
RNG = np.random.default_rng(0)
UNRELATED = {
    "numbers": RNG.normal(0, 5000, 300),
    "category": RNG.choice(["north", "south", "east"], 300),
    "date": [f"2025-{month:02}-{day:02}" for month, day in RNG.integers(1, 13, (300, 2))],
    "name": [f"Page n{i}" for i in RNG.permutation(300)],
}


@pytest.fixture(scope="module")
def base():
    return TableLabeller().fit(FRAME, LABELS, EDGES)


@pytest.mark.parametrize("kind", UNRELATED)
def test_an_unrelated_column_does_no_harm(base, kind):
    labeller = TableLabeller().fit(FRAME.assign(more=UNRELATED[kind]), LABELS, EDGES)
    assert labeller.columns_ == {"text": "text", "more": kind}
    assert accuracy(labeller, LABELS, TRUTH) > accuracy(base, LABELS, TRUTH) - 0.06 > 0.8


def test_numbers_outweigh_irrelevant_text_and_flags_despite_missing_values():
    _, labels, edges, truth = planted([100] * 4, homophily=0.3)
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(0, 1.5, (4, 6))[truth] + rng.normal(10, 1, (400, 6))).add_prefix("f")
    others = [
        frame.assign(text=[f"see item{n}" for n in rng.integers(30, size=400)]),
        frame.join(pd.get_dummies(rng.integers(8, size=400), prefix="region")),
        frame.mask(rng.random(frame.shape) < 0.03),
    ]
    plain, *scores = (accuracy(TableLabeller().fit(each, labels, edges), labels, truth) for each in (frame, *others))
    assert min(scores) > plain - 0.05 > 0.7


def test_one_number_tells_three_classes_apart():
    values = pd.DataFrame({"value": 10 * TRUTH + np.random.default_rng(0).normal(size=300)})
    assert accuracy(TableLabeller().fit(values, LABELS, planted([100] * 3, homophily=0.3)[2]), LABELS, TRUTH) > 0.95


def test_similar_numbers_are_not_taken_for_duplicates():
    values = pd.DataFrame({"value": 10 * TRUTH + np.random.default_rng(0).normal(size=300)})
    assert [each["held_out"] for each in TableLabeller().fit(values, LABELS).estimate_.by_class] == [5, 5, 5]


def test_a_large_class_is_not_split_and_the_estimate_reflects_that():
    frame, labels, edges, truth = planted([950, 25, 25])
    labeller = TableLabeller().fit(frame, labels, edges)
    assert labeller.estimate_.low < (right := accuracy(labeller, labels, truth)) <= labeller.estimate_.high
    assert right > 0.87


def test_many_classes_keep_their_words():
    frame, labels, _, truth = planted([12] * 100, own=3)
    assert accuracy(TableLabeller("words").fit(frame, labels), labels, truth) > 0.8


def test_edges_between_classes_get_little_weight():
    frame, labels, _, truth = planted([100] * 3, shots=20, own=3)
    edges = [(i, (i + 100 + 7 * i % 200) % 300) for i in range(300) for _ in range(2)]
    assert accuracy(TableLabeller().fit(frame, labels, edges), labels, truth) > 0.9


def test_the_unit_of_edge_weights_does_not_matter(base):
    irrelevant = np.random.default_rng(0).integers(300, size=(3000, 2)).tolist()

    def fitted(real, other):
        return TableLabeller().fit(FRAME, LABELS, [(*e, real) for e in EDGES] + [(*e, other) for e in irrelevant])

    assert fitted(500, 0).label_distributions_ == pytest.approx(base.label_distributions_, abs=0.01)
    assert accuracy(fitted(1, 0.001), LABELS, TRUTH) > accuracy(fitted(1, 1), LABELS, TRUTH) + 0.03
    with pytest.raises(FslError, match="negative"):
        fitted(1, -1)
    with pytest.raises(FslError, match="Edge 1 has the id '300'"):
        TableLabeller().fit(FRAME, LABELS, [(0, 1), (2, 300)])


def test_a_blank_node_gets_no_confidence():
    labeller = TableLabeller().fit(FRAME.reindex(range(330)), LABELS + [None] * 30, EDGES)
    assert labeller.label_distributions_[300:].max() < 0.45


def test_the_width_of_a_sparse_matrix_costs_nothing():
    x = sp.csr_array((np.ones(4), [0, 1, 0, 1], range(5)), shape=(4, 2 * 10**9))
    assert TableLabeller().fit(x, [0, 1, None, None], [(0, 1)]).transduction_.tolist() == [0, 1, 0, 1]


def test_a_graph_needs_no_features():
    _, labels, edges, truth = planted([60] * 3, homophily=0.95, degree=4)
    assert accuracy(TableLabeller().fit(pd.DataFrame(index=range(180)), labels, edges), labels, truth) > 0.9


def test_duplicates_are_held_out_together():
    x = np.random.default_rng(0).normal(size=(30, 40)).repeat(2, axis=0)
    estimate = TableLabeller().fit(x, np.arange(30).repeat(2) % 3).estimate_
    assert (estimate.accuracy < 0.6, estimate.near_chance) == (True, True)


@pytest.mark.parametrize("direct", [0, 2500])
def test_the_solvers_for_many_labels_agree_with_the_exact_one(monkeypatch, direct):
    frame, labels, edges, truth = planted([100] * 3, shots=50)
    vectors = np.eye(3, 200)[truth] + np.random.default_rng(0).normal(0, 0.4, (300, 200))
    labeller = TableLabeller().fit(vectors if direct else frame, labels, edges)
    exact = labeller.label_distributions_
    monkeypatch.setattr(gaussian_process, "ALWAYS_KERNEL", 0)
    monkeypatch.setattr(gaussian_process, "MAX_KERNEL", 0)
    monkeypatch.setattr(gaussian_process, "MAX_DIRECT", direct)
    assert np.abs(labeller.relabel(labels).label_distributions_ - exact).mean() < 0.005


def test_a_sparse_view_is_centred_as_a_dense_one():
    rng = np.random.default_rng(0)
    x = (rng.random((6, 4)) * (np.arange(6) > 0)[:, None]).astype(np.float32)
    centred = 2 * np.vstack([x[0], x[1:] - x[1:].mean(axis=0)])
    for values in (x, sp.csr_array(x)):
        views = [View("", "", values, 1)]
        space = Space.of(views, slice(None), means_of(views, np.arange(6)), np.array([4.0]))
        assert space.times(np.eye(4)) == pytest.approx(centred, abs=1e-5)
        assert space.transposed_times(np.eye(6)) == pytest.approx(centred.T, abs=1e-5)
        assert space.gram() == pytest.approx(centred @ centred.T, abs=1e-5)


@pytest.mark.parametrize("columns", [20, 50])
def test_one_informative_column_is_found_among_many(columns):
    rng, truth = np.random.default_rng(0), np.arange(300) % 3
    x = np.column_stack([truth + rng.normal(0, 0.15, 300), rng.normal(size=(300, columns - 1))])
    assert share_right(TableLabeller(), x, truth, 20) > 0.93


def test_the_forest_predicts_as_scikit_learns_trees_do(monkeypatch):
    rng, trees, fit = np.random.default_rng(0), [], ExtraTreeClassifier.fit
    x, new = rng.normal(size=(2, 600, 4)).astype(np.float32)
    monkeypatch.setattr(ExtraTreeClassifier, "fit", lambda *a, **k: trees.append(copy(fit(*a, **k))) or trees[-1])
    forest = Forest.fit(x, rng.integers(3, size=600), np.ones(600), 5, seed=0)
    assert forest.probabilities(new) == pytest.approx(np.mean([tree.predict_proba(new) for tree in trees], axis=0))


def test_the_direction_of_edges_counts():
    rng, truth = np.random.default_rng(0), np.arange(150) % 3
    ends = [rng.permutation(np.arange(150).repeat(count)) for count in (4 * truth, 8 - 4 * truth)]
    assert share_right(TableLabeller(), pd.DataFrame(index=range(150)), truth, 5, np.transpose(ends)) > 0.95


def test_one_example_gives_confidence_on_clusters_and_none_on_noise():
    noise, truth = np.random.default_rng(0).normal(size=(200, 6)), np.arange(200) % 3
    irrelevant, clear = (
        TableLabeller().fit(noise + distance * np.eye(6)[truth], first(truth, 1)).label_distributions_[3:].max(axis=1)
        for distance in (0, 8)
    )
    assert irrelevant.mean() < 0.55 and irrelevant.max() < 0.75 < clear.mean() and clear.max() < 0.95


def test_random_labels_give_low_confidence():
    names = pd.DataFrame({"file": [f"photos/{i:03}.png" for i in range(40)]})
    labeller = TableLabeller().fit(names, [*"aaaabbbbab", *[None] * 30])
    assert labeller.label_distributions_[10:].max() < 0.7


def test_repeated_rows_are_not_duplicates_if_the_unlabelled_rows_repeat_them_too():
    truth = np.arange(90) % 3
    assert TableLabeller().fit(pd.DataFrame({"c": np.array([*"xyz"])[truth]}), first(truth, 5)).estimate_.accuracy == 1


def test_a_wrong_label_is_flagged():
    frame, labels, _, _ = planted([40] * 3, shots=10, own=6)
    labeller = TableLabeller("words").fit(frame, labels)
    assert labeller.doubtful_ == []
    assert [issue[:3] for issue in labeller.relabel(["c2", *labels[1:]]).doubtful_] == [(0, "c2", "c0")]

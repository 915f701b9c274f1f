import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from fsl import FslError, TableLabeller

RNG = np.random.default_rng(0)
NAMES = np.array(["card", "fees", "loan"])
HAS = RNG.random((300, 3)) < 0.35
TRUTH = [NAMES[row].tolist() for row in HAS]
TEXTS = [" ".join([f"{name}{RNG.integers(3)}" for name in each * 2] + [f"w{RNG.integers(9)}"]) for each in TRUTH]
# No example has both fees and loan.
Y = [each if i < 90 and not (row[1] and row[2]) else None for i, (each, row) in enumerate(zip(TRUTH, HAS, strict=True))]


@pytest.fixture(scope="module")
def labeller():
    return TableLabeller("words", multilabel=True).fit(TEXTS, Y)


def test_items_get_any_combination_of_labels_or_none(labeller):
    assert labeller.score(TEXTS, TRUTH) > 0.95
    assert labeller.predict(["w1", "fees0 fees1 loan2 loan0"]).tolist() == [[], ["fees", "loan"]]
    assert labeller.transduction_[90:].tolist() == labeller.predict(TEXTS[90:]).tolist()
    assert all(Y[i] is None for i in labeller.suggest(20))
    assert all("loan" in Y[i] for i in labeller.similar(200, label="loan"))


def test_every_form_of_y_gives_the_same_fit(labeller):
    matrix = pd.DataFrame(HAS.astype(float), columns=NAMES).where(pd.Series(Y).notna(), axis=0)
    for y in (matrix, [";".join(each) if each else each for each in Y]):
        again = TableLabeller("words", multilabel=True).fit(TEXTS, y)
        assert again.label_distributions_ == pytest.approx(labeller.label_distributions_)


def test_the_estimate_is_the_f1_of_the_held_out_predictions():
    x = HAS + np.random.default_rng(1).normal(0, 0.4, HAS.shape)
    labeller = TableLabeller(multilabel=True).fit(x, [*TRUTH[:150], *[None] * 150])
    held_out, ours = (each >= labeller.thresholds_ for each in (labeller.held_out_, labeller.label_distributions_))
    assert labeller.estimate_[:2] == pytest.approx(
        [f1_score(HAS[:150], held_out, average=how) for how in ("micro", "macro")]
    )
    assert labeller.estimate_.micro == pytest.approx(f1_score(HAS[150:], ours[150:], average="micro"), abs=0.05)
    assert labeller.label_distributions_[150:].mean() == pytest.approx(HAS[150:].mean(), abs=0.04)


def test_it_is_saved_with_its_thresholds_and_its_certificate():
    labeller = TableLabeller("words", multilabel=True).fit(TEXTS, Y)
    fresh = [i for i in range(90, 300) if TEXTS[i] not in TEXTS[:90]]
    labeller.certify([TEXTS[i] for i in fresh], [TRUTH[i] for i in fresh], 0.9).save("a.fsl")
    loaded = TableLabeller.load("a.fsl")
    assert loaded.predict(TEXTS).tolist() == labeller.predict(TEXTS).tolist()
    assert loaded.estimate_ == labeller.estimate_ and loaded.accepted(TEXTS).mean() > 0.8


def test_invalid_input_gets_a_clear_error():
    with pytest.raises(FslError, match="set multilabel=True"):
        TableLabeller("words").fit(TEXTS, Y)
    with pytest.raises(FslError, match="two items need labels that differ"):
        TableLabeller("words", multilabel=True).fit(TEXTS, [["card"]] * 2 + [None] * 298)
    with pytest.raises(FslError, match="reject has no effect"):
        TableLabeller("words", multilabel=True, reject=0.1).fit(TEXTS, Y)

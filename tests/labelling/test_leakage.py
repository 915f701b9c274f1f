"""Columns that leak which rows are labelled, and useful columns that only resemble them."""

import numpy as np
import pandas as pd
import pytest

from fsl import TableLabeller
from fsl.app.reports.predictions import reading_lines

RNG = np.random.default_rng(0)
TRUTH = np.concatenate([np.repeat([0, 1, 2], 8), RNG.integers(3, size=176)])
KNOWN = np.arange(200) < 24
Y = np.where(KNOWN, TRUTH, -1)
FRAME = pd.DataFrame(2.5 * np.eye(3)[TRUTH] + RNG.normal(size=(200, 3))).add_prefix("x")
NAMES = np.array(["cooking", "sailing", "banking"])[TRUTH]
COMMENTS = np.array([f"this is clearly about {name}" for name in NAMES], object)
LEAKS = {
    "comment": np.where(KNOWN, COMMENTS, None),
    "comment with holes": np.where(KNOWN & (np.arange(200) % 8 > 0), COMMENTS, None),
    "comment or boilerplate": np.where(KNOWN, COMMENTS, "not yet seen by anyone"),
    "annotator": np.where(KNOWN, np.array(["ann", "bob", "cy"])[TRUTH], RNG.choice(["import", "web"], 200)),
    "time stamp": (pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(200) * 7, "h")).astype(str),
    "ticket": 5000 + np.arange(200) * 3,
    "score": np.where(KNOWN, TRUTH + 0.5, np.nan),
    "path": [f"examples/{name}/{i}.txt" if i < 24 else f"inbox/{i}.txt" for i, name in enumerate(NAMES)],
}


@pytest.fixture(scope="module")
def plain():
    return TableLabeller("words").fit(FRAME, Y)


@pytest.mark.parametrize("kind", LEAKS)
def test_a_leaky_column_changes_no_prediction_and_no_estimate(plain, kind):
    labeller = TableLabeller("words").fit(FRAME.assign(more=LEAKS[kind]), Y)
    assert labeller.columns_["more"] == "leaky"
    assert labeller.label_distributions_ == pytest.approx(plain.label_distributions_)
    assert labeller.estimate_ == plain.estimate_
    assert labeller.predict(FRAME).tolist() == plain.predict(FRAME).tolist()


def test_the_summary_says_why_a_column_is_ignored():
    columns = TableLabeller("words").fit(FRAME.assign(more=LEAKS["comment"], same=1), Y).columns_
    assert reading_lines({"columns": columns}) == [
        "Columns read: 'x0', 'x1', 'x2' as numbers.",
        "Columns ignored: 'more' (your labelled rows are not typical of the others there); 'same' (no information).",
    ]


def test_row_numbers_are_not_used_unless_they_are_named():
    frame = FRAME.assign(**{"Unnamed: 0": np.arange(200) * 2, "n": np.arange(1, 201)})
    kinds = TableLabeller().fit(frame, TRUTH).columns_
    assert (kinds["unnamed: 0"], kinds["n"]) == ("row numbers", "row numbers")
    assert TableLabeller(number=["n"]).fit(frame, TRUTH).columns_["n"] == "numbers"


def test_a_leaky_column_is_used_again_once_the_labels_cover_its_range():
    labeller = TableLabeller().fit(FRAME.assign(more=LEAKS["ticket"]), Y)
    assert labeller.relabel(np.where(np.arange(200) % 7, -1, TRUTH)).columns_["more"] == "numbers"


def test_rows_without_the_comment_are_predicted_and_estimated_without_it(plain):
    commented = KNOWN | (np.arange(200) % 2 == 0)
    labeller = TableLabeller("words").fit(frame := FRAME.assign(more=np.where(commented, COMMENTS, None)), Y)
    assert (labeller.transduction_ == TRUTH)[commented].all()
    assert labeller.label_distributions_[~commented] == pytest.approx(plain.label_distributions_[~commented], abs=0.05)
    irrelevant = TableLabeller("words").fit(frame.assign(x0=RNG.normal(size=200))[["x0", "more"]], Y)
    assert irrelevant.estimate_.low < (irrelevant.transduction_ == TRUTH)[24:].mean() < irrelevant.estimate_.high < 0.95
    labeller.save("a.fsl")
    assert TableLabeller.load("a.fsl").predict(frame[24:]).tolist() == labeller.transduction_[24:].tolist()


def test_with_only_leaky_columns_there_is_no_estimate_and_no_high_confidence():
    labeller = TableLabeller().fit(pd.DataFrame({"more": LEAKS["time stamp"]}), Y)
    assert (labeller.estimate_, labeller.label_distributions_[24:].max() < 0.7) == (None, True)


def test_a_column_that_tells_rare_classes_from_a_common_one_is_kept():
    truth = np.where(KNOWN, TRUTH, np.where(np.arange(200) % 30, 0, TRUTH))
    frame = FRAME.assign(error=np.array([None, "E1", "E2"])[truth], heat=10 * truth + FRAME["x0"])
    labeller = TableLabeller().fit(frame, Y)
    assert "leaky" not in labeller.columns_.values()
    assert (labeller.transduction_ == truth).all()


def test_examples_may_be_the_extremes_of_a_quantity():
    score = np.linspace(0, 1, 200)
    y = np.select([score < 0.04, score > 0.96], [0, 1], -1)
    assert TableLabeller().fit(FRAME.assign(score=score), y).columns_["score"] == "numbers"


@pytest.mark.parametrize("left", [1, 3])
def test_a_few_unlabelled_rows_do_not_make_a_column_look_leaky(left):
    texts = [f"{comment} and more words w{i}" for i, comment in enumerate(COMMENTS[: 200 - left])]
    frame = pd.DataFrame(
        {"text": texts + ["this is clearly about sailing and more"] * left, "desk": [*"wxyz"] * 49 + [*"wwww"]}
    )
    labeller = TableLabeller("words").fit(frame, [*NAMES[: 200 - left], *[None] * left])
    assert labeller.columns_ == {"text": "text", "desk": "category"} and labeller.estimate_.accuracy > 0.9

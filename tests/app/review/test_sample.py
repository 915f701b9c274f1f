"""The random sample on the page, and the predictions that it certifies."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsl import FslError, TableLabeller, api

TRUTH = np.array([*"ab"] * 200)
TABLE = ("data=table", "data.path=items.csv")
KEYS = (*TABLE, "audit=audit.csv", "precision=0.9")


def write_items():
    x = 0.6 * (TRUTH == "a")[:, None] + np.random.default_rng(0).normal(size=(400, 30))
    frame = pd.DataFrame(x.round(3)).add_prefix("x").assign(label=np.where(np.arange(400) < 40, TRUTH, ""))
    frame.to_csv("items.csv", index_label="id")


def read(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False, index_col="id")


def standing(server):
    return server.ask("/api/status").json()["sample"]


def exported(server):
    return read(io.BytesIO(server.ask("/export/labels.csv").content))


def fill_in(server):
    ids = read("audit.csv").query("label == ''").index
    changes = [{"id": name, "label": TRUTH[int(name)], "was": None} for name in ids]
    return server.ask("/api/answers", {"changes": changes, "asked": "sample"}).json()


@pytest.fixture
def server(start):
    write_items()
    server = start(*KEYS, "audit_count=100")
    assert not Path("audit.csv").exists() and server.ask("/api/draw", {}).ok
    return server


def test_the_sample_is_not_fitted_on_and_accepts_what_predict_accepts(server, start):
    card = server.ask("/api/queue", {"sample": True}).json()["items"][0]
    assert card["guess"] is None and {guess["share"] for guess in card["guesses"]} == {None}
    undo = server.answer(card["id"], "a").json()["undo"]
    assert exported(server).loc[card["id"], ["label", "source"]].tolist() == ["a", "given"]
    assert server.ask("/api/answers", undo).ok and read("audit.csv")["label"].tolist() == [""] * 100
    assert (exported(server)["accepted"] == "true").sum() == 40

    status = fill_in(server)
    assert read("corrections.csv").empty and status["fitted"] == 0 and 100 < status["sample"]["accepted"] <= 260
    ours = exported(server)
    assert (ours["accepted"] == "true").sum() == 140 + status["sample"]["accepted"]
    api.predict(*KEYS, "labels=corrections.csv", "out=out.csv")
    theirs = read("out.csv").drop(columns="fingerprint")
    assert ours.loc[theirs.index, theirs.columns].equals(theirs)
    Path("a.fsl").write_bytes(server.ask("/export/labeller.fsl").content)
    assert TableLabeller.load("a.fsl").certificate_.sample == 100
    assert standing(start(*KEYS)) == status["sample"]


def test_a_refit_voids_the_certificate_until_it_is_asked_for_again(server):
    fill_in(server)
    name = server.ask("/api/queue", {}).json()["items"][0]["id"]
    status = server.answer(name, TRUTH[int(name)]).json()["sample"]
    assert status["void"] and status["accepted"] is None
    out = exported(server)
    assert (out["accepted"] == "true").equals(out["source"] == "given") and standing(server)["void"]
    Path("a.fsl").write_bytes(server.ask("/export/labeller.fsl").content)
    assert not hasattr(TableLabeller.load("a.fsl"), "certificate_")
    assert server.ask("/api/certify", {}).json()["sample"]["accepted"] > 100


def test_no_other_view_asks_about_a_sampled_item(server):
    drawn = read("audit.csv").index
    others = [str(item) for item in range(400) if str(item) not in drawn]
    assert server.ask("/api/queue", {"skip": others}).json()["items"] == []
    assert server.ask("/api/grid", {"label": "a", "skip": others}).json()["items"] == []
    stale = server.ask("/api/answers", {"changes": [{"id": drawn[0], "label": "a", "was": None}], "asked": "grid"})
    assert stale.status_code == 409 and "random sample" in stale.json()["error"]


def test_a_rename_reaches_the_sample_and_a_lost_answer_is_offered_back(server):
    blank = Path("audit.csv").read_bytes()
    fill_in(server)
    filled = read("audit.csv")["label"]
    undo = server.ask("/api/rename", {"name": "a", "to": "c"}).json()["undo"]
    assert read("audit.csv")["label"].equals(filled.replace("a", "c"))
    assert server.ask("/api/answers", undo).ok and read("audit.csv")["label"].equals(filled)
    Path("audit.csv").write_bytes(blank)
    keys = [offer["key"] for offer in server.ask("/api/status").json()["offers"]]
    assert server.ask("/api/offers", {"restore": keys, "forget": []}).ok
    assert read("audit.csv")["label"].equals(filled) and read("corrections.csv").empty


def test_a_sample_that_is_too_small_says_how_many_more_and_grows(start):
    write_items()
    api.predict(*TABLE, "audit=audit.csv", "audit_count=20")
    server = start(*KEYS)
    status = fill_in(server)["sample"]
    assert (status["lacking"], status["accepted"]) == (9, 0)
    status = server.ask("/api/draw", {}).json()["sample"]
    assert (status["size"], status["open"], status["lacking"], status["accepted"]) == (29, 9, 0, None)
    assert "drawn already" in server.ask("/api/draw", {}).json()["error"]
    fill_in(server)
    assert api.predict(*KEYS)["certificate"]["sample"] == 29


def test_invalid_input_gets_a_clear_error(server, start):
    fill_in(server)
    Path("corrections.csv").write_text(f"id,label\n{read('audit.csv').index[0]},a\n")
    server.review.latest_fit()
    assert standing(server)["accepted"] is None
    assert "fitted on its label" in server.ask("/api/certify", {}).json()["sample"]["problem"]
    assert (exported(server)["accepted"] == "true").sum() == 140
    for words, message in (
        (["precision=0.9"], "without a random sample"),
        (["audit=a.xlsx"], "is not a CSV file"),
        (["audit=corrections.csv", "labels=other.csv"], "holds the answers of a review"),
        (["audit=other.csv", "labels=other.csv"], "one of the inputs"),
        (["labels=audit.csv"], "is the random sample"),
    ):
        with pytest.raises(FslError, match=message):
            start(*TABLE, *words)

"""A review with multilabel."""

import io

import pandas as pd
import pytest

from fsl import FslError, api
from tests.app.review.test_sample import read
from tests.labelling.test_multilabel import TEXTS, TRUTH, Y

KEYS = ("data=table", "data.path=items.csv", "data.text_encoder=words", "multilabel=true")


def write_items(y=Y):
    labels = [None if each is None else "; ".join(each) or "(none)" for each in y]
    pd.DataFrame({"text": TEXTS, "label": labels}).to_csv("items.csv", index_label="id")


def saved():
    return read("corrections.csv")["label"].to_dict()


@pytest.fixture
def server(start):
    write_items()
    return start(*KEYS)


def test_answers_are_read_by_predict_and_none_is_an_answer(server):
    before = server.ask("/api/status").json()
    assert [(each["name"], each["examples"]) for each in before["classes"]] == [
        (name, sum(name in each for each in Y if each)) for name in ("card", "fees", "loan")
    ]
    assert (before["items"], before["left"], before["estimate"]) == (300, Y.count(None), None)
    card = server.ask("/api/queue", {}).json()["items"][0]
    assert (";".join(sorted(each["label"] for each in card["guesses"] if each["ticked"])) or "(none)") == card["guess"]

    assert server.answer("200", "loan; card").ok
    status = server.answer("201", "(none)").json()
    assert saved() == {"200": "card;loan", "201": "(none)"} and status["left"] == before["left"] - 2
    ours = read(io.BytesIO(server.ask("/export/labels.csv").content))
    outcome = api.predict(*KEYS, "labels=corrections.csv", "out=out.csv")
    theirs = read("out.csv").drop(columns="fingerprint")
    assert ours.loc[theirs.index, theirs.columns].equals(theirs) and theirs["label"]["201"] == "(none)"
    f1 = server.ask("/api/status").json()["f1"]
    assert (f1["micro"], f1["macro"]) == pytest.approx((outcome["estimate"]["micro"], outcome["estimate"]["macro"]))

    groups = server.ask("/api/labelled", {"search": "20"}).json()["classes"]
    holds = {name: [each["name"] for each in groups if name in [i["id"] for i in each["items"]]] for name in saved()}
    assert holds == {"200": ["card", "loan"], "201": ["(none)"]}
    assert server.ask("/api/answers", status["undo"]).ok and saved() == {"200": "card;loan"}
    assert server.ask("/api/grid", {"label": "card"}).status_code == 400


@pytest.mark.parametrize(("to", "becomes"), [("cards", {"cards"}), ("fees", {"fees"}), (None, set())])
def test_a_rename_a_merge_or_a_delete_keeps_the_other_labels(server, to, becomes):
    undo = server.ask("/api/rename", {"name": "card", "to": to}).json()["undo"]
    wanted = {str(i): {*each} - {"card"} | becomes for i, each in enumerate(Y) if each and "card" in each}
    assert saved() == {name: ";".join(sorted(each)) or "(none)" for name, each in wanted.items()}
    assert server.ask("/api/answers", undo).ok and saved() == {}


def test_a_label_that_would_not_be_read_back_is_refused(server):
    for label in ("card;Fees", "card;(none)", "card;(removed)", ";", "new;New", "01;1", "card;?", "(None)"):
        assert server.answer("200", label).status_code == 400, label
    for name in ("a;b", "(none)"):
        assert server.ask("/api/rename", {"name": "card", "to": name}).status_code == 400
    assert saved() == {}


def test_it_starts_from_no_labels(start):
    write_items([None] * 300)
    server = start(*KEYS)
    for name, label in (("0", "(none)"), ("1", "card"), ("2", "card;fees")):
        assert server.ask("/api/queue", {}).json()["items"] and server.answer(name, label).ok
        server.review.latest_fit()
    guesses = server.ask("/api/queue", {}).json()["items"][0]["guesses"]
    assert {each["label"] for each in guesses if each["share"] is not None} == {"card", "fees"}
    for command in (start, api.predict):
        with pytest.raises(FslError, match=r"'card;fees', which may be several labels.*multilabel=true"):
            command(*KEYS[:-1], "labels=corrections.csv")
    assert "several labels" in start(*KEYS[:-1], "labels=single.csv").answer("0", "a;b").json()["error"]
    assert start(*KEYS[:-1], "labels=single.csv", "multilabel=false").answer("0", "a;b").ok


def test_a_sample_of_several_labels_certifies_whole_answers(start):
    write_items()
    server = start(*KEYS, "audit=audit.csv", "audit_count=60", "precision=0.8")
    assert server.ask("/api/draw", {}).ok
    changes = [
        {"id": name, "label": ";".join(TRUTH[int(name)]) or "(none)", "was": None} for name in read("audit.csv").index
    ]
    accepted = server.ask("/api/answers", {"changes": changes, "asked": "sample"}).json()["sample"]["accepted"]
    rows = api.predict(*KEYS, "audit=audit.csv", "precision=0.8")["predictions"]
    assert accepted > 0 and sum(row["accepted"] for row in rows) == 60 + accepted

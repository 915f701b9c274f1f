import io
import socket
import threading
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from fsl import TableLabeller
from fsl.app.review import job, review
from fsl.app.review.settings import compose_review
from fsl.app.settings.overrides import parse
from fsl.errors import FslError

TABLE = ["data=table", "data.path=items.csv"]
LABELS = Path("corrections.csv")


@pytest.fixture(autouse=True)
def items():
    """Even items lie near 0 and odd ones near 10. The first 16 have labels."""
    rows = [(f"i{i}", ["low", "high"][i % 2] if i < 16 else "", 10 * (i % 2) + i / 50) for i in range(30)]
    pd.DataFrame([*rows, ("=1+1", "", 5)], columns=["id", "label", "x"]).to_csv("items.csv", index=False)


def saved():
    return pd.read_csv(LABELS)[["id", "label"]].to_numpy().tolist()


def ids(response):
    return [item["id"] for item in response.json()["items"]]


def test_a_card_has_its_likeliest_classes_and_their_nearest_examples(start):
    site = start(*TABLE)
    skipped = [f"i{i}" for i in range(16, 29)]
    cards = {card["id"]: card for card in site.ask("/api/queue", {"skip": skipped}).json()["items"]}
    assert cards.keys() == {"i29", "=1+1"}
    assert cards["i29"]["fields"] == [["x", "10.58"]]
    high, low = cards["i29"]["guesses"]
    assert (high["label"], high["share"] + low["share"]) == ("high", pytest.approx(1))
    assert [(item["label"], int(item["id"][1:]) % 2) for item in high["similar"]] == [("high", 1)] * 2


def test_a_node_comes_with_its_neighbours(start):
    Path("items.csv").rename("nodes.csv")
    Path("edges.csv").write_text("source,target\ni20,i22\ni20,i2\n")
    skipped = [f"i{i}" for i in range(21, 30)]
    cards = start("data=graph", "data.path=.").ask("/api/queue", {"skip": skipped}).json()["items"]
    (card,) = (card for card in cards if card["id"] == "i20")
    assert [(each["id"], each["label"], each["guess"]) for each in card["neighbours"]] == [
        ("i2", "low", "low"),
        ("i22", None, "low"),
    ]


def test_an_answer_is_in_the_file_while_the_refit_still_runs(start, monkeypatch):
    site, go, fit = start(*TABLE), threading.Event(), review.Fit
    monkeypatch.setattr(review, "Fit", lambda *arguments: go.wait() and fit(*arguments))
    status = site.answer("=1+1", "low").json()
    assert (saved(), status["busy"], status["left"]) == ([["'=1+1", "low"]], True, 14)
    assert "=1+1" not in ids(site.ask("/api/queue", {}))
    go.set()
    site.answer("=1+1", "@middle", was="low")
    assert "'=1+1,'@middle,1.0" in site.ask("/export/labels.csv").text
    Path("a.fsl").write_bytes(site.ask("/export/labeller.fsl").content)
    assert TableLabeller.load("a.fsl").classes_.tolist() == ["@middle", "high", "low"]
    assert start(*TABLE).review.answers == {30: "@middle"}


def test_another_tab_or_review_overwrites_nothing(start):
    first, second = start(*TABLE), start(*TABLE)
    assert first.answer("i20", "low").ok
    assert second.answer("i21", "high").ok
    late = second.answer("i20", "high")
    assert (late.status_code, late.json()["error"]) == (409, "i20 was labelled 'low' in another tab, or in the file.")
    assert first.answer("i20", None, was="low").ok
    assert saved() == [["i21", "high"]]


def test_the_file_keeps_its_other_columns_and_is_left_alone_while_it_is_faulty(start):
    LABELS.write_text("Label;ID;note\nlow;i20;007\n;i21;ask Ann\n")
    site = start(*TABLE)
    site.answer("i21", "high")
    assert LABELS.read_text() == "Label;ID;note\nlow;i20;007\nhigh;i21;ask Ann\n"
    LABELS.write_text("id,label\nnobody,low\n")
    assert "Row 2" in site.answer("i22", "low").json()["error"]
    assert "has the id 'nobody'" in site.ask("/api/status").json()["error"]
    assert LABELS.read_text() == "id,label\nnobody,low\n"


def test_an_answer_that_cannot_be_written_is_not_confirmed(start):
    site = start(*TABLE)
    Path(".corrections.csv.partial").mkdir()
    assert "Cannot write" in site.answer("i20", "low").json()["error"]
    assert site.ask("/api/status").json()["answers"] == 0
    assert site.ask("/api/status").json()["offers"] == []


def test_a_name_that_would_not_be_read_back_is_refused(start):
    site = start(*TABLE)
    for name in (" ", "?", "N/A", "Low", "low\u200b", "a\nb", "'=a", "x" * 201):
        assert site.answer("i20", name).status_code == 400
    assert site.answer("i21", "1").ok
    assert site.answer("i20", "01").status_code == 400
    assert site.answer("i21", None, was="1").ok
    assert site.answer("nobody", "low").status_code == 409
    assert saved() == []


def test_a_wrong_label_is_listed_until_it_is_kept(start):
    texts = [(f"i{i}", ["low", "high"][i % 2 or not i], f"kind{i % 2} own{i}") for i in range(40)]
    pd.DataFrame(texts, columns=["id", "label", "text"]).to_csv("items.csv", index=False)
    words = [*TABLE, "data.text_encoder=words"]
    site = start(*words)
    (suspect,) = site.ask("/api/suspects").json()["items"]
    assert (suspect["id"], suspect["label"], suspect["guess"]) == ("i0", "high", "low")
    site.answer("i0", "high")
    assert ids(site.ask("/api/suspects")) == ids(start(*words).ask("/api/suspects")) == []


def test_a_grid_holds_the_unlabelled_items_of_its_class(start):
    site = start(*TABLE)
    site.answer("i17", "high")
    found = ids(site.ask("/api/grid", {"label": "high", "skip": ["i19", "=1+1"]}))
    assert sorted(found) == ["i21", "i23", "i25", "i27", "i29"]


def test_a_review_can_begin_without_labels(start):
    pd.read_csv("items.csv").drop(columns="label").to_csv("items.csv", index=False)
    site = start(*TABLE)
    assert site.ask("/api/queue", {}).json()["items"][0]["guesses"] == []
    assert "at least two classes" in site.ask("/export/labels.csv").json()["error"]
    site.answer("i0", "low")
    site.answer("i1", "high")
    assert "\ni29,high," in site.ask("/export/labels.csv").text


def test_only_the_page_itself_is_answered(start):
    site, change = start(*TABLE), {"changes": [{"id": "i20", "label": "low", "was": None}]}
    for header, value, status in [
        ("Host", "other.example", 400),
        ("Origin", "http://other.example", 403),
        ("Origin", "http://127.0.0.1:1", 403),
        ("Origin", "null", 403),
        ("Sec-Fetch-Site", "cross-site", 403),
    ]:
        assert site.ask("/api/status", headers={header: value}).status_code == status
        assert site.ask("/api/answers", change, headers={header: value}).status_code == status
    assert site.ask("/api/answers", change, headers={"Content-Type": "text/plain"}).status_code == 415
    assert site.ask("/api/answers", {"changes": 1}).status_code == 400
    assert saved() == []
    assert site.ask("/api/answers", change, headers={"Origin": site.url}).ok
    assert "default-src 'self'" in site.ask("/").headers["Content-Security-Policy"]


def test_photos_are_served_by_position_alone(start, photos, capsys):
    Image.new("RGB", (2000, 500), "red").save("unsorted/wide.tif")
    site = start(*photos)
    assert "Skipped: Cannot read unsorted/broken.png" in capsys.readouterr().err
    assert site.ask("/api/status").json()["left"] == 31
    wide = site.ask(f"/photo/{site.review.index.position['wide.tif']}?large")
    assert Image.open(io.BytesIO(wide.content)).size == (1280, 320)
    for path in ("/photo/999", "/photo/-1", "/photo/unsorted/00.png", "/items.csv", "/..%2fserver.py", "/export/x"):
        assert site.ask(path).status_code == 404


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("out=a.csv", "export from the page"),
        ("method=diffusion", "refits the default method"),
        ("labels=a.xlsx", "is not a CSV file"),
        ("labels=items.csv", "is one of the inputs"),
        ("port=70000", "port=70000 is not valid"),
    ],
)
def test_an_unusable_setting_is_refused(start, word, message):
    with pytest.raises(FslError, match=message):
        start(*TABLE, word)


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(FslError, match=r"port=\d+ cannot be used"):
        job.serve(compose_review(parse([*TABLE, f"port={taken.getsockname()[1]}"])))

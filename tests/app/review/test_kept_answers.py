"""An answer on the page is never lost, and never lands on another item."""

import io
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
import requests

from fsl import FslError, api
from fsl.app.review import job

LABELS, JOURNAL = Path("corrections.csv"), Path(".corrections.csv.sqlite")
TABLE = ["data=table", "data.path=jan.csv"]


@pytest.fixture(autouse=True)
def tables(per_test):
    """Two tables with no ids. Row n of January has x = n."""
    labels = ["low", "high", *[""] * 58]
    pd.DataFrame({"label": labels, "x": range(2, 62)}).to_csv("jan.csv", index=False)
    pd.DataFrame({"label": labels, "x": range(102, 162)}).to_csv("feb.csv", index=False)


def exported(site):
    return pd.read_csv(io.StringIO(site.ask("/export/labels.csv").text), dtype={"id": str}, index_col="id")


def answers(site):
    site.ask("/api/status")
    return {site.review.ids[item]: label for item, label in site.review.answers.items()}


def offers(site):
    return {offer["id"]: offer["label"] for offer in site.ask("/api/status").json()["offers"]}


def settle(site, *restored):
    keys = [offer["key"] for offer in site.ask("/api/status").json()["offers"]]
    chosen = [key for key in keys if key[0] in restored]
    assert site.ask("/api/offers", {"restore": chosen, "forget": [key for key in keys if key not in chosen]}).ok


def reverse_january():
    pd.read_csv("jan.csv")[::-1].to_csv("jan.csv", index=False)


@pytest.mark.parametrize("plain", [False, True])
def test_february_starts_with_no_answer_and_januarys_are_safe(start, plain):
    if plain:
        LABELS.write_text("id,label\n9,low\n")
    january = start(*TABLE)
    january.answer("9", "low")
    january.answer("10", "low")
    february = start("data=table", "data.path=feb.csv")
    assert (answers(february), offers(february)) == ({}, {})
    assert february.answer("10", "high").ok
    JOURNAL.unlink()
    assert answers(start("data=table", "data.path=feb.csv")) == {"10": "high"}
    assert answers(start(*TABLE)) == {"9": "low", "10": "low"}


def test_a_page_that_still_shows_january_cannot_answer_february(start):
    card = start(*TABLE).ask("/api/queue", {}).json()["items"][0]
    february = start("data=table", "data.path=feb.csv")
    february.ask(
        "/api/answers",
        {"changes": [{"id": card["id"], "fingerprint": card["fingerprint"], "label": "low", "was": None}]},
    )
    assert answers(february) == {}


def test_answers_follow_photos_and_stay_off_a_second_folder(start, photos):
    site = start(*photos)
    for name in ("00.png", "01.png", "examples/circle/0.png"):
        assert site.answer(name, "square").ok
    Path("unsorted/00.png").rename("unsorted/first.png")
    Path("examples/circle/0.png").rename("examples/square/5.png")
    shutil.copy("unsorted/02.png", "unsorted/01.png")
    assert "was changed or moved" in site.ask(f"/photo/{site.review.index.position['01.png']}").json()["error"]
    later = start(*photos)
    assert answers(later) == {"first.png": "square", "examples/square/5.png": "square"}
    assert later.answer("01.png", "circle").ok
    assert "\n01.png,square," in LABELS.read_text()


def test_the_journal_lets_a_plain_file_follow_a_sorted_table(start):
    LABELS.write_text("id,label\n")
    start(*TABLE).answer("10", "odd one")
    reverse_january()
    assert LABELS.read_text() == "id,label\n10,odd one\n"
    predictions = api.predict(*TABLE, f"labels={LABELS}")["predictions"]
    assert {"id": "53", "label": "odd one", "confidence": 1} in predictions
    LABELS.write_text("id,label\n10,another\n")
    with pytest.raises(FslError, match="its id '10' now belongs to another item"):
        start(*TABLE)


@pytest.mark.parametrize("header", ["id,label", "id,label,fingerprint"])
@pytest.mark.slow
def test_answers_that_an_editor_overwrites_are_offered_back(start, header, capsys):
    LABELS.write_text(f"{header}\n")
    site = start(*TABLE)
    for name in ("5", "6", "7", "8"):
        site.answer(name, "low")
    opened = LABELS.read_text().splitlines(keepends=True)
    five = {str(n): "high" for n in range(20, 25)}
    for name, label in five.items():
        site.answer(name, label)
    site.answer("7", "high", was="low")
    site.answer("8", None, was="low")
    LABELS.write_text("".join(line.replace("5,low", "5,middle") for line in opened if not line.startswith("6,")))

    api.predict(*TABLE, f"labels={LABELS}")
    assert "no longer in corrections.csv" in capsys.readouterr().err
    assert answers(site) == {"5": "middle", "7": "low", "8": "low"}
    assert offers(site) == offers(start(*TABLE)) == five | {"6": "low", "7": "high", "8": None}
    settle(site, *five, "7", "8")
    again = start(*TABLE)
    assert (answers(again), offers(again)) == (five | {"5": "middle", "7": "high"}, {})


def test_a_removed_file_is_reported_and_its_answers_are_offered_back(start):
    site = start(*TABLE)
    site.answer("5", "low")
    LABELS.unlink()
    status = site.ask("/api/status").json()
    assert ("was removed" in status["error"], status["answers"]) == (True, 0)
    settle(site, "5")
    assert answers(start(*TABLE)) == {"5": "low"}


@pytest.mark.parametrize(
    ("encoding", "words"), [("utf-8-sig", []), ("utf-16", []), ("cp1250", ["data.encoding=cp1250"])]
)
def test_an_answer_changes_only_its_own_row(start, encoding, words):
    text = 'Moje etykiety\r\n\r\nID;Label;;Telefon\r\n5;żółć;x;+44 20 7946\r\n6;;y;"a; b"\r\n7;"low";;007\r\n'
    LABELS.write_bytes(text.encode(encoding))
    LABELS.chmod(0o600)
    site = start(*TABLE, *words)
    assert site.answer("6", "żółć").ok
    assert site.answer("9", "low").ok
    assert LABELS.read_bytes() == (text.replace("6;;y", "6;żółć;y") + "9;low;;\r\n").encode(encoding)
    assert [path.stat().st_mode & 0o777 for path in (LABELS, JOURNAL)] == [0o600, 0o600]


@pytest.mark.slow
def test_two_reviews_lose_nothing(start, monkeypatch):
    first = start(*TABLE)
    monkeypatch.setenv("FSL_CACHE_DIR", "elsewhere")
    sites = [first, start(*TABLE)]
    with ThreadPoolExecutor(2) as pool:
        done = pool.map(lambda i: [sites[i].answer(str(n), "low").ok for n in range(4 + i, 44, 2)], (0, 1))
        assert [*done] == [[True] * 20] * 2
    assert len(pd.read_csv(LABELS)) == len(answers(first)) == 40


def test_out_serves_as_the_labels_file_and_is_then_safe_from_predict(start):
    api.predict(*TABLE, f"out={LABELS}")
    guess = pd.read_csv(LABELS, index_col="id")["label"][10]
    site = start(*TABLE)
    assert answers(site) == {}
    site.answer("10", guess)
    assert answers(start(*TABLE)) == {"10": guess}
    with pytest.raises(FslError, match="holds the answers of a review"):
        api.predict(*TABLE, f"out={LABELS}")


def test_the_export_has_every_row_and_says_which_are_given(start):
    site = start(*TABLE)
    site.answer("10", "low")
    rows = exported(site)
    assert rows.index.tolist() == [str(n) for n in range(2, 62)]
    assert rows.query("source == 'given'")["label"].to_dict() == {"2": "low", "3": "high", "10": "low"}


def test_nothing_is_served_without_the_token(start):
    site = start(*TABLE)
    change = {"changes": [{"id": "5", "label": "low", "was": None}]}
    for query in ("", "?token=", "?token=wrong", "?token=é"):
        for path in ("/", "/main.js", "/api/status", "/export/labels.csv", "/export/labeller.fsl", "/photo/0"):
            assert requests.get(site.url + path + query).status_code == 403
        assert requests.post(f"{site.url}/api/answers{query}", json=change).status_code == 403
    assert answers(site) == {}
    assert start(*TABLE).review.token == site.review.token != start(*TABLE, "labels=other.csv").review.token


def test_the_token_is_not_on_the_browsers_command_line(monkeypatch):
    opened = job.threading.Event()
    monkeypatch.setattr(job.webbrowser, "open", lambda link: (setattr(opened, "link", link), opened.set()))
    with job._opened("http://127.0.0.1:1/?token=secret"):
        assert opened.wait(30)
        page = Path(opened.link.removeprefix("file://"))
        assert ("secret" in opened.link, "secret" in page.read_text()) == (False, True)
        assert page.parent.stat().st_mode & 0o077 == 0


def test_a_damaged_or_newer_journal_is_named(start):
    JOURNAL.write_text("not a database" * 100)
    with pytest.raises(FslError, match="Cannot use the journal"):
        start(*TABLE)
    JOURNAL.unlink()
    with closing(sqlite3.connect(JOURNAL)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(FslError, match="Upgrade fsl"):
        start(*TABLE)

"""A review from start to end, in a real browser."""

import signal
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

from experiments.review_picture import reviewing
from fsl import TableLabeller
from tests.app.review.browsing import MARKUP, download, loaded, look, press, saved
from tests.helpers import ROOT

pytestmark = pytest.mark.slow
GRAPH = ["data=graph", "data.path=my_graph"]


def test_label_undo_add_a_class_kill_start_again_and_export(page, example_files, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    with reviewing(*GRAPH) as (process, address):
        page.goto(address)
        likeliest, second = (page.locator(".choice b").nth(i).inner_text() for i in range(2))
        look(page, "graph")
        undone = press(page, "2")
        assert saved() == {undone: second}
        page.reload()
        page.wait_for_selector("#item-id")
        page.keyboard.press("u")
        expect(page.locator("#item-id")).to_have_text(undone)
        assert saved() == {}

        wanted = {press(page, "Enter"): likeliest}
        skipped = press(page, "s")
        wanted |= {press(page, "n", MARKUP): MARKUP, press(page, "/", "SAIL"): "sailing"}
        assert saved() == wanted
        assert skipped not in wanted
        expect(page.locator("#class-list")).to_contain_text(MARKUP)
        expect(page.locator("#class-list img, #toast img")).to_have_count(0)

        process.kill()
        expect(page.locator("#banner")).to_contain_text("does not answer")
        page.keyboard.press("1")
        expect(page.locator("#toast")).to_contain_text("Not saved")
        look(page, "killed")

    with reviewing(*GRAPH, f"port={urlsplit(address).port}") as (process, _):
        expect(page.locator("#banner")).to_be_hidden()
        expect(page.locator("#progress")).to_contain_text("3 answers")
        exported = pd.read_csv(download(page, "labels.csv"), index_col="id")
        assert (len(exported), exported["label"][list(wanted)].to_dict()) == (200, wanted)
        assert MARKUP in TableLabeller.load(download(page, "labeller.fsl")).classes_
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    assert saved() == wanted


def test_a_grid_of_photos_is_accepted_and_undone(page, start, photos):
    site = start(*photos)
    page.goto(site.address)
    loaded(page)
    look(page, "photo")
    label = page.locator(".choice b").first.inner_text()
    first = press(page, "1")
    assert saved() == {first: label}

    page.locator("button.class-row", has_text=label).click()
    page.locator(".tile input").first.uncheck()
    names = [image.get_attribute("alt") for image in page.locator(".tile img").all()]
    loaded(page)
    look(page, "grid")
    page.keyboard.press("a")
    expect(page.locator("#toast")).to_contain_text(f"Saved {len(names) - 1} items")
    assert saved() == dict.fromkeys([first, *names[1:]], label)
    page.click("#undo")
    expect(page.locator("#progress")).to_contain_text("1 answer in")


def test_from_no_labels_to_none_left(page, start):
    Path("a.csv").write_text(f"id,text,size\na,{MARKUP},1\nb,a large order,9\nc,a small order,2\n")
    page.goto(start("data=table", "data.path=a.csv", "data.text_encoder=words").address)
    expect(page.locator(".choices")).to_contain_text("Name two classes")
    look(page, "no-labels")
    press(page, "n", "small")
    press(page, "n", "large")
    page.wait_for_selector("#item-id")
    page.keyboard.press("s")
    expect(page.locator("main")).to_contain_text("Only skipped items are left")
    look(page, "skipped")
    page.get_by_text("Show them again").click()
    page.locator(".choice").first.click()
    expect(page.locator("main")).to_contain_text("Every item has a label")
    look(page, "done")
    assert len(saved()) == 3


def test_a_wrong_label_among_many_classes(page, start):
    rows = [(i, f"class {i % 200}", f"word{i % 200} other{i % 200} filler{i % 7}") for i in range(1000)]
    rows += [("odd", "class 7", "word150 other150"), ("new", "", f"word3 {MARKUP}")]
    pd.DataFrame(rows, columns=["id", "label", "text"]).to_csv("a.csv", index=False)
    site = start("data=table", "data.path=a.csv", "data.text_encoder=words")
    held = []
    page.route("**/api/queue", lambda route: held.append(route), times=1)
    page.goto(site.address)
    expect(page.locator("main")).to_contain_text("Choosing the items")
    look(page, "busy")
    while not held:
        page.wait_for_timeout(10)
    held[0].abort()
    expect(page.locator("main")).to_contain_text("could not be loaded")
    look(page, "failed")
    page.get_by_text("Try again").click()
    expect(page.locator(".prose")).to_have_text(f"word3 {MARKUP}")
    look(page, "table")
    page.locator(".choice", has_text="class 3").first.click()
    expect(page.locator("main")).to_contain_text("Every item has a label")
    page.fill("#filter", "199")
    expect(page.locator("button.class-row")).to_have_count(1)

    page.get_by_role("link", name="Check").click()
    expect(page.locator(".suspect h3")).to_have_text(["odd"])
    look(page, "check")
    page.get_by_text("Change to class 150").click()
    expect(page.locator("main")).to_contain_text("No label looks wrong")
    look(page, "checked")
    assert saved() == {"new": "class 3", "odd": "class 150"}

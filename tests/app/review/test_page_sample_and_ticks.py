"""The random sample and the tick boxes, in a real browser."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.app.review import test_multilabel_review as multilabel
from tests.app.review import test_sample as sample
from tests.app.review.browsing import MARKUP, download, go, look, press, saved, shown

pytestmark = pytest.mark.slow


def test_a_sample_is_drawn_labelled_enlarged_and_voided(page, start):
    sample.write_items()
    page.goto(start(*sample.TABLE, "audit=audit.csv", "audit_count=4", "precision=0.6").address)

    def label(count):
        for _ in range(count):
            name = shown(page)
            page.keyboard.press("12"["ab".index(sample.TRUTH[int(name)])])
            expect(page.locator("#item-id").get_by_text(name, exact=True)).to_have_count(0)
        return name

    page.wait_for_selector("#item-id")
    go(page, "Sample")
    page.get_by_role("button", name="Draw 4 random items").click()
    expect(page.locator("#settled")).to_contain_text("Label 4 more")
    expect(page.locator(".choices")).not_to_contain_text("%")
    look(page, "sample")
    last = label(4)
    expect(page.locator("#settled")).to_contain_text("at least 2 more")
    page.keyboard.press("u")
    expect(page.locator("#item-id")).to_have_text(last)
    label(1)
    page.get_by_role("button", name="Draw 2 more").click()
    label(2)
    expect(page.locator("#view")).to_contain_text("Accepted: ")
    accepted = pd.read_csv(download(page, "labels.csv"))["accepted"].sum()
    expect(page.locator("#settled")).to_contain_text(f"{accepted // 4}% {accepted} labelled or accepted")
    assert accepted > 46 and saved() == {}
    look(page, "settled")

    go(page, "Label")
    press(page, "Enter")
    expect(page.locator("#settled")).to_contain_text("void")
    go(page, "Sample")
    page.get_by_role("button", name="Certify again").click()
    expect(page.locator("#settled")).to_contain_text("labelled or accepted")


def test_labels_are_ticked_by_keyboard_undone_and_changed(page, start):
    multilabel.write_items()
    page.goto(start(*multilabel.KEYS).address + "#grid")
    boxes = page.locator("main .ticks input")
    expect(boxes).to_have_count(3)
    expect(page.locator("nav a:visible")).to_have_text(["Label", "Labelled"])
    expect(page.locator("#estimate")).to_contain_text("macro-F1")
    look(page, "ticks")

    def tick(*names):
        for i, box in enumerate(boxes.all()):
            if box.is_checked() != (box.get_attribute("aria-label") in names):
                page.keyboard.press(str(i + 1))

    tick()
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("Not saved")
    none = press(page, "0")
    tick("card")
    page.get_by_role("checkbox", name="loan").press("Space")
    both = press(page, "Enter")
    assert saved() == {none: "(none)", both: "card;loan"}
    page.keyboard.press("u")
    expect(page.locator("#item-id")).to_have_text(both)
    assert saved() == {none: "(none)"}

    tick("fees")
    page.keyboard.press("n")
    page.keyboard.type(MARKUP)
    page.keyboard.press("Enter")
    expect(boxes).to_have_count(4)
    press(page, "Enter")
    assert saved()[both] == f"{MARKUP};fees"

    page.locator("#class-list button", has_text=MARKUP).click()
    page.get_by_role("button", name="Change").click()
    expect(page.locator("#ticker :checked")).to_have_count(2)
    look(page, "ticker")
    page.keyboard.press("/")
    page.keyboard.type("loan")
    page.keyboard.press("Enter")
    expect(page.locator("#ticker :checked")).to_have_count(3)
    page.keyboard.press("Enter")
    expect(page.locator("main .tile")).to_contain_text("fees;loan")
    assert saved() == {none: "(none)", both: f"{MARKUP};fees;loan"}

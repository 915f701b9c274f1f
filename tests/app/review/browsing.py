"""What the tests in a real browser share. With FSL_SCREENSHOTS set to a folder, each state is kept there."""

import os
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

expect.set_options(timeout=30_000)
MARKUP = "<img src=x onerror=alert(1)>"
WORDS = ["data=table", "data.path=a.csv", "data.text_encoder=words"]


def look(page, state):
    for width, height in ((768, 1024), (1280, 760)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("FSL_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{state}-{width}.png"))


def saved():
    return dict(pd.read_csv("corrections.csv", dtype=str)[["id", "label"]].to_numpy().tolist())


def loaded(page, selector="main img"):
    page.wait_for_selector(selector)
    page.wait_for_function(
        "(each) => [...document.querySelectorAll(each)].every((image) => image.complete)", arg=selector
    )


def shown(page):
    return page.locator("#item-id").inner_text()


def press(page, key, then=None):
    """Deal with the item on screen, typing a class if `then`. Returns its id."""
    name = shown(page)
    if page.locator(".item > .plain img").count():
        loaded(page, ".item > .plain img")
    page.keyboard.press(key)
    if then:
        page.keyboard.type(then)
        page.keyboard.press("Enter")
    expect(page.locator("#item-id")).not_to_have_text(name)
    return name


def go(page, view):
    page.locator("nav").get_by_role("link", name=view, exact=view != "Check").click()


def download(page, name):
    page.click("#export")
    with page.expect_download() as started:
        page.click(f"[data-file='{name}']")
    return started.value.path()


def write_tickets(classes=("lost card", "top_up_failed", "exchange rate"), wrong=()):
    """A helpdesk's table of 150 rows, of which the first 45 have labels. Those in `wrong` get the next class's."""
    topics = ["my card is lost or stolen", "the top up has failed again", "what exchange rate applies to euros"]
    rows = [
        {
            "id": f"T{i}",
            "label": classes[(i + (i in wrong)) % 3] if i < 45 else "",
            "Opened": f"2024-03-{1 + i % 28:02}",
            "Channel": ["mail", "chat"][i % 2],
            "Message": f"Hello there, {topics[i % 3]} and my reference is ref{i}x thanks",
        }
        for i in range(150)
    ]
    pd.DataFrame(rows).to_csv("a.csv", index=False)

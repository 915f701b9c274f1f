"""Accidental clicks, typos, second tabs and damaged files, in a real browser."""

import re
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.app.review.browsing import WORDS, download, go, loaded, look, press, saved, shown, write_tickets

pytestmark = pytest.mark.slow


def double_click(page, target, then):
    """The second click comes once `then` has taken the first one's place."""
    box = target.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        then()
    page.wait_for_timeout(500)


def test_a_double_click_is_one_answer(page, start):
    write_tickets(wrong=[0, 1])
    page.goto(start(*WORDS).address)
    name = shown(page)
    double_click(page, page.locator(".choice").first, lambda: expect(page.locator("#item-id")).not_to_have_text(name))
    assert [*saved()] == [name]
    go(page, "Check")
    expect(page.locator(".suspect")).to_have_count(2)
    double_click(page, page.get_by_text("Change to").first, lambda: expect(page.locator(".suspect")).to_have_count(1))
    assert len(saved()) == 2
    go(page, "By class")
    double_click(
        page, page.get_by_text("Accept 24"), lambda: expect(page.locator(".primary")).not_to_contain_text("24")
    )
    assert len(saved()) == 26


@pytest.mark.parametrize(
    ("view", "key", "photo"), [("label", "Enter", ".item > .plain img"), ("grid", "a", ".tile img")]
)
def test_a_photo_is_not_answered_before_it_has_loaded(page, start, photos, view, key, photo):
    held = []
    page.route("**/photo/*", lambda route: held.append(route))
    page.goto(f"{start(*photos).address}#{view}", wait_until="commit")
    page.wait_for_selector(photo, state="attached")
    page.keyboard.press(key)
    expect(page.locator("#toast")).to_contain_text("Wait for the photo")
    assert saved() == {}
    page.unroute("**/photo/*")
    loaded(page, photo)
    page.keyboard.press(key)
    expect(page.locator("#toast")).to_contain_text("Saved")


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [("/", "topup", "top_up_failed"), ("/", "exchnage", "exchange rate"), ("n", "lost_card", "lost card")],
)
def test_a_likely_typo_asks_for_confirmation(page, start, key, typed, meant):
    write_tickets()
    page.goto(start(*WORDS).address)
    name = shown(page)
    page.keyboard.press(key)
    page.keyboard.type(typed)
    page.keyboard.press("Enter")
    expect(page.locator("#question")).to_contain_text("Did you mean")
    expect(page.locator("#options li > span")).to_have_text([meant, typed])
    look(page, "question")
    assert saved() == {}
    page.locator("#options li").first.click()
    expect(page.locator("#item-id")).not_to_have_text(name)
    assert saved() == {name: meant}


def test_the_next_card_knows_a_new_or_renamed_class(page, start):
    rows = [(i, f"kind {i % 8}" if i < 40 else "", f"word{i % 8} other{i % 8} own{i}") for i in range(80)]
    pd.DataFrame(rows, columns=["id", "label", "text"]).to_csv("a.csv", index=False)
    page.goto(start(*WORDS).address)
    press(page, "n", "refund")
    assert "refund" in page.locator(".choice b").all_inner_texts()
    name = shown(page)
    Path("corrections.csv").write_text(Path("corrections.csv").read_text().replace("refund", "money back"))
    expect(page.locator(".choice b", has_text="money back")).to_be_visible()
    assert ("refund" in page.locator(".choice b").all_inner_texts(), shown(page)) == (False, name)


def test_two_tabs_get_different_items_and_a_conflict_skips_only_that_item(page, start):
    write_tickets()
    site = start(*WORDS)
    page.goto(site.address)
    (other := page.context.new_page()).goto(site.address)
    names = [press(tab, "Enter") for _ in range(5) for tab in (page, other)]
    assert len({*names}) == len(saved()) == 10

    tiles = []
    for tab in (page, other):
        tab.locator("button.class-row", has_text="lost card").click()
        tab.wait_for_selector(".tile")
        tiles.append([each.get_attribute("title")[5:] for each in tab.locator(".tile").get_by_text("Open").all()])
    assert not {*tiles[0]} & {*tiles[1]}
    site.answer(tiles[0][1], "exchange rate")
    page.locator(".tile input").first.uncheck()
    page.keyboard.press("a")
    expect(page.locator("#toast")).to_contain_text("1 item not saved")
    assert [saved().get(name) for name in tiles[0]] == [None, "exchange rate", *["lost card"] * (len(tiles[0]) - 2)]
    assert site.review.marks.rejected == {site.review.index.position[tiles[0][0]]: {"lost card"}}


def test_undo_shows_what_it_took_back(page, start):
    write_tickets()
    page.goto(start(*WORDS).address)
    label, text = page.locator(".choice b").first.inner_text(), page.locator(".prose").inner_text()
    name = press(page, "Enter")
    go(page, "Check")
    page.keyboard.press("u")
    expect(page.locator("#toast")).to_have_text(f"Took back: Saved {name} as {label}{text}")
    look(page, "undone")


def test_long_class_names_and_large_text_can_be_read(page, start):
    names = [f"card_payment_not_recognised_by_the_customer_{end}" for end in ("online", "abroad", "in_a_shop")]
    write_tickets(names)
    page.goto(start(*WORDS).address)
    for size in (16, 32):
        page.context.new_cdp_session(page).send("Page.setFontSizes", {"fontSizes": {"standard": size}})
        expect(page.locator("body")).to_have_css("font-size", f"{size * 15 // 16}px")
        for view, ready in (("By class", ".tile input"), ("Labelled", ".group"), ("Label", ".choice")):
            go(page, view)
            page.wait_for_selector(ready)
            look(page, f"long-names-{size}-{view}")
            parts = page.locator(".class-row > span, .choice b, h2, h3, nav a")
            assert (
                parts.evaluate_all("(all) => all.filter((each) => each.scrollWidth > each.clientWidth + 1).length") == 0
            )
    heights = page.locator(".heading span").evaluate_all("(all) => all.map((each) => each.offsetHeight)")
    assert max(heights) < 48  # Each heading is on one line.


def test_a_damaged_photo_and_a_removed_file_are_shown(page, start, photos):
    site = start(*photos)
    page.goto(site.address)
    page.get_by_text("1 photo cannot be read").click()
    expect(page.locator("#progress")).to_contain_text("broken.png")
    press(page, "Enter")
    Path("corrections.csv").unlink()
    expect(page.locator("#banner")).to_contain_text("was removed")
    expect(page.locator("#progress")).to_contain_text("0 answers")

    for photo in Path("unsorted").iterdir():
        photo.write_bytes(b"damaged later")
    (other := page.context.new_page()).goto(site.address)
    expect(other.locator(".item .damaged")).to_contain_text("was changed or moved")
    other.keyboard.press("Enter")
    expect(other.locator("#toast")).to_contain_text("cannot be shown")
    look(other, "damaged")


def test_enter_accepts_after_a_search_was_given_up(page, start):
    write_tickets()
    page.goto(start(*WORDS).address)
    page.get_by_role("button", name="Search").click()
    page.keyboard.press("Escape")
    assert [press(page, "Enter")] == [*saved()]
    expect(page.locator("#picker")).to_be_hidden()


def test_a_graphs_labeller_says_how_it_does_without_edges(page, start, example_files):
    site = start("data=graph", "data.path=my_graph")
    page.goto(site.address)
    page.click("#export")
    alone = site.review.fit.session.labeller.estimate_alone_
    assert alone.accuracy != site.review.fit.session.estimate.accuracy
    expect(page.locator("#new-rows")).to_contain_text(f"On their cells alone, expect {alone.accuracy:.0%}")
    look(page, "export-graph")
    page.keyboard.press("Escape")
    download(page, "labeller.fsl")
    expect(page.locator("#toast")).to_have_text(re.compile("Exported labeller.fsl.*New rows have no edges"))

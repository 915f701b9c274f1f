"""Starting with no labels, opening items in full, and finding and changing labels, in a real browser."""

import re
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from fsl import api
from tests.app.review.browsing import WORDS, download, go, loaded, look, press, saved, shown, write_tickets

pytestmark = pytest.mark.slow


def test_one_unsorted_folder_is_enough(page, start, photos):
    words = ["data=images", "data.path=unsorted", *photos[-2:]]
    page.goto(start(*words).address)
    expect(page.locator(".choices")).to_contain_text("Name two classes")
    look(page, "photos-from-nothing")
    wanted = {press(page, "n", "round"): "round", press(page, "n", "angular"): "angular"}
    expect(page.locator(".choice").first).to_contain_text("%")
    expect(page.locator("#estimate .figure")).to_have_text("–")
    assert saved() == wanted
    assert len(api.predict(*words, "labels=corrections.csv")["predictions"]) == 30
    assert len(start("data=images", "input=unsorted", *photos[-2:]).review.answers) == 2


def test_a_photo_opens_at_full_resolution_from_every_view(page, start, photos):
    Image.radial_gradient("L").resize((6000, 4000)).save("unsorted/large.jpg")
    site = start(*photos)
    site.answer("large.jpg", "circle")
    page.goto(f"{site.address}#labelled")
    loaded(page)
    look(page, "labelled-photos")
    assert page.get_by_alt_text("large.jpg").evaluate("(image) => getComputedStyle(image).objectFit") == "contain"
    page.get_by_title("Open large.jpg").click()
    expect(page.locator(".zoom small")).to_contain_text("6000 × 4000")
    look(page, "viewer-photo")
    image = page.locator(".stage img")
    fitted = image.bounding_box()["width"]
    page.mouse.move(640, 380)
    page.mouse.wheel(0, -200)
    page.wait_for_function("(width) => document.querySelector('.stage img').width > 2 * width", arg=fitted)
    page.keyboard.press("1")
    before = image.bounding_box()
    page.mouse.down()
    page.mouse.move(540, 330, steps=5)
    page.mouse.up()
    after = image.bounding_box()
    assert (after["width"], before["x"] - after["x"], before["y"] - after["y"]) == pytest.approx((6000, 100, 50), abs=2)
    page.keyboard.press("Escape")

    go(page, "Label")
    for opens in (page.locator(".item > .plain"), page.locator(".like button").first):
        opens.click()
        expect(page.locator("#viewer h2")).to_contain_text(opens.locator("img").get_attribute("alt"))
        page.keyboard.press("2")  # The card behind it gets no keys.
        page.keyboard.press("Escape")
    go(page, "By class")
    page.locator(".tile").first.get_by_text("Open").click()
    expect(page.locator(".zoom small")).to_contain_text("224 × 224")
    assert saved() == {"large.jpg": "circle"}


def test_a_tile_leads_with_the_message_and_a_row_opens_whole(page, start):
    write_tickets(wrong=[0])
    table = pd.read_csv("a.csv").assign(**{f"extra {i}": "x" for i in range(120)})
    table.loc[0, "Message"] += " " + "card lost " * 1500 + "the very end"
    table.to_csv("a.csv", index=False)
    page.goto(f"{start(*WORDS).address}#grid")
    expect(page.locator(".tile .summary").first).to_have_text(re.compile("^Hello there"))
    look(page, "grid-table")
    go(page, "Check")
    page.get_by_title("Open T0").click()
    expect(page.locator("#viewer .prose")).to_contain_text("the very end")
    expect(page.locator("#viewer dt")).to_have_count(122)
    look(page, "viewer-row")


def test_a_tables_photos_are_shown(page, start, photos):
    files = sorted(Path("examples").rglob("*.png"))
    labels = [file.parent.name if i % 2 else "" for i, file in enumerate(files)]
    pd.DataFrame({"label": labels, "file": files, "shelf": [*"abc"] * 5}).to_csv("a.csv", index=False)
    page.goto(start("data=table", "data.path=a.csv", "backbone=./tiny").address)
    loaded(page, ".item > .plain img")
    assert page.locator(".item > .plain img").evaluate("(image) => image.naturalWidth") == 224
    look(page, "table-of-photos")


def test_a_node_opens_with_all_its_neighbours_and_each_of_those_in_turn(page, start, example_files):
    with Path("my_graph/edges.csv").open("a") as edges:
        edges.writelines(f"page-000,page-{i:03}\n" for i in range(1, 200))
    page.goto(start("data=graph", "data.path=my_graph").address)
    name = shown(page)
    page.keyboard.press("o")
    page.locator("#viewer").get_by_title("Open page-000").click()
    expect(page.locator("#viewer .neighbours button")).to_have_count(199)
    look(page, "viewer-node")
    page.locator("#viewer").get_by_title("Open page-199").click()
    expect(page.locator("#viewer h2")).to_contain_text("page-199")
    for earlier in ("page-000", name):
        page.get_by_role("button", name="Back").click()
        expect(page.locator("#viewer h2")).to_contain_text(earlier)
    page.keyboard.press("Escape")
    for view in ("By class", "Labelled"):
        go(page, view)
        page.wait_for_selector(".tile")
        look(page, f"graph-{view}")


def test_any_label_is_found_changed_and_removed(page, start):
    write_tickets()
    site = start(*WORDS)
    site.answer("T99", "exchange rate")
    page.goto(f"{site.address}#labelled")
    expect(page.locator(".group h2")).to_have_text(
        ["exchange rate 16 items", "lost card 15 items", "top_up_failed 15 items"]
    )
    look(page, "labelled-table")
    page.get_by_text("Show all").first.click()
    expect(page.locator(".tile")).to_have_count(16)
    page.get_by_text("All classes").click()
    expect(page.locator(".group")).to_have_count(3)

    page.keyboard.press("/")
    page.keyboard.type("REF99x")
    expect(page.locator(".tile > small")).to_have_text(["T99"])
    page.get_by_role("button", name="Change", exact=True).click()
    page.keyboard.type("lost")
    page.keyboard.press("Enter")
    expect(page.locator(".group h2")).to_have_text(["lost card 1 item"])

    page.fill("#find", "T44")  # The data gives its label.
    expect(page.locator(".tile > small")).to_have_text(["T44"])
    page.get_by_title("Open T44").click()
    page.get_by_text("Remove label").click()
    expect(page.locator("main")).to_contain_text("Nothing found")
    assert saved() == {"T99": "lost card", "T44": "(removed)"}
    assert sum(api.predict(*WORDS, "labels=corrections.csv")["examples"].values()) == 45
    page.keyboard.press("Escape")
    page.keyboard.press("u")
    expect(page.locator(".tile > small")).to_have_text(["T44"])


def test_classes_are_renamed_merged_and_deleted_with_undo(page, start):
    write_tickets()
    site = start(*WORDS)
    site.answer("T99", "lost card")
    page.goto(f"{site.address}#labelled")
    page.on("dialog", lambda dialog: dialog.accept())
    states = [
        ["exchange rate 15 items", "lost card 16 items", "top_up_failed 15 items"],
        ["cards 16 items", "exchange rate 15 items", "top_up_failed 15 items"],
        ["cards 31 items", "top_up_failed 15 items"],
        ["top_up_failed 15 items"],
    ]
    for (name, action, typed), after in zip(
        [("lost card", "Rename", "cards"), ("exchange rate", "Merge", "car"), ("cards", "Delete", "")],
        states[1:],
        strict=True,
    ):
        page.locator(".group", has=page.locator("h2", has_text=name)).get_by_role(
            "button", name=action, exact=True
        ).click()
        if typed:
            page.keyboard.type(typed)
            page.keyboard.press("Enter")
        expect(page.locator(".group h2")).to_have_text(after)
    page.reload()
    expect(page.locator(".group h2")).to_have_text(states[-1])
    for before in states[-2::-1]:
        page.keyboard.press("u")
        expect(page.locator(".group h2")).to_have_text(before)
    assert saved() == {"T99": "lost card"}


def test_rejections_skips_and_keeps_survive_a_restart(page, start):
    write_tickets(wrong=[0])
    site = start(*WORDS)
    page.goto(site.address)
    label = page.locator(".choice b").first.inner_text()
    skipped = press(page, "s")
    go(page, "Check")
    page.get_by_role("button", name="Keep").click()
    expect(page.locator("main")).to_contain_text("No label looks wrong")
    page.locator("button.class-row", has_text=label).click()
    rejected = page.locator(".tile").first.get_by_text("Open").get_attribute("title").removeprefix("Open ")
    page.locator(".tile label").first.click()
    expect(page.locator("#toast")).to_contain_text(f"Marked {rejected} as not {label}")

    page.goto(f"{start(*WORDS).address}#grid/{label}")
    page.get_by_role("button", name="Accept 24").click()
    expect(
        page.locator(".tile", has=page.get_by_title(f"Open {skipped}", exact=True)).locator("input")
    ).not_to_be_checked()
    page.keyboard.press("a")
    expect(page.locator("main")).to_contain_text("Nothing more")
    assert not {skipped, rejected} & saved().keys()
    assert pd.read_csv(download(page, "labels.csv"), index_col="id")["label"][rejected] != label
    predictions = api.predict(*WORDS, "labels=corrections.csv")["predictions"]
    assert next(row for row in predictions if row["id"] == rejected)["label"] != label
    go(page, "Check")
    expect(page.locator("main")).to_contain_text("No label looks wrong")


def test_a_class_with_no_example_is_found_and_the_estimate_waits_for_random_items(page, start):
    write_tickets()
    table = pd.read_csv("a.csv")
    table.assign(label=table["label"].replace("exchange rate", None)).to_csv("a.csv", index=False)
    page.goto(start(*WORDS).address)
    expect(page.locator("#estimate")).to_contain_text("This needs 5 more random items")
    truth, seen = ["lost card", "top_up_failed", "exchange rate"], []
    while "picked at random" not in page.locator("#estimate").inner_text():
        label = truth[int(shown(page)[1:]) % 3]
        press(page, "n" if label == truth[2] and label not in seen else "/", label)
        seen.append(label)
        assert len(seen) < 25
    assert truth[2] in seen[:3]
    look(page, "estimate")


def test_answers_that_an_editor_overwrote_are_put_back(page, start):
    write_tickets()
    page.goto(start(*WORDS).address)
    opened = Path("corrections.csv").read_text()
    unwanted, wanted = press(page, "Enter"), press(page, "Enter")
    Path("corrections.csv").write_text(opened)
    expect(page.locator("#offers")).to_contain_text("has lost 2 answers")
    look(page, "offers")
    page.locator("#offers label", has=page.get_by_text(unwanted, exact=True)).click()
    page.get_by_text("Put the ticked ones back").click()
    expect(page.locator("#offers")).to_be_hidden()
    assert [*saved()] == [wanted]

// The By class view: a grid of one class's predictions, to accept in bulk. Unticking an item saves a rejection at once.

import { button, byId, count, h, key, notice, percent, waiting } from "./dom.js";
import { preview, photosLoaded, opener } from "./items.js";
import { pick } from "./picker.js";
import { answer, ask, mark, state, tab } from "./store.js";

export function gridView(draw, changeView, wanted) {
  const { classes } = state.status;
  const name = (classes.find((each) => each.name === wanted) ?? classes.find((each) => each.predicted) ?? classes[0])?.name;
  let [page, accepting] = [null, false];
  const passed = []; // skipped items on earlier pages
  const ticked = () => page.items.filter((item) => item.ticked);

  async function load() {
    page = name ? await ask("grid", { tab, label: name, skip: passed }) : { items: [] };
    page.items.forEach((item) => (item.ticked = !item.skipped));
    render();
  }

  function reload() {
    page = null;
    render();
    view.refresh();
  }

  async function accept() {
    const tiles = [...byId("view").querySelectorAll(".tile:has(:checked)")];
    if (accepting || !tiles.every(photosLoaded)) return;
    const [items, others] = [ticked(), page.items.filter((item) => !item.ticked)];
    accepting = true;
    const done = !items.length || (await answer(items, name, "grid"));
    accepting = false;
    if (!done) return;
    passed.push(...others.map(({ id }) => id));
    reload();
  }

  async function tick(items, on) {
    const set = (value) => (items.forEach((item) => (item.ticked = value)), showTicks());
    set(on);
    const judged = items.filter((item) => !item.skipped); // Unticking a skipped item is not a rejection.
    if (judged.length && !(await mark(judged, "reject", name, !on))) set(!on);
  }

  async function relabel(item) {
    if (!(await answer([item], await pick())) || !page) return;
    page.items = page.items.filter((other) => other !== item);
    page.total -= 1;
    if (page.items.length) render();
    else reload();
  }

  async function other() {
    const choice = await pick("existing");
    if (choice) changeView("grid", choice.name);
  }

  const primary = button(".primary", accept);
  function showTicks() {
    if (!page) return;
    page.items.forEach((item) => (item.box.checked = item.ticked));
    primary.replaceChildren(ticked().length ? `Accept ${ticked().length}` : "Next page", ...key("A"));
  }

  const tile = (item) =>
    h("div.tile",
      h("label", (item.box = h("input", { type: "checkbox", onchange: ({ target }) => tick([item], target.checked) })), preview(item)),
      h("footer", h("small", item.skipped ? "Skipped" : percent(item.share)), opener("", item, "Open"), button("", () => relabel(item), "Other…")));

  function render() {
    if (!page) return draw(waiting("Loading the class…"));
    if (!page.items.length && !state.status.predicts) return draw(notice("No predictions yet", "Label an item of each of two classes first."));
    const change = button("", other, "Another class", key("/"));
    if (!page.items.length) return draw(notice(`Nothing more for ${name}`, "No other unlabelled item is predicted to be of this class.", change));
    const toggleAll = () => (ticked().length ? tick(ticked(), false) : tick(page.items, true));
    draw(
      h("section.panel.between.toolbar",
        h("div", h("h2", name), h("p.soft", `The ${page.items.length} most confident of ${count(page.total)}. Untick those that do not belong.`)),
        h("div.actions", change, button("", toggleAll, "All or none"), primary)),
      h("div.tiles", page.items.map(tile)));
    showTicks();
  }

  const view = {
    name,
    load,
    start: render,
    refitted: () => page?.items.length || view.refresh(), // Tiles must not move while the user is checking them.
    classesChanged: () => state.status.classes.some((each) => each.name === name) || view.restart(),
    labelsEdited: reload,
    press(pressed) {
      if (pressed === "/") other();
      else if (pressed === "a" && page?.items.length) accept();
      else return false;
      return true;
    },
  };
  return view;
}

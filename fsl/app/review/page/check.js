// The Check view: given labels that cross-validation contradicts.

import { button, h, notice, percent, waiting } from "./dom.js";
import { photosLoaded, opener } from "./items.js";
import { pick } from "./picker.js";
import { answer, ask, mark, state } from "./store.js";

export function checkView(draw) {
  let items = null;

  async function load() {
    ({ items } = await ask("suspects"));
    render();
  }

  function row(item) {
    const settle = (save) => async () => {
      if (state.saving || !photosLoaded(element) || !(await save())) return;
      items = items.filter((other) => other.id !== item.id);
      render();
    };
    const element = h("section.panel.suspect", opener(".plain", item),
      h("div", h("h3", item.id), h("p", "Labelled ", h("b", item.label), ", but looks like ", h("b", item.guess), ` (${percent(item.share)})`)),
      h("div.actions",
        button("", settle(() => answer([item], item.guess)), `Change to ${item.guess}`),
        button("", settle(() => mark([item], "keep", item.label)), "Keep"),
        button("", settle(async () => answer([item], await pick())), "Other…")));
    return element;
  }

  function render() {
    if (!items) return draw(waiting("Checking each label against the others…"));
    if (!items.length && !state.status.checks) return draw(notice("Too few labels to check", "A label is checked against the others of its class. Add a few more."));
    if (!items.length) return draw(notice("No label looks wrong", "Each was held out and predicted from the others, and none was clearly contradicted."));
    draw(h("h3", "Labels that your other labels contradict, most doubtful first"), items.map(row));
  }

  const view = {
    load,
    start: render,
    refitted: () => items?.length || view.refresh(), // Rows must not move under the pointer.
    classesChanged: () => view.refresh(),
    labelsEdited: () => view.refresh(),
    press: () => false,
  };
  return view;
}

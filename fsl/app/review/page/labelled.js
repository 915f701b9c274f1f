// The Labelled screen: search the labelled items, change their labels, and rename, merge or delete classes.

import { button, count, fill, h, notice, waiting } from "./dom.js";
import { opener } from "./items.js";
import { pick } from "./picker.js";
import { answer, ask, removeLabel, rename, state } from "./store.js";
import { NONE, pickFor } from "./ticks.js";

let words = ""; // The search text is kept when the user opens a class and comes back.

export function labelledView(draw, changeView, wanted) {
  const { multilabel } = state.status;
  const isClass = (wanted) => state.status.classes.some(({ name }) => name === wanted);
  const isGroup = (name) => isClass(name) || (multilabel && name === NONE);
  const only = isGroup(wanted) ? wanted : undefined;
  const search = h("input", { id: "find", type: "search", value: words, placeholder: "Search by id or content", ariaLabel: "Search by id or content" });
  const results = h("div.results", waiting("Loading the labels…"));
  let [pages, turn] = [1, 0];

  async function load() {
    const mine = ++turn;
    const { classes, more } = await ask("labelled", { label: only, search: words.trim(), pages });
    if (mine !== turn) return;
    const none = words ? notice("Nothing found", "No labelled item has all these words.") : notice("No labels yet", "What you answer appears here.");
    fill(results, classes.length ? classes.map(section) : none, more && button("", () => (pages++, view.refresh()), "Show more"));
  }
  search.oninput = () => (([words, pages] = [search.value, 1]), view.refresh());
  search.addEventListener("keydown", (event) => event.key === "Enter" && search.blur());

  const then = (action) => async () => (await action()) && view.refresh();

  async function move(name, mode) {
    const choice = await pick(mode, name);
    return choice && rename(name, choice.name);
  }

  function remove(name) {
    const { examples } = state.status.classes.find((each) => each.name === name);
    const items = `${count(examples, "item")}${state.status.sample?.size ? ", and any in the sample," : ""}`;
    const fate = multilabel ? "will lose this label, and keep any others" : "will have no label";
    return confirm(`Delete the class ${name}? Its ${items} ${fate}. Undo brings them back.`) && rename(name, null);
  }

  const tile = (item) =>
    h("div.tile", opener(".plain", item), h("small.cut", { title: item.id }, item.id), multilabel && h("small", item.label),
      h("footer", button("", then(async () => answer([item], await pickFor(item))), "Change"), button("", then(() => removeLabel(item)), multilabel ? "Unlabel" : "Remove")));

  const section = ({ name, total, items }) =>
    h("section.group",
      h("div.between.toolbar", h("h2", multilabel && name === NONE ? "None of them" : name, " ", h("small", count(total, "item"))),
        h("div.actions",
          !only && total > items.length && button("", () => changeView("labelled", name), "Show all"),
          isClass(name) && [
            button("", then(() => move(name, "rename")), "Rename"),
            button("", then(() => move(name, "merge")), "Merge"),
            button("", then(() => remove(name)), "Delete"),
          ])),
      h("div.tiles", items.map(tile)));

  const view = {
    name: only,
    load,
    start: () => draw(h("section.panel.between", search, only && button("", () => changeView("labelled"), "All classes")), results),
    refitted: () => {},
    classesChanged: () => (only && !isGroup(only) ? changeView("labelled") : view.refresh()),
    labelsEdited: () => view.refresh(),
    press: (pressed) => pressed === "/" && (search.focus(), true),
  };
  return view;
}

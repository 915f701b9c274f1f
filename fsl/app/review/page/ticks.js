// Tick boxes for multilabel. "None of them" is an explicit answer, and is never saved by default.

import { button, byId, fill, h, key, percent, toast } from "./dom.js";
import { matching, pick } from "./picker.js";
import { state } from "./store.js";

export const NONE = "(none)";
const KEYS = 9;

/** List `guesses` first. Updates the set `ticked`, and calls `save` with a choice in the format of `pick`. */
export function tickBoxes(guesses, ticked, save, ...buttons) {
  const shares = new Map(guesses.map(({ label, share }) => [label, share]));
  const names = [...new Set([...shares.keys(), ...ticked, ...matching("").map(({ name }) => name)])];
  const [list, boxes] = [h("div.ticks", { role: "group", ariaLabel: "Labels", tabIndex: -1 }), []];
  const primary = button(".primary", () => actions.Enter());

  function set(i, on) {
    boxes[i].checked = on;
    if (on) ticked.add(names[i]);
    else ticked.delete(names[i]);
    showCount();
  }
  const showCount = () => fill(primary, `Save ${ticked.size} ticked`, key("Enter"));

  function addRow(name, i) {
    const share = shares.get(name) ?? null;
    boxes[i] = h("input", { type: "checkbox", checked: ticked.has(name), ariaLabel: name, onchange: () => set(i, boxes[i].checked) });
    list.append(h("label.between", boxes[i], i < KEYS && h("kbd", i + 1), h("b", name), share !== null && h("span", percent(share))));
  }

  async function find(mode) {
    const { name } = (await pick(mode)) ?? {};
    if (!name) return;
    if (name.includes(";") || [NONE, "(removed)"].includes(name)) return toast(`“${name}” cannot be the name of one label.`, true);
    if (!names.includes(name)) addRow(name, names.push(name) - 1);
    set(names.indexOf(name), true);
    boxes[names.indexOf(name)].focus();
  }

  const actions = {
    "/": () => find("any"),
    n: () => find("new"),
    0: () => save({ name: NONE }),
    Enter() {
      if (!ticked.size) return toast("Not saved. Tick a label, or press 0 for none of them.");
      const known = new Set(state.status.classes.map(({ name }) => name));
      save({ name: [...ticked].sort().join(";"), isNew: [...ticked].some((name) => !known.has(name)) });
    },
  };

  names.forEach(addRow);
  showCount();
  return {
    element: h("div.choices", h("h3", "Tick every label that applies"), list,
      h("div.actions", primary,
        button("", actions[0], "None of them", key("0")),
        button("", actions["/"], "Search", key("/")),
        button("", actions.n, "New label", key("N")),
        buttons)),
    press(name) {
      if (/^[1-9]$/.test(name) && boxes[name - 1]) set(name - 1, !boxes[name - 1].checked);
      else if (Object.hasOwn(actions, name)) actions[name]();
      else return false;
      return true;
    },
  };
}

/** Like `pick`, but for all of an item's labels. With multilabel, its current labels start ticked. */
export function pickFor(item) {
  if (!state.status.multilabel) return pick();
  const dialog = byId("ticker");
  const present = item.label && item.label !== NONE ? item.label.split(";").map((name) => name.trim()).filter(Boolean) : [];
  return new Promise((resolve) => {
    const close = (choice) => (dialog.close(), resolve(choice));
    const { element, press } = tickBoxes([], new Set(present), close, button("", () => close(null), "Cancel"));
    dialog.oncancel = () => resolve(null);
    dialog.onkeydown = (event) => {
      event.stopPropagation();
      if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || (event.key === "Enter" && event.target.matches("button"))) return;
      if (press(event.key.length === 1 ? event.key.toLowerCase() : event.key)) event.preventDefault();
    };
    fill(dialog, h("h2", item.id), element).showModal();
    dialog.querySelector(".ticks").focus();
  });
}

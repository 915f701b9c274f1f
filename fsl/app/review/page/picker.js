// The dialog for choosing a class or naming a new one. It asks for confirmation if a new name may be a typo.

import { byId, count, fill, h } from "./dom.js";
import { state } from "./store.js";

const SHOWN = 100;
const PROMPTS = {
  any: "Search the classes, or name a new one",
  new: "Name the new class",
  existing: "Search the classes",
  rename: "The class's new name",
  merge: "The class to merge it into",
};
const [dialog, search, question, list] = ["picker", "search", "question", "options"].map(byId);
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[\p{P}\s]+/gu, " ").toLowerCase().trim();
const joined = (text) => plain(text).replaceAll(" ", "");
const { compare } = new Intl.Collator(undefined, { numeric: true });
let options, at, mode, except, settle;

/** The edit distance: insertions, deletions, substitutions and swaps of adjacent letters. */
function distance(a, b) {
  const d = [...Array(a.length + 1)].map((_, i) => [...Array(b.length + 1)].map((_, j) => i + j));
  for (let i = 1; i <= a.length; i++) {
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? d[i - 2][j - 2] + 1 : Infinity;
      d[i][j] = Math.min(d[i - 1][j] + 1, d[i][j - 1] + 1, d[i - 1][j - 1] + (a[i - 1] !== b[j - 1]), swapped);
    }
  }
  return d[a.length][b.length];
}
const alike = (a, b) => distance(a, b) <= (a.length > 6 ? 2 : a.length > 3 ? 1 : 0);

/** The classes whose names contain every word of `text`, closest first. */
export function matching(text) {
  const wanted = plain(text);
  const rank = ({ name }) => (name === text.trim() ? 0 : plain(name) === wanted ? 1 : plain(name).startsWith(wanted) ? 2 : 3);
  const holds = ({ name }) => (wanted ? wanted.split(" ").every((word) => plain(name).includes(word)) : name.includes(text.trim()));
  return state.status.classes.filter(holds).sort((a, b) => rank(a) - rank(b) || compare(a.name, b.name));
}

/** The classes that `text` may be a misspelling of. When searching, partial matches count too. */
function near(text) {
  const part = (name) => joined(name).includes(joined(text)) || plain(text).split(" ").every((word) => plain(name).split(" ").some((other) => alike(word, other)));
  const found = state.status.classes.filter(({ name }) => joined(text) && (alike(joined(text), joined(name)) || (!naming() && part(name))));
  return found.sort((a, b) => distance(joined(text), joined(a.name)) - distance(joined(text), joined(b.name)));
}

const naming = () => mode === "new" || mode === "rename";
const others = (classes) => classes.filter(({ name }) => name !== except).slice(0, SHOWN);

function update() {
  const name = search.value.trim();
  const [found, close] = [others(matching(name)), others(near(name))];
  const addable = name && name !== except && (naming() || mode === "any") && found[0]?.name.toLowerCase() !== name.toLowerCase();
  // A row with `alternatives` may be a typo, so choosing it asks for confirmation.
  const add = addable ? [{ name, isNew: true, alternatives: (close.length > 0 || mode === "any") && close }] : [];
  const listed = [...new Set([...found, ...close])].map((each) => ({ ...each, alternatives: !found.includes(each) && addable && close }));
  show("", naming() ? (name ? [...add, ...listed] : []) : [...listed, ...add], 0);
}

function show(asked, rows, first) {
  Object.assign(question, { textContent: asked, hidden: !asked });
  options = rows;
  const note = ({ isNew, examples }) => (!isNew ? count(examples, "example") : mode === "rename" ? "Use this name" : "Add as a new class");
  const items = rows.map((row, i) => h("li.between", { id: `option-${i}`, role: "option", onclick: () => choose(row, true) }, h("span", row.name), h("small", note(row))));
  fill(list, items.length ? items : h("li.soft", search.value ? "No class has that name." : "Type a name."));
  move(first);
}

function move(to) {
  at = Math.min(to, options.length - 1);
  options.forEach((_, i) => (list.children[i].ariaSelected = i === at));
  search.setAttribute("aria-activedescendant", `option-${at}`);
  list.children[at]?.scrollIntoView({ block: "nearest" });
}

function choose({ name, isNew, alternatives }, deliberate) {
  if (!alternatives || (deliberate && !isNew)) return close({ name, isNew });
  const typed = search.value.trim();
  const asked = `No class is called “${typed}”. ${alternatives.length ? "Did you mean one of these?" : "Add it?"}`;
  show(asked, [...alternatives, { name: typed, isNew: true }], naming() ? -1 : 0);
  search.focus();
}

function close(choice) {
  dialog.close();
  settle(choice);
}

/** Resolves to {name, isNew}, or null. `kind` is a key of PROMPTS, and `without` a class to leave out. */
export function pick(kind = "any", without = null) {
  [mode, except] = [kind, without];
  Object.assign(search, { value: kind === "rename" ? without : "", placeholder: PROMPTS[kind] });
  dialog.showModal();
  search.select();
  update();
  return new Promise((resolve) => (settle = resolve));
}

search.oninput = update;
search.onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
  if (step === undefined || event.isComposing) return;
  event.preventDefault();
  if (step) move(Math.max(0, at + step));
  else if (options[at] && !event.repeat) choose(options[at], at > 0);
};
dialog.onkeydown = (event) => event.stopPropagation();
dialog.oncancel = () => settle(null);
dialog.onclick = (event) => event.target === dialog && close(null);

// The entry point: switches views, handles the keyboard and mouse, and polls the server.

import { checkView } from "./check.js";
import { button, byId, fill, h, notice, toast, waiting } from "./dom.js";
import "./exports.js";
import { gridView } from "./grid.js";
import { labelView } from "./label.js";
import { labelledView } from "./labelled.js";
import { drawOffers } from "./offers.js";
import { drawClasses, drawSummary } from "./panels.js";
import { ask, events, setStatus, state, tab, undo } from "./store.js";
import "./viewer.js";

const sampleView = (draw, changeView) => labelView(draw, changeView, null, true);
const VIEWS = { label: labelView, grid: gridView, labelled: labelledView, sample: sampleView, check: checkView };
const offered = (name) => (name === "sample" ? state.status.sample : !(state.status.multilabel && ["grid", "check"].includes(name)));
const [BUSY_POLL, IDLE_POLL] = [200, 1500]; // ms
let view, timer, drawn;

function changeView(name, detail) {
  location.hash = detail ? `${name}/${encodeURIComponent(detail)}` : name;
}
const listClasses = () => drawClasses(view?.name, (name) => changeView(location.hash.startsWith("#labelled") || !offered("grid") ? "labelled" : "grid", name));

function show() {
  if (!state.status) return;
  const [wanted, detail] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(VIEWS, wanted) && offered(wanted) ? wanted : "label";
  for (const link of document.querySelectorAll("nav a")) {
    Object.assign(link, { ariaCurrent: link.hash === `#${name}` ? "page" : null, hidden: !offered(link.hash.slice(1)) });
  }
  const draw = (...children) => view === mine && fill(byId("view"), ...children);
  const mine = (view = VIEWS[name](draw, changeView, detail && decodeURIComponent(detail)));
  mine.refresh = () =>
    mine.load().catch((error) => {
      mine.press = () => false; // Its items are no longer on screen.
      mine.failed = true;
      draw(notice("The items could not be loaded", error.message, button(".primary", show, "Try again")));
    });
  mine.restart = show;
  mine.start();
  mine.refresh();
  listClasses();
  document.activeElement.blur(); // Enter must answer the item, not follow the link that led here.
  scrollTo(0, 0);
}

const banner = (text) => Object.assign(byId("banner"), { textContent: text ?? "", hidden: !text });

function pollIn(delay) {
  clearTimeout(timer);
  timer = setTimeout(async () => {
    try {
      setStatus(await ask(`status?tab=${tab}`));
    } catch (error) {
      const lost = `${error.message} Every confirmed answer is in the labels file. Start fsl.review again with port=${location.port}, and this page carries on.`;
      document.body.classList.add("offline");
      banner(error.code ? error.message : lost);
      pollIn(IDLE_POLL);
    }
  }, delay);
}

events.addEventListener("status", ({ detail }) => {
  const { status } = state;
  pollIn(status.busy ? BUSY_POLL : IDLE_POLL);
  banner(status.error);
  document.body.classList.remove("offline");
  if (drawn === (drawn = JSON.stringify({ ...status, serial: 0 }))) return;
  drawSummary();
  drawOffers(() => view.labelsEdited());
  listClasses();
  byId("undo").disabled = !state.history.length;
  if (detail.restarted || view.failed) show();
  else if (detail.classesChanged) view.classesChanged();
  else if (detail.refitted) view.refitted();
  else view.changed?.();
});
events.addEventListener("history", () => (byId("undo").disabled = !state.history.length));
events.addEventListener("labelsEdited", ({ detail }) => view.labelsEdited(detail));

addEventListener("hashchange", show);
addEventListener("keydown", (event) => {
  if (!view || document.querySelector("dialog[open]") || event.target.matches("input:not([type=checkbox])") || event.altKey) return;
  const name = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (name === "Enter" && event.target.matches("button, a")) return;
  if (event.repeat) return; // A held key would label items that the user has not seen.
  const command = event.ctrlKey || event.metaKey;
  if (name === (command ? "z" : "u")) undo();
  else if (command || !view.press(name)) return;
  event.preventDefault();
});
addEventListener("click", (event) => {
  // Ignore the second click of a double click, which would hit whatever replaced the first click's target.
  if (event.detail > 1 && !event.target.closest(".repeats, .ticks, #undo, input:not([type=checkbox])")) {
    event.preventDefault();
    event.stopPropagation();
  }
  // Drop the focus, so that Enter does not press this button again, even after a dialog closes.
  if (event.detail) event.target.closest("button, a")?.blur();
}, true);
addEventListener("pagehide", () => ask("leave", { tab }).catch(() => {}));
byId("undo").onclick = undo;

fill(byId("view"), waiting("Connecting…"));
pollIn(0);

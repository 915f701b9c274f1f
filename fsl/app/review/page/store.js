// Requests to the server, and this tab's undo history, which survives a reload.

import { count, h, toast } from "./dom.js";
import { preview } from "./items.js";

const [UNDOS, SHOWN] = [100, 6];
const REMOVED = "(removed)";
export const tab = crypto.randomUUID();
export const events = new EventTarget();
export const state = { status: null, history: [], saving: 0 };
export const announce = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

export async function request(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, { ...options, keepalive: path === "api/leave" }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? `The server failed (${response.status}). See its terminal.`), { code: response.status });
}

export const ask = async (name, body) => (await request(`api/${name}`, body)).json();

export function setStatus({ undo, conflicts, ...status }) {
  const before = state.status;
  if (before?.run === status.run && before.serial > status.serial) return; // A newer reply has already arrived.
  if (before?.job !== status.job) state.history = JSON.parse(sessionStorage.getItem(status.job)) ?? [];
  state.status = status;
  const names = (each) => JSON.stringify(each?.classes.map(({ name }) => name));
  announce("status", { restarted: before?.run !== status.run, refitted: before?.fitted !== status.fitted, classesChanged: names(before) !== names(status) });
}

function remember() {
  state.history = state.history.slice(-UNDOS);
  try {
    sessionStorage.setItem(state.status.job, JSON.stringify(state.history));
  } catch {
    sessionStorage.removeItem(state.status.job); // If the storage is full, the history is lost on reload.
  }
  announce("history");
}

let last = Promise.resolve();

/** Send steps in order. Resolves to the reply once the step is saved, to {stale} on a conflict, or to null on failure. */
function send(path, body) {
  document.body.classList.toggle("saving", ++state.saving);
  return (last = last.then(async () => {
    try {
      const reply = await ask(path, body);
      setStatus(reply);
      return reply;
    } catch (error) {
      toast(`Not saved. ${error.message}`, true);
      return error.code === 409 ? { stale: true } : null;
    } finally {
      document.body.classList.toggle("saving", --state.saving);
    }
  }));
}

/** Send a step, and record it for undo. Resolves to whether the items need no further answer.
 * `describe` turns the number of changed labels into a message. Undo shows that message with `items`. */
async function step(path, body, describe, items = []) {
  const reply = await send(path, body);
  if (!reply || reply.stale) return Boolean(reply);
  const { undo, conflicts } = reply;
  const text = describe(undo.changes.length);
  state.history.push({ undo, text, items: items.slice(0, SHOWN).map(({ id, photo, summary, asked }) => ({ id, photo, summary, asked })), run: reply.run });
  remember();
  toast(conflicts.length ? `${text}. ${count(conflicts.length, "item")} not saved: ${conflicts[0]}` : text, conflicts.length > 0);
  return true;
}

const known = ({ id, fingerprint }) => ({ id, fingerprint });
const change = (item, label) => ({ ...known(item), label, was: item.answer });

/** `choice` is a class's name, or the result of `pick`. */
export async function answer(items, choice, asked = null) {
  if (!choice || (state.saving && asked !== "grid")) return false; // A grid's unticks may still be saving.
  const { name = choice, isNew = false } = choice;
  const describe = (n) => `Saved ${items.length > 1 ? count(n, "item") : items[0].id} as ${name}`;
  return step("answers", { changes: items.map((item) => change(item, name)), asked, existing: !isNew }, describe, items);
}

export const removeLabel = (item) =>
  step("answers", { changes: [change(item, REMOVED)] }, () => `Removed the label ${item.label} from ${item.id}`, [item]);

export function mark(items, action, label, on = true) {
  const what = items.length > 1 ? count(items.length, "item") : items[0].id;
  const text = { skip: `Skipped ${what}`, keep: `Kept ${what} as ${label}`, reject: on ? `Marked ${what} as not ${label}` : `Ticked ${what} again` }[action];
  return step("answers", { marks: items.map((item) => ({ ...known(item), action, label, on })) }, () => text, items);
}

export const unskip = () => step("unskip", {}, () => "Brought back the skipped items");

export function rename(name, to) {
  const merging = state.status.classes.some((each) => each.name === to);
  const text = !to ? `Deleted the class ${name}` : merging ? `Merged ${name} into ${to}` : `Renamed ${name} to ${to}`;
  return step("rename", { name, to }, (n) => `${text} (${count(n, "label")})`);
}

export async function undo() {
  const undone = state.history.at(-1);
  if (!undone || state.saving) return;
  const reply = await send("answers", undone.undo);
  if (!reply) return;
  state.history.pop();
  remember();
  if (reply.stale) return;
  // A photo's URL is valid only until the server restarts.
  const shown = undone.items.map((item) => preview(undone.run === reply.run ? item : { ...item, photo: null }));
  toast([h("p", `Took back: ${undone.text}`), reply.conflicts.length > 0 && h("p", `Except: ${reply.conflicts[0]}`), h("div.like", shown)]);
  announce("labelsEdited", undone.items[0]);
}

// Offer to restore answers that an outside edit of the labels file removed or reverted.

import { button, byId, count, fill, h, toast } from "./dom.js";
import { ask, setStatus, state } from "./store.js";

let drawn;

export function drawOffers(changed) {
  const { offers } = state.status;
  if (drawn === (drawn = JSON.stringify(offers))) return;
  fill(byId("offers")).hidden = !offers.length;
  if (!offers.length) return;
  const boxes = offers.map(() => h("input", { type: "checkbox", checked: true }));
  async function settle(restore) {
    const ticked = (wanted) => offers.filter((_, i) => (restore && boxes[i].checked) === wanted).map(({ key }) => key);
    try {
      setStatus(await ask("offers", { restore: ticked(true), forget: ticked(false) }));
      changed();
    } catch (error) {
      toast(`Not saved. ${error.message}`, true);
    }
  }
  const row = ({ id, label }, i) => h("label", boxes[i], h("b", id), ` ${label ?? "(no label)"}`);
  fill(byId("offers"),
    h("p", h("b", `The labels file has lost ${count(offers.length, "answer")}.`), " An editor may have saved an older copy over it, or you removed them."),
    h("div.list", offers.map(row)),
    h("div.actions", button(".primary", () => settle(true), "Put the ticked ones back"), button("", () => settle(false), "Leave the file as it is")));
}

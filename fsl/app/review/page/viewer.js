// The viewer: a dialog that shows an item in full, and lets the user change its label.

import { button, byId, fill, h, toast } from "./dom.js";
import { contents, photo, tag } from "./items.js";
import { announce, answer, ask, removeLabel } from "./store.js";
import { pickFor } from "./ticks.js";
import { zoomable } from "./zoom.js";

const dialog = byId("viewer");
let trail = []; // the ids opened so far, for Back. The last is on screen.

async function open(ids, pages = 1) {
  const item = await ask("item", { id: ids.at(-1), pages }).catch((error) => toast(error.message, true));
  if (!item) return;
  trail = ids;
  async function edit(saving) {
    if (!(await saving)) return;
    announce("labelsEdited");
    if (dialog.open) open(trail, pages);
  }
  const scrolled = pages > 1 ? dialog.lastChild.scrollTop : 0;
  const zoom = item.photo && zoomable(photo(item, "full"));
  fill(dialog,
    h("header.between",
      h("h2", item.id, " ", tag(item)),
      h("div.actions",
        trail.length > 1 && button("", () => open(trail.slice(0, -1)), "Back"),
        button("", async () => edit(answer([item], await pickFor(item))), item.label ? "Change label" : "Label it"),
        item.label && button("", () => edit(removeLabel(item)), "Remove label"),
        button("", () => dialog.close(), "Close"))),
    h("div.whole", { tabIndex: -1 }, zoom, contents(item, button("", () => open(trail, pages + 1), "More neighbours"))));
  if (!dialog.open) dialog.showModal();
  dialog.lastChild.scrollTop = scrolled;
  (dialog.querySelector(".stage") ?? dialog.lastChild).focus({ preventScroll: true });
}

addEventListener("open-item", ({ detail }) => open([...(dialog.open ? trail : []), detail]));

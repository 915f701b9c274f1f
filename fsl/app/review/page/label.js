// The Label and Sample screens: one item at a time. Label alternates between novel, uncertain and random items.

import { bar, button, byId, count, h, key, notice, percent, waiting } from "./dom.js";
import { contents, photosLoaded, opener, photo } from "./items.js";
import { pick } from "./picker.js";
import { sampleNotice } from "./sample.js";
import { answer, ask, mark, state, tab, unskip } from "./store.js";
import { tickBoxes } from "./ticks.js";

const LOW = 3; // Fetch more cards when fewer than this are left.
const WHY = {
  novel: "Unlike the labelled items",
  doubtful: "The prediction is uncertain",
  random: "Picked at random, for the estimate",
  sample: "In the random sample, so its prediction is not shown",
};

const subject = (card) =>
  h("section.panel.item",
    h("div.between", h("h3", { id: "item-id" }, card.id), opener(".open", card, "Open", key("O"))),
    card.photo && opener(".plain", card, photo(card, "large")),
    contents(card, opener("", card, "All neighbours")),
    h("small", card.asked === "random" && state.status.multilabel ? "Picked at random" : WHY[card.asked]));

export function labelView(draw, changeView, _, sample = false) {
  let [queue, wanted] = [null, null]; // `wanted` becomes the first card of a new queue.
  let [turn, fetching] = [0, false];
  const handled = new Set(); // the cards answered or skipped since the latest request was sent
  let boxes; // with multilabel, the tick boxes of the card on screen

  /** Fetch more cards. The card on screen stays, so that a key press never applies to an unseen item. */
  async function load() {
    const mine = ++turn;
    const held = queue?.[0] ?? wanted;
    handled.clear();
    fetching = true;
    const { items, error } = await ask("queue", { tab, sample, holding: held && [held.id, held.asked] }).catch((error) => ({ error }));
    if (mine !== turn) return;
    [fetching, wanted] = [false, null];
    const current = queue?.[0];
    if (error && current) return; // The cards already fetched can still be used.
    if (error) throw error;
    const fresh = items.filter(({ id }) => id !== current?.id && !handled.has(id));
    queue = current ? [current, ...fresh] : fresh;
    if (current) return; // Do not redraw it, so that its number keys keep their meaning.
    if (items.length && !fresh.length) return load();
    render();
  }

  /** Discard the fetched cards, which are out of date. */
  function reload(first) {
    [wanted, queue] = [first?.asked ? first : (queue?.[0] ?? wanted), null];
    view.refresh();
    render();
  }

  function advance(card) {
    handled.add(card.id);
    boxes = null;
    queue &&= queue.filter(({ id }) => id !== card.id);
    if (queue?.length < LOW && !fetching) view.refresh();
    render();
  }

  async function choose(card, choice) {
    if (choice && photosLoaded(byId("view").querySelector(".item > .plain") ?? h("p")) && (await answer([card], choice, card.asked))) advance(card);
  }

  const actions = {
    "/": async (card) => choose(card, await pick()),
    n: async (card) => choose(card, await pick("new")),
    s: async (card) => sample || state.saving || ((await mark([card], "skip", null)) && advance(card)),
    o: () => byId("view").querySelector(".open").click(),
    Enter: (card) => choose(card, card.guesses[0]?.share && card.guesses[0].label),
  };

  function choice(card, { label, share, similar }, i) {
    const first = i === 0 && share > 0;
    return h(first ? "div.option.first" : "div.option",
      button(".choice", () => choose(card, label),
        h("span.between", h("kbd", i + 1), h("b", label), first && h("kbd", "Enter"), share !== null && h("span", percent(share))),
        share !== null && bar(0, share)),
      similar.length > 0 && h("div.like", similar.map((item) => opener(".plain", item))));
  }

  function render() {
    const card = queue?.[0];
    if (!card && (!queue || fetching)) return draw(waiting("Choosing the items most worth labelling…"));
    if (!card && sample) return draw(sampleNotice(reload));
    const open = state.status.sample?.open ?? 0;
    if (!card && state.status.left > open) {
      const again = button(".primary", async () => (await unskip()) && reload(), "Show them again");
      return draw(notice("Only skipped items are left", `You skipped ${count(state.status.left - open, "item")}.`, again));
    }
    if (!card && open) return draw(notice("Only the sample is left", "Its items are labelled in the Sample screen.", button(".primary", () => changeView("sample"), "Label the sample")));
    if (!card && state.status.multilabel) return draw(notice("Every item has an answer", "Export the result."));
    if (!card) {
      const check = button(".primary", () => changeView("check"), "Check the labels");
      return draw(notice("Every item has a label", "Look for labels that may be wrong, or export the result.", check));
    }
    const skip = !sample && button("", () => actions.s(card), "Skip", key("S"));
    if (state.status.multilabel) {
      // Keep the ticks when the same card is reloaded.
      const ticked = boxes?.id === card.id ? boxes.ticked : new Set(card.guesses.filter((guess) => guess.ticked).map(({ label }) => label));
      boxes = { id: card.id, ticked, ...tickBoxes(card.guesses, ticked, (choice) => choose(card, choice), skip) };
      return draw(h("div.subject", subject(card), boxes.element));
    }
    draw(h("div.subject", subject(card), h("div.choices",
      card.guesses.length > 1
        ? h("h3", sample ? "Which class is this?" : "Likeliest classes, with their most similar examples")
        : notice("Which class is this?", "Name two classes, and predictions begin with the items that follow."),
      card.guesses.map((guess, i) => choice(card, guess, i)),
      h("div.actions",
        button("", () => actions["/"](card), "Search", key("/")),
        button("", () => actions.n(card), "New class", key("N")),
        skip))));
  }

  const view = {
    load,
    start: render,
    refitted: () => view.refresh(),
    classesChanged: reload,
    labelsEdited: reload,
    changed: () => sample && queue?.length === 0 && view.refresh(),
    press(name) {
      const card = queue?.[0];
      if (card && state.status.multilabel && !["s", "o"].includes(name)) return boxes.press(name);
      const guess = /^[1-9]$/.test(name) && card?.guesses[name - 1];
      if (!card || !(guess || Object.hasOwn(actions, name))) return false;
      if (guess) choose(card, guess.label);
      else actions[name](card);
      return true;
    },
  };
  return view;
}

// The side panels: the estimate, the progress and the classes.

import { bar, button, byId, count, fill, h, percent } from "./dom.js";
import { matching } from "./picker.js";
import { settledLines } from "./sample.js";
import { state } from "./store.js";

const FILTER_FROM = 12; // classes

function f1Lines() {
  const { f1 } = state.status;
  if (!f1) return [h("p.figure", "–"), h("p.soft", "This needs 20 labelled items, with labels that differ.")];
  return [
    h("p.figure", percent(f1.micro), h("small", " micro-F1")),
    h("p.figure", percent(f1.macro), h("small", " macro-F1")),
    h("p.soft", `On ${count(f1.held_out, "labelled item")}, by cross-validation. Labels with no example are not counted.`),
  ];
}

function estimateLines() {
  const { estimate, wanted, held_out, left, predicts } = state.status;
  if (estimate) {
    return [
      h("p.figure", percent(estimate.accuracy), h("small", ` ${percent(estimate.low)} to ${percent(estimate.high)}`)),
      bar(estimate.low, estimate.high),
      h("p.soft", `On the unlabelled items, from ${count(estimate.sampled)} that were picked at random.`),
    ];
  }
  const why = !left ? "Nothing is left to predict." : !predicts ? "This needs labels of two classes." : `This needs ${count(wanted, "more random item")}. In Label, every third item is random.`;
  const own = left > 0 && held_out !== null && `Cross-validation on your labels gives ${percent(held_out)}. Classes with no example are not counted.`;
  return [h("p.figure", "–"), h("p.soft", why), own && h("p.soft", own)];
}

export function drawSummary() {
  const { title, file, near_chance, busy, items, left, answers, suspects, unreadable, multilabel, sample } = state.status;
  document.title = `${title} · fsl review`;
  byId("title").textContent = title;
  Object.assign(byId("suspects"), { textContent: suspects, hidden: !suspects });
  const fit = busy ? h("span.busy", { id: "fit" }, h("span.spinner"), " Refitting") : h("span", { id: "fit" }, "Up to date");
  fill(byId("estimate"),
    h("div.between", h("h3", multilabel ? "Estimated F1" : "Estimated accuracy"), fit),
    multilabel ? f1Lines() : estimateLines(),
    near_chance && h("p.warning", "The labeller is near chance. Do not trust its predictions yet."));
  fill(byId("settled"), sample?.precision && settledLines()).hidden = !sample?.precision;
  fill(byId("progress"),
    h("h3", "Labelled"),
    h("p.figure", count(items - left), h("small", ` of ${count(items)}`)),
    bar(0, 1 - left / items),
    h("p.soft", { title: file }, `${count(answers, "answer")} in ${file.split(/[\\/]/).at(-1)}`),
    unreadable.count > 0 && h("details.warning", h("summary", `${count(unreadable.count, "photo")} cannot be read`), unreadable.reasons.map((reason) => h("p", reason))));
}

export function drawClasses(current, open) {
  const filter = byId("filter");
  filter.hidden = state.status.classes.length < FILTER_FROM && !filter.value;
  filter.oninput = () => drawClasses(current, open);
  const rows = matching(filter.value).map(({ name, examples, predicted, accuracy }) => {
    const row = button(".class-row", () => open(name), h("span", name), h("span", count(examples)), h("span", count(predicted)));
    row.title = accuracy === null ? name : `${name}: ${percent(accuracy)} recall in cross-validation`;
    row.ariaCurrent = name === current ? "true" : null;
    return row;
  });
  fill(byId("class-list"), rows.length ? rows : h("p.class-row.soft", h("span", filter.value ? "None match." : "None yet.")));
}

// Render an item as a preview or in full. A button made by `opener` opens the item in the viewer.

import { button, count, h, toast } from "./dom.js";

/** An item's photo. If it fails to load, the server's error message replaces it. */
export function photo(item, size) {
  const image = h("img", { src: size ? `${item.photo}&${size}` : item.photo, alt: item.id, title: item.id, draggable: false });
  image.onerror = async () => {
    const { error } = await fetch(image.src).then((response) => response.json()).catch(() => ({}));
    image.replaceWith(h("span.damaged", error ?? `${item.id} cannot be shown.`));
  };
  return image;
}

/** Whether every photo in `element` has loaded. If not, tell the user why the answer was not saved. */
export function photosLoaded(element) {
  const images = [...element.querySelectorAll("img")];
  if (images.some((image) => !image.complete)) toast("Not saved. Wait for the photo to load.");
  else if (element.querySelector(".damaged") || images.some((image) => !image.naturalWidth)) toast("Not saved. A photo cannot be shown, so skip it.", true);
  else return true;
  return false;
}

export const preview = (item) => [item.photo && photo(item), (item.summary || !item.photo) && h("span.summary", { dir: "auto" }, item.summary || item.id)];

export function opener(selector, item, ...children) {
  const open = () => dispatchEvent(new CustomEvent("open-item", { detail: item.id }));
  return Object.assign(button(selector, open, ...(children.length ? children : [preview(item)])), { title: `Open ${item.id}` });
}

export const tag = ({ label, guess }) => (label ? h("span.tag", label) : guess && h("span.tag.guess", { title: "Predicted" }, `${guess}?`));

/** An item's text, cells and neighbours. `more` is the button that shows the remaining neighbours. */
export function contents(item, more) {
  const { text, fields, degree, neighbours } = item;
  return [
    text && h("p.prose", { dir: "auto" }, text),
    fields.length > 0 && h("dl", fields.flatMap(([name, value]) => [h("dt", name), h("dd", { dir: "auto" }, value)])),
    !item.photo && !item.summary && h("p.soft", "This item has no text, cells or photo."),
    degree !== null && h("div.neighbours",
      h("h3", degree > neighbours.length ? `${neighbours.length} of its ${count(degree, "neighbour")}` : count(degree, "neighbour")),
      neighbours.map((other) => opener(".plain.between", other, preview(other), tag(other))),
      degree > neighbours.length && more),
  ];
}

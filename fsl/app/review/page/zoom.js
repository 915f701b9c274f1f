// A photo that zooms with the wheel, the buttons, + and −, and pans by dragging or with the arrow keys.

import { button, h, percent } from "./dom.js";

const [STEP, MOST] = [1.5, 16];

export function zoomable(image) {
  const stage = h("div.stage", { tabIndex: 0 }, image);
  const readout = h("small", "Loading…");
  const fitting = () => Math.min(stage.offsetWidth / image.naturalWidth, stage.offsetHeight / image.naturalHeight);
  let scale = 1;

  /** Zoom about the pointer position `at`, or else about the centre. */
  function zoomTo(wanted, at) {
    if (!image.naturalWidth) return;
    const [frame, before] = [stage, image].map((element) => element.getBoundingClientRect());
    const [x, y] = at ? [at.clientX, at.clientY] : [frame.x + frame.width / 2, frame.y + frame.height / 2];
    scale = Math.max(Math.min(fitting(), 1), Math.min(wanted, Math.max(MOST, fitting())));
    image.style.width = `${Math.floor(scale * image.naturalWidth)}px`;
    const after = image.getBoundingClientRect();
    stage.scrollBy(after.x + ((x - before.x) / before.width) * after.width - x, after.y + ((y - before.y) / before.height) * after.height - y);
    readout.textContent = `${image.naturalWidth} × ${image.naturalHeight}, at ${percent(scale)}`;
  }

  const actions = { "+": () => zoomTo(scale * STEP), "-": () => zoomTo(scale / STEP), 0: () => zoomTo(fitting()), 1: () => zoomTo(1) };
  image.onload = actions[0];
  stage.onwheel = (event) => (event.preventDefault(), zoomTo(scale * STEP ** (-event.deltaY / 100), event));
  stage.onpointerdown = (event) => stage.setPointerCapture(event.pointerId);
  stage.onpointermove = (event) => event.buttons && event.pointerType === "mouse" && stage.scrollBy(-event.movementX, -event.movementY);
  const onkeydown = (event) => event.ctrlKey || event.metaKey || actions[event.key === "=" ? "+" : event.key]?.();
  const control = (name, text) => button(".repeats", () => (actions[name](), stage.focus()), text);
  return h("div.zoom", { onkeydown }, stage,
    h("div.between", readout, h("div.actions", control("-", "Zoom out"), control("+", "Zoom in"), control(0, "Fit"), control(1, "100%"))));
}

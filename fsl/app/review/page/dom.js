// DOM helpers. Strings always become text nodes, so the user's data is never parsed as HTML.

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const count = (n, noun = "") => `${n.toLocaleString("en")}${noun && ` ${noun}${n === 1 ? "" : "s"}`}`;

/** `h("p.a.b", {title}, ...children)`. Children that are null or false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

export function bar(from, to) {
  const part = h("i");
  Object.assign(part.style, { left: `${100 * from}%`, width: `${100 * (to - from)}%` });
  return h("span.bar", part);
}

export const button = (selector, onclick, ...children) => h(`button${selector}`, { onclick }, ...children);
export const key = (name) => [" ", h("kbd", name)];
export const notice = (title, text, ...more) => h("section.panel.notice", h("h2", title), h("p", text), ...more);
export const waiting = (text) => h("section.panel.notice", h("span.spinner"), h("p", text));

let timer;
export function toast(content, error = false) {
  const element = Object.assign(fill(byId("toast"), content), { className: error ? "error" : "" });
  element.hidePopover();
  element.showPopover(); // on top of any dialog
  clearTimeout(timer);
  timer = setTimeout(() => element.hidePopover(), error || typeof content !== "string" ? 8000 : 2500);
}

// A question to the user, before an action that would lose some of their work.

import { h } from "./dom.js";
import { draw } from "./store.js";

let asked = null;

/** `answers` are `[value, words]`. It resolves to the value chosen, or to null if it is cancelled. */
export function question(title, words, answers) {
  asked?.resolve(null);
  return new Promise((resolve) => {
    asked = { title, words, answers, resolve };
    draw();
  });
}

export function questionDialog() {
  if (!asked) return null;
  const { title, words, answers, resolve } = asked;
  const close = (value) => {
    asked = null;
    draw();
    resolve(value);
  };
  return h("dialog", { id: "question", "aria-label": title, oncancel: () => close(null) },
    h("h2", title), h("p", words),
    h("div.row", answers.map(([value, label], place) => h("button", { class: !place && "primary", onclick: () => close(value) }, label)),
      h("button", { onclick: () => close(null) }, "Cancel")));
}

export function openDialogs() {
  for (const dialog of document.querySelectorAll("dialog:not([open])")) dialog.showModal();
}

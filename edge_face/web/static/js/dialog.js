// Modal dialogs. While any is open the history has one extra entry, so that the back button closes it.

import { setChildren, tags } from "./dom.js";
import { createIcon } from "./icons.js";

const { button, dialog, div, h2, header, p } = tags;
const openDialogs = [];
let pendingBack = null;
let resolvePendingBack = null;

export const getTopDialog = () => openDialogs.at(-1);

/** Resolves when the history has the extra entry exactly if a dialog is open. */
export async function synchronizeHistory() {
  while (pendingBack) await pendingBack;
  if (openDialogs.length && !history.state?.isDialog) {
    history.pushState({ ...history.state, isDialog: true }, "");
  } else if (!openDialogs.length && history.state?.isDialog) {
    pendingBack = new Promise((resolve) => (resolvePendingBack = resolve));
    history.back();
    await pendingBack;
    await synchronizeHistory();
  }
}

addEventListener("popstate", () => {
  if (pendingBack) {
    pendingBack = null;
    resolvePendingBack();
  } else {
    getTopDialog()?.close();
    synchronizeHistory();
  }
});

export function closeDialogs() {
  while (openDialogs.length) getTopDialog().close();
}

export class Dialog {
  #title = h2({ id: `dialog-title-${openDialogs.length}`, dir: "auto" });
  #body = div({ class: "stack" });
  #error = p({ class: "notice danger", role: "alert" });
  #resolve;
  #element;
  /** Resolves with the value given to `close`, which is undefined if the user dismissed the dialog. */
  result = new Promise((resolve) => (this.#resolve = resolve));

  constructor() {
    const closeButton = button(
      { class: "icon", "aria-label": "Close", onclick: () => this.close() },
      createIcon("close"),
    );
    this.#element = dialog(
      { "aria-labelledby": this.#title.id, tabIndex: -1, onclose: () => this.close() },
      div(header(this.#title, closeButton), this.#body, this.#error),
    );
    // The backdrop is the only part of the element that its child does not cover.
    this.#element.onclick = (event) => {
      if (event.target === this.#element && !this.#body.querySelector("input, progress"))
        this.close();
    };
    document.body.append(this.#element);
    this.#element.showModal();
    openDialogs.push(this);
    synchronizeHistory();
  }

  get isOpen() {
    return openDialogs.includes(this);
  }

  setContent(title, ...children) {
    this.#title.textContent = title;
    this.setError("");
    setChildren(this.#body, children);
    (this.#body.querySelector("[autofocus]") ?? this.#element).focus();
    return this;
  }

  setError(message) {
    this.#error.textContent = message;
    if (message) this.#error.scrollIntoView({ block: "nearest" });
  }

  close(value) {
    if (!this.isOpen) return;
    openDialogs.splice(openDialogs.indexOf(this), 1);
    this.#element.close();
    this.#element.remove();
    this.#resolve(value);
    setTimeout(synchronizeHistory); // Deferred, because the caller may open another dialog.
  }
}

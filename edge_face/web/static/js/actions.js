// Buttons and forms that run a request, and the messages that report its result.

import { deleteResource } from "./api.js";
import { Dialog, getTopDialog } from "./dialog.js";
import { setChildren, tags } from "./dom.js";
import { createIcon } from "./icons.js";

const { button, div, form, span } = tags;
const TOAST_DURATION_MS = 15_000;
const toast = document.getElementById("toast");
let toastTimer;

export function showToast(message, ...buttons) {
  const hideToast = () => setChildren(toast);
  setChildren(
    toast,
    span(message),
    buttons,
    button(
      { class: "icon", "aria-label": "Hide the message", onclick: hideToast },
      createIcon("close"),
    ),
  );
  clearTimeout(toastTimer);
  toastTimer = setTimeout(hideToast, TOAST_DURATION_MS);
}

export function showError(error) {
  if (!error.code) reportError(error); // It is not from the API, so it is a bug.
  const dialog = getTopDialog();
  if (dialog) dialog.setError(error.message);
  else showToast(error.message);
}

export function showUndoToast(message, editId, onUndone) {
  async function undoEdit() {
    await deleteResource(`edits/${editId}`);
    showToast("Undone.");
    await onUndone();
  }
  showToast(
    message,
    createButton("Undo", undoEdit, { id: "undo", "aria-keyshortcuts": "Control+Z" }),
  );
}

// The Tab key would have to cross a whole list to reach the toast.
addEventListener("keydown", (event) => {
  const isUndoKey = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z";
  if (isUndoKey && !event.target.matches("input") && !getTopDialog())
    document.getElementById("undo")?.click();
});

/** Ignores the call while an earlier action of `element` runs. Unlike `disabled`, that keeps the focus. */
export async function runAction(element, action) {
  if (element.getAttribute("aria-busy")) return;
  element.setAttribute("aria-busy", "true");
  getTopDialog()?.setError("");
  try {
    await action();
  } catch (error) {
    showError(error);
  } finally {
    element.removeAttribute("aria-busy");
  }
}

export function createButton(label, action, { icon, ...properties } = {}) {
  const onclick = (event) => void runAction(event.currentTarget, action);
  return button({ type: "button", onclick, ...properties }, icon && createIcon(icon), span(label));
}

export function createForm(action, ...children) {
  function onsubmit(event) {
    event.preventDefault();
    runAction(event.currentTarget, action);
  }
  return form({ class: "stack", onsubmit }, children);
}

/** Runs `action` if the user confirms, and resolves with whether it succeeded. */
export async function confirmAction(title, content, label, action) {
  const dialog = new Dialog();
  async function confirm() {
    await action();
    dialog.close(true);
  }
  const buttons = div(
    { class: "buttons" },
    createButton("Cancel", () => dialog.close(), { autofocus: true }),
    createButton(label, confirm, { class: "danger" }),
  );
  return Boolean(await dialog.setContent(title, content, buttons).result);
}

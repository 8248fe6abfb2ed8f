// Read-only text with a button that copies it.

import { createButton } from "../actions.js";
import { sleep, tags } from "../dom.js";

const { div, input, span } = tags;
const CONFIRMATION_MS = 1500;

export function createCopyField(label, value = "") {
  const field = input({ readOnly: true, value, "aria-label": label });
  const buttonText = span("Copy");
  async function copyText() {
    field.select();
    // The Clipboard API needs HTTPS, and the page is usually served over HTTP.
    if (document.execCommand("copy")) buttonText.textContent = "Copied";
    await sleep(CONFIRMATION_MS);
    buttonText.textContent = "Copy";
  }
  return {
    field,
    element: div({ class: "copy-field" }, field, createButton(buttonText, copyText)),
  };
}

// Refreshes a view when the gallery changes, but never while the user is reading or touching it.

import { showError } from "./actions.js";
import { apiEvents } from "./api.js";
import { getTopDialog } from "./dialog.js";
import { status, watchStatus } from "./status.js";

const IDLE_DELAY_MS = 3000;
/** A change this soon after the page's own request is assumed to be that request's. */
const OWN_CHANGE_MS = 2500;
const MAX_IDLE_SCROLL_PX = 40;
const updateButton = document.getElementById("show-updates");
let lastInputTime = -Infinity;
let lastWriteTime = -Infinity;

for (const type of ["pointerdown", "keydown", "wheel"]) {
  addEventListener(type, () => (lastInputTime = performance.now()), {
    capture: true,
    passive: true,
  });
}
apiEvents.addEventListener("write", () => (lastWriteTime = performance.now()));

function isUserIdle() {
  const hasKeyboardFocus = document.querySelector("main :is(a, button):focus-visible");
  const isRecentInput = performance.now() - lastInputTime < IDLE_DELAY_MS;
  return scrollY <= MAX_IDLE_SCROLL_PX && !getTopDialog() && !hasKeyboardFocus && !isRecentInput;
}

export function watchUpdates(view, initialStatus, signal) {
  updateButton.hidden = true;
  if (!view.refresh) return;
  const key = view.revisionKey ?? "revision";
  let shownRevision = initialStatus[key];
  let seenRevision = shownRevision;
  let isRefreshing = false;

  async function refreshView() {
    [isRefreshing, shownRevision, updateButton.hidden] = [true, status[key], true];
    await view.refresh().catch(showError);
    isRefreshing = false;
  }

  updateButton.onclick = () => {
    scrollTo(0, 0);
    refreshView();
  };
  watchStatus(() => {
    if (status[key] === shownRevision || isRefreshing) return;
    if (isUserIdle()) refreshView();
    else if (status[key] !== seenRevision && performance.now() - lastWriteTime > OWN_CHANGE_MS)
      updateButton.hidden = false;
    seenRevision = status[key];
  }, signal);
}

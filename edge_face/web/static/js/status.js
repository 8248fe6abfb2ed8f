// Polls the service's status for every view.

import { sendRequest } from "./api.js";
import { sleep } from "./dom.js";

const POLL_INTERVAL_MS = 1000;
const POLL_TIMEOUT_MS = 4000;

/** The last response of /api/status. `unreachableSince` is a Date while requests fail. */
export const status = { cameras: [], unreachableSince: null };
const events = new EventTarget();
let lastResponseTime = new Date();

/** Calls `listener` after each poll, until `signal` aborts. */
export function watchStatus(listener, signal) {
  events.addEventListener("poll", listener, { signal });
}

async function pollStatus() {
  try {
    const response = await sendRequest("GET", "status", { timeoutMs: POLL_TIMEOUT_MS });
    Object.assign(status, response, { unreachableSince: null });
    lastResponseTime = new Date();
  } catch {
    status.unreachableSince = lastResponseTime;
  }
  events.dispatchEvent(new Event("poll"));
}

async function pollForever() {
  for (;;) {
    await sleep(POLL_INTERVAL_MS);
    if (!document.hidden) await pollStatus();
  }
}

/** Resolves after the first poll. */
export async function startPolling() {
  await pollStatus();
  pollForever();
}

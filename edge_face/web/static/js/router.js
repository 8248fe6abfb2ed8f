// Shows the view that the URL's fragment names: #/SECTION/ID?QUERY.
//
// A view is an async function of { id, query, signal }. It returns { title, element }, and optionally
// `onShown()`, `refresh()`, `loadMore()`, and `revisionKey`, the field of the status that says when to refresh.

import { createButton } from "./actions.js";
import { formatQuery } from "./api.js";
import { createEmptyState } from "./components/basics.js";
import { closeDialogs, synchronizeHistory } from "./dialog.js";
import { setChildren } from "./dom.js";
import { status } from "./status.js";
import { watchUpdates } from "./updates.js";

const main = document.getElementById("view");
const scrollPositions = new Map();
let routes, onSectionChange, controller;
let currentEntryKey = null;

export const makeHash = (path, query) => `#/${path}${formatQuery(query)}`;

/** `replace` is for leaving a view whose subject no longer exists. */
export async function navigate(path, { query, replace = false } = {}) {
  closeDialogs();
  await synchronizeHistory();
  const hash = makeHash(path, query);
  history[replace || hash === location.hash ? "replaceState" : "pushState"](null, "", hash);
  await renderRoute();
}

/** Records a view's filters in the URL, without a new history entry. */
export async function replaceQuery(path, query) {
  await synchronizeHistory(); // The current entry may still be that of a dialog which has just closed.
  history.replaceState(history.state, "", makeHash(path, query));
}

async function createView(pattern, id, query, signal) {
  try {
    return await routes.get(pattern)({ id, query, signal });
  } catch (error) {
    if (!error.code) reportError(error);
    const retryButton =
      !error.code?.endsWith("not_found") && createButton("Try again", renderRoute);
    return { title: "Error", element: createEmptyState("strangers", error.message, retryButton) };
  }
}

async function restoreScroll(view, position, signal) {
  const isTooShort = () => document.documentElement.scrollHeight < position + innerHeight;
  while (!signal.aborted && isTooShort() && (await view.loadMore?.()));
  if (!signal.aborted) scrollTo(0, position);
}

async function renderRoute() {
  if (currentEntryKey) scrollPositions.set(currentEntryKey, scrollY);
  currentEntryKey = history.state?.key ?? Math.random();
  history.replaceState({ key: currentEntryKey }, "");
  controller?.abort();
  const { signal } = (controller = new AbortController());
  const [, path, queryText] = location.hash.match(/^#?\/?([^?]*)(.*)/);
  const [section, id] = path.split("/");
  const pattern = [path, id && `${section}/ID`, section, ...routes.keys()].find((key) =>
    routes.has(key),
  );
  const query = Object.fromEntries(new URLSearchParams(queryText));
  const initialStatus = { ...status };
  onSectionChange(pattern.split("/")[0]);
  main.setAttribute("aria-busy", "true");
  const view = await createView(pattern, id && encodeURIComponent(id), query, signal);
  if (signal.aborted) return;
  main.removeAttribute("aria-busy");
  setChildren(main, view.element);
  document.title = `${view.title} · edge-face`;
  main.focus({ preventScroll: true });
  watchUpdates(view, initialStatus, signal);
  view.onShown?.();
  await restoreScroll(view, scrollPositions.get(currentEntryKey) ?? 0, signal);
}

/** `routeMap` maps a path, such as "people" or "people/ID", to its view. The first is the default. */
export function startRouter(routeMap, sectionListener) {
  [routes, onSectionChange] = [routeMap, sectionListener];
  history.scrollRestoration = "manual";
  addEventListener("hashchange", () => {
    if (history.state?.key === currentEntryKey) return; // A dialog's entry was removed.
    closeDialogs();
    renderRoute();
  });
  return renderRoute();
}

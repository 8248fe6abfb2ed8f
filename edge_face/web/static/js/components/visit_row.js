// One visit in a list. Pressing it opens its details, and changes nothing.

import { getJson } from "../api.js";
import { setChildren, tags } from "../dom.js";
import { formatTime } from "../format.js";
import { createBadge, createFace, getVisitUrl } from "./basics.js";
import { OUTCOMES, REASONS, getVisitTitle } from "./outcomes.js";
import { showVisitDialog } from "./visit_dialog.js";

const { bdi, button, span, strong, time } = tags;

function createBadgeFor(visit) {
  if (visit.outcome === "spoof") return createBadge(REASONS.spoof, OUTCOMES.spoof.tone);
  if (visit.name) return visit.is_edited && createBadge("Named by you");
  if (visit.is_dismissed) return createBadge("Dismissed");
  return REASONS[visit.reason] && createBadge(REASONS[visit.reason], OUTCOMES[visit.outcome]?.tone);
}

/** After an edit the row is redrawn where it is, even if it no longer matches the list's filter. */
export function createVisitRow(visit, formatStart = formatTime) {
  const row = button({ class: "row visit", onclick: () => showVisitDialog(visit, reloadVisit) });

  async function reloadVisit() {
    visit = await getJson(`visits/${visit.id}`);
    renderVisit();
  }

  function renderVisit() {
    const details = span(
      { class: "muted" },
      time({ dateTime: visit.time }, formatStart(visit.time)),
      " · ",
      bdi(visit.camera),
    );
    const text = span({ class: "row-text" }, strong(bdi(getVisitTitle(visit))), details);
    return setChildren(
      row,
      createFace(visit.has_image && getVisitUrl(visit.id)),
      text,
      createBadgeFor(visit),
    );
  }

  return renderVisit();
}

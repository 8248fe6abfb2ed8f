// Problems in the gallery: mixed faces, duplicates, look-alikes, weak enrollments and expired consent.

import { createButton } from "../actions.js";
import { getJson } from "../api.js";
import {
  createBackLink,
  createEmptyState,
  createHeading,
  getSampleUrl,
} from "../components/basics.js";
import { createFaceRow } from "../components/face_selector.js";
import { confirmMerge } from "../components/person_actions.js";
import { setChildren, tags } from "../dom.js";
import { makeHash } from "../router.js";

const { a, div, h2, p, progress, section, span } = tags;
const HEADINGS = {
  expired_consent: "Consent has expired",
  mixed_faces: "Two faces under one name",
  duplicate_person: "One person under two names",
  look_alikes: "Hard to tell apart",
  weak_enrollment: "Weak enrollments",
};

function createFindingCard({ kind, message, person_ids: personIds, sample_ids: sampleIds }) {
  const compareAndMerge = async () =>
    confirmMerge(...(await Promise.all(personIds.map((id) => getJson(`people/${id}`)))));
  const linkLabels = personIds.length > 1 ? ["Open the first", "Open the second"] : ["Open"];
  const links = personIds.map((id, index) =>
    a({ class: "button plain", href: makeHash(`people/${id}`) }, linkLabels[index]),
  );
  return div(
    { class: "finding" },
    p(message),
    sampleIds.length > 0 && createFaceRow(sampleIds.map(getSampleUrl)),
    div(
      kind === "duplicate_person" &&
        createButton("Compare and merge", compareAndMerge, { class: "plain" }),
      links,
    ),
  );
}

function createSections({ findings, counts }) {
  if (!findings.length) return createEmptyState("consent", "No problem was found.");
  return Object.entries(HEADINGS).map(([kind, heading]) => {
    const cards = findings.filter((finding) => finding.kind === kind).map(createFindingCard);
    const count =
      counts[kind] > cards.length
        ? `${cards.length} of ${counts[kind].toLocaleString()}`
        : String(cards.length);
    return cards.length > 0 && section(h2(heading, span({ class: "count" }, count)), cards);
  });
}

/** The check takes seconds in a large gallery, so the view appears before its result. */
export async function createFindingsView() {
  const content = div(
    { class: "findings" },
    p({ class: "muted", role: "status" }, "Comparing everyone's samples…"),
    progress(),
  );
  getJson("findings").then(
    (report) => setChildren(content, createSections(report)),
    (error) => setChildren(content, createEmptyState("strangers", error.message)),
  );
  return {
    title: "Gallery check",
    element: div(
      createBackLink("People", makeHash("people")),
      createHeading("Gallery check"),
      content,
    ),
  };
}

// One person: their enrollment, their samples and their latest visits.

import { confirmAction, createButton } from "../actions.js";
import { deleteResource, getJson, makeUrl } from "../api.js";
import { createAvatar, createBackLink, createFace, getSampleUrl } from "../components/basics.js";
import { showEnrollDialog } from "../components/enroll_dialog.js";
import { createAdvice, createStateBadge } from "../components/enrollment_state.js";
import {
  editConsent,
  forgetPerson,
  mergePerson,
  renamePerson,
  showPerson,
} from "../components/person_actions.js";
import { createVisitRow } from "../components/visit_row.js";
import { Dialog } from "../dialog.js";
import { tags } from "../dom.js";
import { formatDate, formatDateTime, getDayStart } from "../format.js";
import { createIcon } from "../icons.js";
import { makeHash } from "../router.js";

const { a, bdi, div, h1, h2, p, section, span } = tags;
const RECENT_VISIT_COUNT = 3;

function showSampleDialog(person, sampleId) {
  async function removeSample() {
    const content = [createFace(getSampleUrl(sampleId), "medium"), p("This cannot be undone.")];
    if (
      await confirmAction("Remove this sample?", content, "Remove", () =>
        deleteResource(`samples/${sampleId}`),
      )
    )
      await showPerson(person);
  }
  const isOnlySample = person.samples.length === 1;
  new Dialog().setContent(
    person.name,
    createFace(getSampleUrl(sampleId), "large"),
    isOnlySample
      ? p(
          { class: "muted" },
          "This is their only sample. To remove it, add another or forget them.",
        )
      : createButton("Remove this sample", removeSample, { icon: "delete" }),
  );
}

function createSamplesSection(person) {
  const createSampleButton = (id, index) =>
    createButton(createFace(getSampleUrl(id)), () => showSampleDialog(person, id), {
      class: "face-button",
      "aria-label": `Sample ${index + 1}`,
    });
  const addButton = createButton("Add samples", () => showEnrollDialog(person), {
    icon: "add",
    class: "plain",
  });
  return section(
    div(
      { class: "heading" },
      h2("Samples", span({ class: "count" }, String(person.samples.length))),
      addButton,
    ),
    div({ class: "face-grid samples" }, person.samples.map(createSampleButton)),
  );
}

function createVisitsSection(person, visits) {
  const allLink = a(
    { class: "button plain", href: makeHash("visits", { person: person.id }) },
    "All visits",
  );
  const rows = visits.map((visit) => createVisitRow(visit, formatDateTime));
  return section(
    div({ class: "heading" }, h2("Latest visits"), allLink),
    div({ class: "visit-list" }, rows),
  );
}

function createConsentNotice({ consent_note: note, consent_expiry: expiry }) {
  const parts = [note, expiry && `until ${formatDate(getDayStart(expiry))}`].filter(Boolean);
  return parts.length > 0 && p({ class: "notice" }, `Consent: ${parts.join(", ")}`);
}

function createToolbar(person) {
  return div(
    { class: "toolbar" },
    createButton("Rename", () => renamePerson(person), { icon: "edit" }),
    createButton("Merge", () => mergePerson(person), { icon: "merge" }),
    createButton("Consent", () => editConsent(person), { icon: "consent" }),
    a(
      { class: "button", href: makeUrl(`people/${person.id}/export.zip`), download: "" },
      createIcon("download"),
      "Export",
    ),
    createButton("Forget", () => forgetPerson(person), { icon: "delete", class: "destructive" }),
  );
}

export async function createPersonView({ id }) {
  const person = await getJson(`people/${id}`);
  const { visits } = await getJson("visits/history", {
    person: person.id,
    limit: RECENT_VISIT_COUNT,
  });
  const lastSeen = visits.length
    ? `Last seen: ${formatDateTime(visits[0].ended)}`
    : "No visit in the log";
  const element = div(
    { class: "person" },
    createBackLink("People", makeHash("people")),
    div(
      { class: "profile" },
      createAvatar(person),
      div(
        h1(bdi(person.name)),
        p({ class: "muted" }, lastSeen),
        createStateBadge(person.enrollment),
      ),
    ),
    createToolbar(person),
    createAdvice(person.enrollment),
    createConsentNotice(person),
    createSamplesSection(person),
    visits.length > 0 && createVisitsSection(person, visits),
  );
  return { title: person.name, element };
}

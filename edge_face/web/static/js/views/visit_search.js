// Finds the visits of the face in a photo, to hand them over or to delete them.

import { confirmAction, createButton, runAction } from "../actions.js";
import { postJson, sendRequest } from "../api.js";
import {
  createBackLink,
  createEmptyState,
  createHeading,
  getSampleUrl,
} from "../components/basics.js";
import { showErasureReport } from "../components/erasure_report.js";
import { createFaceSelector } from "../components/face_selector.js";
import { PagedList, slicePage } from "../components/paged_list.js";
import { createVisitRow } from "../components/visit_row.js";
import { setChildren, tags } from "../dom.js";
import { formatCount, formatDateTime } from "../format.js";
import { makeHash } from "../router.js";

const { a, div, h3, input, label, p, section } = tags;
const PAGE_SIZE = 50;
/** The browser reads a download's URL after the click returns. */
const DOWNLOAD_URL_LIFETIME_MS = 60_000;

async function downloadVisits(photo) {
  const archive = await sendRequest("POST", "visits/export", {
    body: photo,
    read: (response) => response.blob(),
  });
  const url = URL.createObjectURL(archive);
  a({ href: url, download: "visits.zip" }).click();
  setTimeout(() => URL.revokeObjectURL(url), DOWNLOAD_URL_LIFETIME_MS);
}

async function confirmDeletion(visits, corrections) {
  let erasure;
  const explanation = p(
    `This erases ${formatCount(visits.length, "visit")} and ${formatCount(corrections.length, "correction")}, with their images. It cannot be undone.`,
  );
  const deleteVisits = async () =>
    (erasure = await postJson("visits/delete", { visits, corrections }));
  if (!(await confirmAction("Delete the selection?", explanation, "Delete", deleteVisits)))
    return false;
  showErasureReport(
    "Deleted",
    { visit: erasure.visit_count, correction: erasure.correction_count },
    erasure.out_of_reach,
  );
  return true;
}

async function showResults(container, photo, signal) {
  setChildren(container);
  const {
    visits,
    corrections,
    unsearched_count: unsearchedCount,
  } = await postJson("visits/search", photo);
  const limitNote =
    unsearchedCount > 0 &&
    p(
      { class: "muted" },
      `Not searched: ${formatCount(unsearchedCount, "visit")} without an image.`,
    );
  if (!visits.length && !corrections.length)
    return setChildren(
      container,
      createEmptyState("visits", "No visit shows this face.", limitNote),
    );
  const selectedIds = new Set(visits.map((visit) => visit.id));
  const correctionSelector = createFaceSelector(corrections.map(getSampleUrl));

  function createSelectableRow(visit) {
    const onchange = (event) => selectedIds[event.target.checked ? "add" : "delete"](visit.id);
    const checkbox = input({
      type: "checkbox",
      checked: true,
      "aria-label": `Select the visit of ${formatDateTime(visit.time)}`,
      onchange,
    });
    return div(
      { class: "selectable-row" },
      label({ class: "checkbox" }, checkbox),
      createVisitRow(visit, formatDateTime),
    );
  }

  async function deleteSelection() {
    const correctionIds = correctionSelector.getIndices(true).map((index) => corrections[index]);
    if (await confirmDeletion([...selectedIds], correctionIds)) setChildren(container);
  }

  const loadPage = (offset) => slicePage(visits, offset, PAGE_SIZE);
  const list = new PagedList({
    className: "visit-list",
    signal,
    loadPage,
    createItem: createSelectableRow,
    createEmptyState: () => null,
  });
  await list.reload();
  setChildren(
    container,
    p(`Found ${formatCount(visits.length, "visit")}. Check that each shows this person.`),
    limitNote,
    div(
      { class: "buttons" },
      createButton("Download all", () => downloadVisits(photo), { icon: "download" }),
      createButton("Delete selected", deleteSelection, { icon: "delete", class: "destructive" }),
    ),
    corrections.length > 0 &&
      section(h3("Stored as a correction of someone else"), correctionSelector.element),
    list.element,
  );
}

export async function createVisitSearchView({ signal }) {
  const results = div({ class: "stack" });
  const fileInput = input({ type: "file", accept: "image/*,.heic,.heif", hidden: true });
  const photoButton = createButton("Choose a photo", () => fileInput.click(), {
    icon: "photo",
    class: "primary",
  });
  fileInput.onchange = () => {
    const [photo] = fileInput.files;
    fileInput.value = "";
    if (photo) runAction(photoButton, () => showResults(results, photo, signal));
  };
  const element = div(
    createBackLink("Visits", makeHash("visits")),
    createHeading("Find by photo"),
    p(
      { class: "muted subtitle" },
      "Find a visitor's visits, to give them a copy or to delete them. The photo is not stored.",
    ),
    div({ class: "stack search-results" }, photoButton, fileInput, results),
  );
  return { title: "Find by photo", element };
}

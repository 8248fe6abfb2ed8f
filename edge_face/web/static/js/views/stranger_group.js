// One group of unknown faces, addressed by any of its visits. It never refreshes by itself.

import { createButton, createForm, showUndoToast } from "../actions.js";
import { getJson, postJson } from "../api.js";
import {
  createBackLink,
  createEmptyState,
  createFace,
  createHeading,
  getVisitUrl,
} from "../components/basics.js";
import { PagedList, slicePage } from "../components/paged_list.js";
import { createNameField } from "../components/person_picker.js";
import { showVisitDialog } from "../components/visit_dialog.js";
import { nameVisits } from "../components/visit_naming.js";
import { setText, tags } from "../dom.js";
import { formatCount, formatDateTime } from "../format.js";
import { makeHash, navigate } from "../router.js";

const { bdi, button, div, input, label, p } = tags;
const PAGE_SIZE = 60;

/** Shows the group of `visitId`, or the list of groups without one. */
const showGroup = (visitId) =>
  navigate(visitId ? `strangers/${visitId}` : "strangers", { replace: true });

function createGroupEditor(visitIds, signal) {
  const selectedIds = new Set();
  const getTargetIds = () => (selectedIds.size ? [...selectedIds] : visitIds);
  const nameField = createNameField({ placeholder: "Who is this?" });
  const nameButton = button({ class: "primary" });
  const dismissButton = createButton("", () => editVisits("dismiss", "Dismissed"));
  const splitButton = createButton("Split off", () => editVisits("split", "Split off"));

  function renderButtons() {
    const scope = selectedIds.size
      ? `${selectedIds.size} selected`
      : visitIds.length > 1
        ? `all ${visitIds.length}`
        : "";
    setText(nameButton, `Name ${scope}`);
    setText(dismissButton, `Dismiss ${scope}`);
    splitButton.hidden = visitIds.length === 1;
    splitButton.disabled = selectedIds.size === 0 || selectedIds.size === visitIds.length;
  }

  async function finishEdit(message, editId, editedIds) {
    showUndoToast(message, editId, () => showGroup(editedIds[0]));
    const edited = new Set(editedIds);
    if (!signal.aborted) await showGroup(visitIds.find((id) => !edited.has(id)));
  }

  async function editVisits(operation, verb) {
    const visits = getTargetIds();
    const edit = await postJson(`visits/${operation}`, { visits });
    await finishEdit(`${verb} ${formatCount(visits.length, "visit")}.`, edit.edit_id, visits);
  }

  async function submitName() {
    const visits = getTargetIds();
    const result = await nameVisits(visits, nameField.getTarget());
    if (result)
      await finishEdit(
        `Named ${formatCount(visits.length, "visit")} as ${result.name}.`,
        result.edit_id,
        visits,
      );
  }

  function createSelectableFace([index, id]) {
    function updateSelection() {
      selectedIds[checkbox.checked ? "add" : "delete"](id);
      renderButtons();
    }
    async function handleFacePress() {
      if (selectedIds.size) return checkbox.click();
      showVisitDialog(await getJson(`visits/${id}`), () =>
        showGroup(visitIds.find((otherId) => otherId !== id)),
      );
    }
    const checkbox = input({
      type: "checkbox",
      "aria-label": `Select face ${index + 1}`,
      onchange: updateSelection,
    });
    const faceButton = createButton(createFace(getVisitUrl(id)), handleFacePress, {
      class: "face-button",
      "aria-label": `Face ${index + 1}`,
    });
    return div({ class: "selectable" }, faceButton, label(checkbox));
  }

  renderButtons();
  const entries = [...visitIds.entries()];
  const loadPage = (offset) => slicePage(entries, offset, PAGE_SIZE);
  return {
    form: createForm(
      submitName,
      nameField.element,
      div({ class: "group-buttons" }, nameButton, dismissButton, splitButton),
    ),
    faces: new PagedList({
      className: "face-grid",
      signal,
      loadPage,
      createItem: createSelectableFace,
    }),
  };
}

export async function createStrangerGroupView({ id, signal }) {
  const backLink = createBackLink("Strangers", makeHash("strangers"));
  const group = (await getJson("strangers")).groups.find(({ visits }) =>
    visits.includes(Number(id)),
  );
  if (!group) {
    return {
      title: "Stranger",
      element: div(
        backLink,
        createEmptyState("strangers", "This group has been named or dismissed."),
      ),
    };
  }
  const { form, faces } = createGroupEditor(group.visits, signal);
  await faces.reload();
  const element = div(
    backLink,
    createHeading("Stranger"),
    p(
      { class: "muted subtitle" },
      `${formatCount(group.visits.length, "visit")} · ${formatDateTime(group.time)} · `,
      bdi(group.camera),
    ),
    div({ class: "group-form" }, form),
    group.visits.length > 1 &&
      p({ class: "muted hint" }, "If these are not all one person, select some of the faces."),
    faces.element,
  );
  return { title: "Stranger", element, loadMore: () => faces.loadMore() };
}

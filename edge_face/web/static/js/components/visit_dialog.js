// A visit's larger image, why it got its result, and its corrections.

import { createButton, createForm, showUndoToast } from "../actions.js";
import { deleteResource } from "../api.js";
import { Dialog } from "../dialog.js";
import { tags } from "../dom.js";
import { formatDateTime } from "../format.js";
import { navigate } from "../router.js";
import { createFace, getVisitUrl } from "./basics.js";
import { REASONS, getVisitTitle } from "./outcomes.js";
import { createNameField } from "./person_picker.js";
import { nameVisits } from "./visit_naming.js";

const { bdi, button, dd, div, dl, dt, p } = tags;

function createFacts(visit) {
  const hasScores = visit.score !== null && visit.threshold !== null && !visit.is_edited;
  const facts = {
    When: formatDateTime(visit.time),
    Camera: visit.camera,
    "Why no name": !visit.name && REASONS[visit.reason],
    Nearest: visit.nearest_name && [bdi(visit.nearest_name), " (not a match)"],
    Score: hasScores && `${visit.score.toFixed(2)}, and a name needs ${visit.threshold.toFixed(2)}`,
  };
  return dl(Object.entries(facts).map(([term, value]) => value && [dt(term), dd(value)]));
}

/** `onChange` is awaited after an edit, and after its undo. */
export function showVisitDialog(visit, onChange) {
  const dialog = new Dialog();
  const imageUrl = visit.has_image && getVisitUrl(visit.id);

  async function finishEdit(message, editId) {
    dialog.close();
    showUndoToast(message, editId, onChange);
    await onChange();
  }

  async function rejectName() {
    const edit = await deleteResource(`visits/${visit.id}/name`);
    await finishEdit(`That visit is no longer ${visit.name}.`, edit.edit_id);
  }

  function askForName() {
    const nameField = createNameField({ autofocus: true });
    async function submitName() {
      const result = await nameVisits([visit.id], nameField.getTarget());
      if (result) await finishEdit(`That visit is now ${result.name}.`, result.edit_id);
    }
    const form = createForm(
      submitName,
      createFace(imageUrl, "medium"),
      nameField.element,
      button({ class: "primary" }, "Save"),
    );
    dialog.setContent("Who is this?", form);
  }

  return dialog.setContent(
    getVisitTitle(visit),
    imageUrl
      ? createFace(imageUrl, "large")
      : p({ class: "muted" }, "The log holds no image of this visit."),
    createFacts(visit),
    visit.advice && p({ class: "notice" }, visit.advice),
    div(
      { class: "choices" },
      createButton(visit.name ? "This is someone else…" : "This is…", askForName, {
        class: "primary",
      }),
      visit.name && createButton(`That is not ${visit.name}`, rejectName),
      visit.name &&
        createButton(`Go to ${visit.name}`, () => navigate(`people/${visit.person_id}`), {
          class: "plain",
        }),
    ),
  ).result;
}

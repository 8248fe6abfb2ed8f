// New faces that contradict the gallery. The user compares them with the enrolled ones, and decides.

import { confirmAction, createButton, createForm } from "../actions.js";
import { getJson } from "../api.js";
import { Dialog } from "../dialog.js";
import { tags } from "../dom.js";
import { createFaceRow, createFaceSelector, createSamplePreview } from "./face_selector.js";
import { createNameInput, findPerson, makeTarget } from "./person_picker.js";

const { button, div, h3, p, section } = tags;
const CONFLICT_CODES = ["already_enrolled", "face_mismatch"];

function confirmReplacement(person) {
  const content = [createSamplePreview(person), p("Their visits stay. This cannot be undone.")];
  return confirmAction(`Delete the old samples of ${person.name}?`, content, "Replace", () => {});
}

const isConflict = (error) => CONFLICT_CODES.includes(error.code);

/**
 * Resolves with undefined, or with a choice: { target } to try again with every check, or
 * { target, faces, replace } to store the faces with these indices. A draft can store some of its
 * faces and replace samples; visits cannot.
 */
async function askAboutConflict(error, target, isDraft) {
  const person = await getJson(`people/${error.details.person_id}`);
  const isMismatch = error.code === "face_mismatch";
  const isChosenPerson = target.reference !== target.name;
  const namedPerson = isMismatch
    ? null
    : await (isChosenPerson ? getJson(`people/${target.reference}`) : findPerson(target.name));
  const dialog = new Dialog();
  const selector = createFaceSelector(error.details.faces);

  function createConfirmButton(label, confirmedTarget, properties = {}, replace = false) {
    async function confirm() {
      const faces = selector.getIndices(true);
      if (!faces.length) return dialog.setError("Select at least one face.");
      if (!replace || (await confirmReplacement(person)))
        dialog.close({ target: confirmedTarget, faces, replace });
    }
    return createButton(label, confirm, properties);
  }

  function askForOtherName() {
    const field = createNameInput({ autofocus: true });
    const submitName = () =>
      dialog.close({ target: { name: field.value.trim(), reference: field.value } });
    const hint = p({ class: "muted" }, `${person.name} is taken. Add a surname or an initial.`);
    dialog.setContent(
      "Who is this?",
      createForm(
        submitName,
        createFaceRow(error.details.faces),
        hint,
        field,
        button({ class: "primary" }, "Enroll"),
      ),
    );
  }

  const choices = isMismatch
    ? [
        createButton("Someone else: use another name", askForOtherName, { class: "primary" }),
        createConfirmButton(`Same person: add to ${person.name}`, target),
        isDraft && createConfirmButton("Same person: replace the old samples…", target, {}, true),
      ]
    : [
        createConfirmButton(`Same person: add to ${person.name}`, makeTarget(person), {
          class: "primary",
        }),
        createConfirmButton(
          `Someone else: ${namedPerson ? "add to" : "enroll as"} ${target.name}`,
          target,
        ),
      ];
  return dialog.setContent(
    isMismatch ? `This does not look like ${person.name}` : `This looks like ${person.name}`,
    p({ class: "muted" }, "Nothing has been stored yet. Compare the faces, then choose."),
    section(h3("New"), isDraft ? selector.element : createFaceRow(error.details.faces)),
    [person, namedPerson].map((enrolled) => enrolled && createSamplePreview(enrolled)),
    div(
      { class: "choices" },
      choices,
      createButton("Cancel", () => dialog.close(), { class: "plain" }),
    ),
  ).result;
}

/** Calls `submit(choice)` until it has no conflict. Resolves with its result, or undefined if the user cancels. */
export async function submitWithConflicts(submit, target, isDraft) {
  let choice = { target };
  while (choice) {
    try {
      return await submit(choice);
    } catch (error) {
      if (!isConflict(error)) throw error;
      choice = await askAboutConflict(error, choice.target, isDraft);
    }
  }
}

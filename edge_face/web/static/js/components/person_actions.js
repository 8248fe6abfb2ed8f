// Renaming, merging and forgetting a person, and recording their consent.

import { confirmAction, createForm, showToast } from "../actions.js";
import { deleteResource, postJson, sendRequest } from "../api.js";
import { Dialog } from "../dialog.js";
import { tags } from "../dom.js";
import { navigate } from "../router.js";
import { createField } from "./basics.js";
import { showErasureReport } from "./erasure_report.js";
import { createSamplePreview } from "./face_selector.js";
import { createNameInput, findPerson, pickPerson } from "./person_picker.js";

const { button, input, p } = tags;
const MAX_CONSENT_NOTE_LENGTH = 1000;

export const showPerson = (person) => navigate(`people/${person.id}`, { replace: true });

export async function confirmMerge(source, target, ...introduction) {
  const explanation = `The samples and visits of ${source.name} will move to ${target.name}. This cannot be undone.`;
  const content = [
    introduction,
    createSamplePreview(source),
    createSamplePreview(target),
    p({ class: "notice warning" }, explanation),
  ];
  if (
    await confirmAction("Are these the same person?", content, "Merge", () =>
      postJson(`people/${source.id}/merge`, { target: target.id }),
    )
  ) {
    showToast(`Merged ${source.name} into ${target.name}.`);
    await showPerson(target);
  }
}

export async function mergePerson(person) {
  const target = await pickPerson(`Merge ${person.name} into`, person.id);
  if (target) await confirmMerge(person, target);
}

export function renamePerson(person) {
  const dialog = new Dialog();
  const field = createNameInput({ value: person.name, autofocus: true });
  async function submitName() {
    const namesake = await findPerson(field.value);
    if (namesake && namesake.id !== person.id)
      return confirmMerge(person, namesake, p(`${namesake.name} is already enrolled.`));
    await sendRequest("PATCH", `people/${person.id}`, { body: { name: field.value } });
    await showPerson(person);
  }
  dialog.setContent("Rename", createForm(submitName, field, button({ class: "primary" }, "Save")));
  field.select();
}

export async function forgetPerson(person) {
  let erasure;
  const explanation = p(
    "This erases their samples and their visits, and their face among the strangers. It cannot be undone.",
  );
  const erasePerson = async () => (erasure = await deleteResource(`people/${person.id}`));
  if (!(await confirmAction(`Forget ${person.name}?`, explanation, "Forget", erasePerson))) return;
  await navigate("people", { replace: true });
  const counts = {
    sample: erasure.sample_count,
    visit: erasure.visit_count + erasure.unnamed_visit_count,
    "visit image": erasure.image_count,
    correction: erasure.correction_count,
  };
  showErasureReport(`${person.name} is forgotten`, counts, erasure.out_of_reach);
}

export function editConsent(person) {
  const noteField = input({
    value: person.consent_note ?? "",
    maxLength: MAX_CONSENT_NOTE_LENGTH,
    placeholder: "Signed form, 3 March",
  });
  const expiryField = input({
    type: "date",
    value: person.consent_expiry ?? "",
    max: "9999-12-31",
  });
  async function saveConsent() {
    await sendRequest("PUT", `people/${person.id}/consent`, {
      body: { note: noteField.value || null, expiry: expiryField.value || null },
    });
    await showPerson(person);
  }
  const hint = p(
    { class: "muted" },
    `Both are optional. After the last day, ${person.name} is no longer recognized.`,
  );
  const fields = [createField("Note", noteField), createField("Last day", expiryField)];
  new Dialog().setContent(
    "Consent",
    createForm(saveConsent, fields, hint, button({ class: "primary" }, "Save")),
  );
}

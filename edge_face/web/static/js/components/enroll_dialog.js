// Enrolling from photos or a camera. Nothing starts until the user presses one of the buttons.

import { createButton, runAction, showToast } from "../actions.js";
import { deleteResource, postJson } from "../api.js";
import { Dialog } from "../dialog.js";
import { tags } from "../dom.js";
import { formatCount } from "../format.js";
import { navigate } from "../router.js";
import { status } from "../status.js";
import { enrollFromCamera } from "./enroll_camera.js";
import { createSkipList, enrollFromPhotos } from "./enroll_photos.js";
import { createNameField, makeTarget } from "./person_picker.js";

const { div, input, label, p } = tags;

/** The server's side of one attempt. */
class Draft {
  static async create(target, replace, camera) {
    const { id } = await postJson("enrollments", { name: target.reference, replace, camera });
    return Object.assign(new Draft(), { path: `enrollments/${id}`, target, replace });
  }

  /** `choice` is from the conflict dialog. `replace` applies only to the person it was set for. */
  commit({ target, faces, replace }, excludedPhotos) {
    const shouldReplace = replace || (this.replace && target.reference === this.target.reference);
    const body = {
      name: target.reference,
      faces,
      replace: shouldReplace,
      excluded_photos: excludedPhotos,
    };
    return postJson(`${this.path}/commit`, body);
  }

  /** Resolves with the enrollment if a capture had already been stored. */
  async discard() {
    // A committed draft no longer exists, and an unreachable one expires by itself.
    return (await deleteResource(this.path).catch(() => null))?.result;
  }
}

async function showResult(dialog, result) {
  const summary = `Added ${formatCount(result.added, "sample")} for ${result.name}.`;
  if (dialog.isOpen && result.skips?.length) {
    const doneButton = createButton("Done", () => dialog.close(), {
      class: "primary",
      autofocus: true,
    });
    await dialog.setContent(
      `${result.name} is enrolled`,
      p(summary),
      createSkipList(result.skips),
      doneButton,
    ).result;
  }
  showToast(summary);
  await navigate(`people/${result.person_id}`);
}

/** With `person`, it adds to their samples or replaces them. */
export function showEnrollDialog(person) {
  const dialog = new Dialog();
  const nameField = person ? null : createNameField({ autofocus: true });
  const replaceCheckbox = input({ type: "checkbox" });
  const fileInput = input({
    type: "file",
    accept: "image/*,.heic,.heif",
    multiple: true,
    hidden: true,
  });
  const isNameValid = () => nameField?.reportValidity() ?? true;

  async function enroll(collectFaces, camera) {
    const target = person ? makeTarget(person) : nameField.getTarget();
    const draft = await Draft.create(target, replaceCheckbox.checked, camera);
    let result;
    try {
      result = await collectFaces(draft);
    } finally {
      const storedResult = result ? null : await draft.discard();
      result ??= storedResult;
      if (!result && dialog.isOpen) showSources();
    }
    if (result) await showResult(dialog, result);
  }

  const photoButton = createButton("Choose photos", () => isNameValid() && fileInput.click(), {
    icon: "photo",
    class: "primary",
  });
  fileInput.onchange = () => {
    const files = [...fileInput.files];
    fileInput.value = "";
    if (files.length)
      runAction(photoButton, () => enroll((draft) => enrollFromPhotos(dialog, draft, files)));
  };

  function createCameraButton({ name, is_online: isOnline }) {
    const start = () =>
      isNameValid() && enroll((draft) => enrollFromCamera(dialog, draft, name), name);
    const text = status.cameras.length > 1 ? `Use camera ${name}` : "Use the camera";
    return createButton(isOnline ? text : `${text} (offline)`, start, {
      icon: "live",
      disabled: !isOnline,
    });
  }

  function showSources() {
    dialog.setContent(
      person ? `Add samples for ${person.name}` : "Add a person",
      nameField?.element,
      p(
        { class: "muted" },
        "Use several clear photos from different days, or stand in front of a camera for ten seconds.",
      ),
      person &&
        label(
          { class: "checkbox" },
          replaceCheckbox,
          "Delete the old samples, and keep only the new ones",
        ),
      div({ class: "choices" }, photoButton, status.cameras.map(createCameraButton), fileInput),
    );
  }

  showSources();
}

// Uploads photos one at a time, so that a large batch shows progress and a bad file stops nothing.

import { createButton } from "../actions.js";
import { ApiError, postJson } from "../api.js";
import { tags } from "../dom.js";
import { formatCount } from "../format.js";
import { createFace } from "./basics.js";
import { submitWithConflicts } from "./conflict_dialog.js";
import { createFaceSelector } from "./face_selector.js";

const { bdi, div, h3, li, p, progress, section, span, strong, ul } = tags;
const MAX_FILE_BYTES = 64 << 20;
/** After one of these, no later upload can succeed. */
const FATAL_CODES = ["not_found", "timeout", "unauthorized"];
const MAX_CONSECUTIVE_NETWORK_ERRORS = 3;
const SKIP_MESSAGES = {
  no_face: "No face was found.",
  someone_else: "It shows someone else.",
  not_needed: "Not needed: other photos already cover this view.",
};

export function createSkipList(skips) {
  const createRow = ({ filename, face, message }) =>
    li(
      { class: "row" },
      createFace(face),
      div({ class: "row-text" }, strong(bdi(filename)), span({ class: "muted" }, message)),
    );
  return section(
    h3(`${formatCount(skips.length, "photo")} not used`),
    ul({ class: "skips" }, skips.map(createRow)),
  );
}

async function uploadPhoto(draft, file) {
  if (file.size >= MAX_FILE_BYTES) throw new ApiError({ code: "request_entity_too_large" });
  return postJson(`${draft.path}/photos`, file, { filename: file.name });
}

/** Resolves with the `photos` by their index in the draft, and the `skips` that could not be read. */
async function uploadPhotos(dialog, draft, files) {
  const [photos, skips] = [[], []];
  const progressBar = progress({ max: files.length, value: 0, "aria-label": "Photos read" });
  const progressText = p({ role: "status" });
  dialog.setContent(
    `Enrolling ${draft.target.name}`,
    progressText,
    progressBar,
    createButton("Cancel", () => dialog.close()),
  );
  let networkErrorCount = 0;
  for (const [index, file] of files.entries()) {
    if (!dialog.isOpen) break;
    progressText.textContent = `Reading photo ${index + 1} of ${files.length}`;
    try {
      const photo = await uploadPhoto(draft, file);
      photos[photo.index] = { filename: file.name, face: photo.face };
      networkErrorCount = 0;
    } catch (error) {
      if (error.code === "network_error") networkErrorCount++;
      if (FATAL_CODES.includes(error.code) || networkErrorCount === MAX_CONSECUTIVE_NETWORK_ERRORS)
        throw error;
      skips.push({ filename: file.name, message: error.message });
    }
    progressBar.value = index + 1;
  }
  return { photos, skips };
}

/** Explains why nobody was enrolled. Resolves with the indices of the photos to leave out next, or undefined. */
function askForPhotos(dialog, message, photos, skips) {
  const faces = Array.from(photos, (photo) => photo?.face);
  const selector = createFaceSelector(faces);
  const canChoose = faces.filter(Boolean).length > 1;
  const faceless = photos
    .filter((photo) => !photo.face)
    .map((photo) => ({ ...photo, message: SKIP_MESSAGES.no_face }));
  const allSkips = [...skips, ...faceless];
  return new Promise((resolve) => {
    dialog.result.then(() => resolve());
    dialog.setContent(
      "Nobody was enrolled",
      p({ class: "notice warning" }, message),
      canChoose && section(h3("Choose the photos to use"), selector.element),
      allSkips.length > 0 && createSkipList(allSkips),
      div(
        { class: "choices" },
        canChoose &&
          createButton("Use the selected photos", () => resolve(selector.getIndices(false)), {
            class: "primary",
          }),
        createButton("Choose other photos", () => resolve()),
      ),
    );
  });
}

/** Resolves with the enrollment and its `skips`, or undefined if the user gave up. */
export async function enrollFromPhotos(dialog, draft, files) {
  const { photos, skips } = await uploadPhotos(dialog, draft, files);
  if (!photos.length)
    return void (await askForPhotos(dialog, "No photo could be read.", photos, skips));
  let excludedPhotos = [];
  while (excludedPhotos && dialog.isOpen) {
    try {
      const result = await submitWithConflicts(
        (choice) => draft.commit(choice, excludedPhotos),
        draft.target,
        true,
      );
      const unusedPhotos = result?.skipped.map(({ index, code, reason }) => ({
        ...photos[index],
        message: SKIP_MESSAGES[code] ?? `The face is not clear enough: ${reason}.`,
      }));
      return result && { ...result, skips: [...skips, ...unusedPhotos] };
    } catch (error) {
      if (error.code !== "enrollment_error") throw error;
      excludedPhotos = await askForPhotos(dialog, error.message, photos, skips);
    }
  }
}

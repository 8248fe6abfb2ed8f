// Follows a capture from a camera: its live frames, its prompts and its progress.

import { createButton } from "../actions.js";
import { ApiError, getJson } from "../api.js";
import { setText, sleep, tags } from "../dom.js";
import { createCameraFeed } from "./camera_feed.js";
import { submitWithConflicts } from "./conflict_dialog.js";

const { p, progress } = tags;
const POLL_INTERVAL_MS = 250;

/** Resolves with the draft's final state, or undefined if the dialog was closed. */
async function waitForCapture(dialog, draft, camera) {
  const feedController = new AbortController();
  const prompt = p({ class: "prompt", role: "status" }, "Look at the camera");
  const progressBar = progress({ max: 1, value: 0, "aria-label": "Capture" });
  const cancelButton = createButton("Cancel", () => dialog.close(), { autofocus: true });
  dialog.setContent(
    `Enrolling ${draft.target.name}`,
    createCameraFeed(camera, feedController.signal),
    prompt,
    progressBar,
    cancelButton,
  );
  try {
    while (dialog.isOpen) {
      const state = await Promise.race([getJson(draft.path), dialog.result]);
      if (!state || state.result || state.failure) return state;
      if (state.prompt) setText(prompt, state.prompt);
      progressBar.value = state.progress;
      await Promise.race([sleep(POLL_INTERVAL_MS), dialog.result]);
    }
  } finally {
    feedController.abort();
  }
}

/** Resolves with the enrollment, or undefined if the user cancelled. A conflict reuses the captured frames. */
export async function enrollFromCamera(dialog, draft, camera) {
  const state = await waitForCapture(dialog, draft, camera);
  if (!state?.failure) return state?.result;
  let failure = state.failure;
  function submit(choice) {
    if (!failure) return draft.commit(choice);
    const error = new ApiError(failure);
    failure = null;
    throw error;
  }
  return submitWithConflicts(submit, draft.target, true);
}

// Giving visits a name.

import { postJson } from "../api.js";
import { submitWithConflicts } from "./conflict_dialog.js";

/** Resolves with the enrollment and its `edit_id`, or undefined if the user cancels after a conflict. */
export function nameVisits(visitIds, target) {
  const submit = (choice) =>
    postJson(
      "people/visits",
      { name: choice.target.reference, visits: visitIds },
      { force: choice.faces && 1 },
    );
  return submitWithConflicts(submit, target, false);
}

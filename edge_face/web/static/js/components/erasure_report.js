// What an erasure removed, and what it could not reach.

import { createButton } from "../actions.js";
import { Dialog } from "../dialog.js";
import { tags } from "../dom.js";
import { formatCount } from "../format.js";

const { h3, li, p, section, ul } = tags;

/** `counts` maps a singular noun to the number that was erased. */
export function showErasureReport(title, counts, outOfReach) {
  const dialog = new Dialog();
  const summary = Object.entries(counts).map(([noun, count]) => formatCount(count, noun));
  dialog.setContent(
    title,
    p(`Erased: ${summary.join(", ")}.`),
    outOfReach.length > 0 &&
      section(
        h3("edge-face cannot erase"),
        ul(
          { class: "bullets" },
          outOfReach.map((text) => li(text)),
        ),
      ),
    createButton("Done", () => dialog.close(), { class: "primary", autofocus: true }),
  );
}

// Drawing a camera's region on its picture. The result is a line for the settings file.

import { createButton } from "../actions.js";
import { Dialog } from "../dialog.js";
import { tags } from "../dom.js";
import { createField } from "./basics.js";
import { createCameraFeed, findCamera, positionBox } from "./camera_feed.js";
import { createCopyField } from "./copy_field.js";

const { code, div, input, p } = tags;
const FIELD_LABELS = ["Left %", "Top %", "Width %", "Height %"];
const MIN_SIDE_PERCENT = 5;

const clamp = (value, minimum, maximum) =>
  Math.min(Math.max(Math.round(value) || 0, minimum), maximum);

/** Regions are whole percentages, so that a start and a length never sum to more than the frame. */
function clampRegion([left, top, width, height]) {
  const [x, y] = [left, top].map((start) => clamp(start, 0, 100 - MIN_SIDE_PERCENT));
  return [x, y, clamp(width, MIN_SIDE_PERCENT, 100 - x), clamp(height, MIN_SIDE_PERCENT, 100 - y)];
}

function listenForDrag(surface, onDrag) {
  let start = null;
  function getPoint(event) {
    const bounds = surface.getBoundingClientRect();
    const fractions = [
      (event.clientX - bounds.x) / bounds.width,
      (event.clientY - bounds.y) / bounds.height,
    ];
    return fractions.map((fraction) => clamp(100 * fraction, 0, 100));
  }
  surface.onpointerdown = (event) => {
    start = getPoint(event);
    surface.setPointerCapture(event.pointerId);
  };
  surface.onpointermove = (event) => {
    if (!surface.hasPointerCapture(event.pointerId)) return;
    const [[startX, startY], [x, y]] = [start, getPoint(event)];
    onDrag([Math.min(startX, x), Math.min(startY, y), Math.abs(x - startX), Math.abs(y - startY)]);
  };
}

export async function showRegionDialog(name) {
  const dialog = new Dialog();
  const feedController = new AbortController();
  const feed = createCameraFeed(name, feedController.signal);
  const rectangle = div({ class: "region" });
  const surface = feed.appendChild(div({ class: "region-surface" }, rectangle));
  const settingsLine = createCopyField("Line for the settings file");
  const onchange = () => setRegion(fields.map((field) => field.valueAsNumber));
  const fields = FIELD_LABELS.map(() =>
    input({ type: "number", min: 0, max: 100, inputMode: "numeric", onchange }),
  );

  function setRegion(percentages) {
    const region = clampRegion(percentages);
    const fractions = region.map((value) => value / 100);
    fields.forEach((field, index) => (field.value = region[index]));
    positionBox(rectangle, fractions);
    settingsLine.field.value = `region = [${fractions.join(", ")}]`;
  }

  listenForDrag(surface, setRegion);
  setRegion(findCamera(name).region.map((fraction) => 100 * fraction));
  await dialog.setContent(
    `Region of ${name}`,
    p({ class: "muted" }, "Drag over the part of the picture in which to search for faces."),
    feed,
    div(
      { class: "region-fields" },
      fields.map((field, index) => createField(FIELD_LABELS[index], field)),
    ),
    settingsLine.element,
    p(
      { class: "muted" },
      "Put the line in this camera's ",
      code("[[cameras]]"),
      " table, or at the top of the settings file if there is one camera. Then restart edge-face.",
    ),
    createButton("Select the whole picture", () => setRegion([0, 0, 100, 100])),
  ).result;
  feedController.abort();
}

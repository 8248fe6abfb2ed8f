// A face with a checkbox, and a row of a person's samples to compare faces with.

import { tags } from "../dom.js";
import { createFace, getSampleUrl } from "./basics.js";

const { bdi, div, h3, input, label, section } = tags;
const COMPARED_SAMPLE_COUNT = 4;

/** Every face starts selected. A null entry of `urls` is left out, but keeps its index. */
export function createFaceSelector(urls) {
  const checkboxes = urls.map(
    (url, index) =>
      url && input({ type: "checkbox", checked: true, "aria-label": `Face ${index + 1}` }),
  );
  const labels = urls.map(
    (url, index) => url && label({ class: "selectable" }, createFace(url), checkboxes[index]),
  );
  return {
    element: div({ class: "face-grid small" }, labels),
    getIndices: (isChecked) =>
      [...urls.keys()].filter((index) => checkboxes[index]?.checked === isChecked),
  };
}

export function createFaceRow(urls) {
  return div(
    { class: "face-grid small" },
    urls.map((url) => createFace(url)),
  );
}

export function createSamplePreview(person) {
  const urls = person.samples.slice(-COMPARED_SAMPLE_COUNT).map(getSampleUrl);
  return section(h3("Enrolled as ", bdi(person.name)), createFaceRow(urls));
}

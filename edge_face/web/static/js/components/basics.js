// Small elements that several views share.

import { makeUrl } from "../api.js";
import { tags } from "../dom.js";
import { createIcon } from "../icons.js";

const { a, div, h1, img, label, p, span } = tags;

export const getSampleUrl = (sampleId) => makeUrl(`samples/${sampleId}.jpg`);
export const getVisitUrl = (visitId) => makeUrl(`visits/${visitId}.jpg`);

/** A square face crop. It shows a placeholder without `url`, or if the image has been erased. */
export function createFace(url, className = "") {
  const onerror = (event) => event.target.remove();
  return span(
    { class: `face ${className}` },
    createIcon("person"),
    url && img({ loading: "lazy", alt: "", onerror, src: url }),
  );
}

export const createAvatar = (person) =>
  createFace(person.best_sample && getSampleUrl(person.best_sample), "round");

/** `tone` is "success", "warning", "danger" or empty. */
export const createBadge = (text, tone = "") => span({ class: `badge ${tone}` }, text);

export const createField = (text, control) => label({ class: "field" }, span(text), control);

export function createHeading(title, ...controls) {
  return div({ class: "heading" }, h1(title), controls);
}

export function createBackLink(text, href) {
  return a({ class: "back-link", href }, createIcon("back"), text);
}

export function createEmptyState(icon, message, ...children) {
  return div({ class: "empty" }, createIcon(icon), p(message), children);
}

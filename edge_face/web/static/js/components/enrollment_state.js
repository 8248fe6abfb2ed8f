// The state of a person's enrollment.

import { tags } from "../dom.js";
import { createBadge } from "./basics.js";

const { div, p } = tags;
const STATES = {
  good: { label: "Good enrollment", tone: "success" },
  weak: { label: "Weak enrollment", shortLabel: "Weak", tone: "warning" },
  expired: { label: "Consent expired", shortLabel: "Expired", tone: "danger" },
};

export const createStateBadge = ({ status }) =>
  createBadge(STATES[status].label, STATES[status].tone);

/** For a list, where only a problem is marked. */
export function createProblemBadge({ status }) {
  return STATES[status].shortLabel && createBadge(STATES[status].shortLabel, STATES[status].tone);
}

export function createAdvice({ status, advice }) {
  return (
    advice.length > 0 &&
    div(
      { class: `notice advice ${STATES[status].tone}` },
      advice.map((sentence) => p(sentence)),
    )
  );
}

// The text for a visit's `outcome` and `reason` codes.

export const OUTCOMES = {
  recognized: { label: "Recognized", tone: "success" },
  unknown: { label: "Stranger", tone: "warning" },
  inconclusive: { label: "Not seen clearly", tone: "" },
  spoof: { label: "Photo or screen", tone: "danger" },
};

export const REASONS = {
  ambiguous: "Resembles two people",
  blurred: "Blurred",
  corrected: "Corrected",
  extreme_pose: "Turned away",
  low_quality: "Low quality",
  no_match: "No match",
  not_ready: "Gallery not ready",
  spoof: "Spoof",
  too_dark: "Too dark",
  too_small: "Too far away",
};

export const getVisitTitle = (visit) =>
  visit.name ?? OUTCOMES[visit.outcome]?.label ?? visit.outcome;

// The live cameras.

import { createButton } from "../actions.js";
import { createBadge, createEmptyState, createHeading } from "../components/basics.js";
import {
  createCameraFeed,
  describeOutage,
  findCamera,
  getFaceLabel,
} from "../components/camera_feed.js";
import { showRegionDialog } from "../components/region_dialog.js";
import { setText, tags } from "../dom.js";
import { navigate } from "../router.js";
import { status, watchStatus } from "../status.js";

const { article, bdi, div, footer, h2, p } = tags;
const LIST_FORMAT = new Intl.ListFormat("en");

function describeView(camera) {
  if (status.unreachableSince) return "edge-face is not responding.";
  if (!camera?.is_online) return camera?.error ?? "The camera returns no frames.";
  const labels = camera.faces.map((face) => getFaceLabel(face) ?? "Someone");
  return labels.length ? `In view: ${LIST_FORMAT.format(labels)}` : "Nobody in view";
}

function createCameraCard({ name }, signal) {
  const badge = createBadge("");
  const summary = p({ class: "muted" });

  function renderState() {
    const isLive = !describeOutage(name);
    setText(badge, isLive ? "Online" : "Offline");
    badge.className = `badge ${isLive ? "success" : "danger"}`;
    badge.title = isLive ? `${findCamera(name).fps} frames/s` : "";
    setText(summary, describeView(findCamera(name)));
  }

  watchStatus(renderState, signal);
  renderState();
  const regionButton = createButton("Region", () => showRegionDialog(name), {
    icon: "region",
    class: "plain",
  });
  return article(
    { class: "card camera", "aria-label": name },
    createCameraFeed(name, signal),
    footer(div({ class: "row-text" }, h2(bdi(name), badge), summary), regionButton),
  );
}

export async function createLiveView({ signal }) {
  const getCameraNames = () => JSON.stringify(status.cameras.map((camera) => camera.name));
  const shownNames = getCameraNames();
  watchStatus(() => getCameraNames() !== shownNames && navigate("live", { replace: true }), signal);
  const cards = status.cameras.map((camera) => createCameraCard(camera, signal));
  const emptyMessage = status.unreachableSince
    ? "edge-face is not responding."
    : "This server has no camera.";
  const content = cards.length
    ? div({ class: "cameras" }, cards)
    : createEmptyState("live", emptyMessage);
  return { title: "Live", element: div(createHeading("Live"), content) };
}

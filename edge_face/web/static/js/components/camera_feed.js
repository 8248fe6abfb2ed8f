// A camera's frames, with the names drawn by the browser. A frame that is not current is marked as such.

import { sendRequest } from "../api.js";
import { setChildren, setText, sleep, tags } from "../dom.js";
import { formatSince } from "../format.js";
import { status, watchStatus } from "../status.js";
import { OUTCOMES } from "./outcomes.js";

const { bdi, div, img, p } = tags;
const FRAME_INTERVAL_MS = 125;
const RETRY_INTERVAL_MS = 500;
const FRAME_TIMEOUT_MS = 5000;
const MAX_FRAME_AGE_MS = 3000;

export const findCamera = (name) => status.cameras.find((camera) => camera.name === name);
export const formatPercent = (fraction) => `${100 * fraction}%`;
export const getFaceLabel = (face) => face.name ?? OUTCOMES[face.status]?.label;

/** Without `wait`, the last frame however old. */
function fetchFrame(camera, wait) {
  const read = async (response) => ({
    ...JSON.parse(response.headers.get("X-Frame")),
    blob: await response.blob(),
  });
  return sendRequest("GET", "frame.jpg", {
    query: { camera, wait: Number(wait) },
    timeoutMs: FRAME_TIMEOUT_MS,
    read,
  });
}

/** `box` is x, y, width and height, as fractions of the parent. */
export function positionBox(element, box) {
  const [left, top, width, height] = box.map(formatPercent);
  Object.assign(element.style, { left, top, width, height });
  return element;
}

function createFaceBox(face, frame) {
  const box = face.box.map((value, index) => value / (index % 2 ? frame.height : frame.width));
  const [x, y, width, height] = box;
  // The label extends towards the frame's center, so that an edge does not clip it.
  const classes = [
    "face-box",
    OUTCOMES[face.status]?.tone,
    x + width / 2 > 0.5 && "right",
    y + height > 0.85 && "bottom",
  ];
  const label = getFaceLabel(face);
  return positionBox(div({ class: classes.filter(Boolean).join(" ") }, label && bdi(label)), box);
}

/** Why the camera is not live, or null if it is online. */
export function describeOutage(name) {
  const camera = findCamera(name);
  if (!status.unreachableSince && camera?.is_online) return null;
  const since = camera?.is_online
    ? status.unreachableSince
    : (camera?.offline_since ?? camera?.last_frame_time);
  return since ? `Offline since ${formatSince(since)}` : "Offline";
}

/** Requests frames only while the element is visible, until `signal` aborts. */
export function createCameraFeed(name, signal) {
  const image = img({ alt: `Camera ${name}`, hidden: true });
  const boxes = div();
  const notice = p({ class: "feed-notice", role: "status" });
  const element = div({ class: "feed" }, image, boxes, notice);
  let isVisible = false;
  let frameTime = null;
  let waitingSince = Date.now();

  function renderNotice() {
    const since = frameTime ?? findCamera(name)?.last_frame_time;
    const isStale = Date.now() - waitingSince > MAX_FRAME_AGE_MS;
    const staleText = since ? `No new frame since ${formatSince(since)}` : "Waiting for a frame";
    setText(notice, describeOutage(name) ?? (isStale ? staleText : ""));
    element.classList.toggle("stale", Boolean(notice.textContent));
  }

  async function showFrame(wait) {
    const frame = await fetchFrame(name, wait);
    const previousUrl = image.src;
    image.src = URL.createObjectURL(frame.blob);
    await image.decode().finally(() => URL.revokeObjectURL(previousUrl));
    image.hidden = false;
    element.style.setProperty("--aspect-ratio", frame.width / frame.height);
    setChildren(
      boxes,
      frame.faces.map((face) => createFaceBox(face, frame)),
    );
    if (wait) frameTime = waitingSince = Date.now();
  }

  async function pollFrames() {
    await showFrame(false).catch(renderNotice);
    while (!signal.aborted) {
      const interval = sleep(FRAME_INTERVAL_MS);
      if (isVisible && !document.hidden && !describeOutage(name))
        await showFrame(true).catch(() => sleep(RETRY_INTERVAL_MS));
      renderNotice();
      await interval;
    }
    observer.disconnect();
    URL.revokeObjectURL(image.src);
  }

  const observer = new IntersectionObserver(
    (entries) => (isVisible = entries.at(-1).isIntersecting),
  );
  observer.observe(element);
  watchStatus(renderNotice, signal);
  renderNotice();
  pollFrames();
  return element;
}

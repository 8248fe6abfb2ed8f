// The second tap of a double tap must not press a control that the first tap has put under the finger.

const DOUBLE_TAP_MS = 500;
const DOUBLE_TAP_RADIUS_PX = 24;
const CONTROLS = "a, button, label, dialog";

export function ignoreDoubleTaps() {
  let previous = null;
  function handleClick(event) {
    if (!event.detail || !event.isTrusted) return; // The keyboard or a script caused it.
    const control = event.target.closest(CONTROLS);
    const isSecondTap =
      previous &&
      event.timeStamp - previous.event.timeStamp < DOUBLE_TAP_MS &&
      Math.hypot(event.clientX - previous.event.clientX, event.clientY - previous.event.clientY) <
        DOUBLE_TAP_RADIUS_PX;
    if (isSecondTap && control !== previous.control) {
      event.preventDefault();
      event.stopPropagation();
    } else {
      previous = { event, control };
    }
  }
  addEventListener("click", handleClick, { capture: true });
}

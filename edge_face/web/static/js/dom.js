// Builds elements. Strings become text nodes, so a user's text is never parsed as HTML.

const isNode = (value) => value instanceof Node || typeof value === "string";

/** Replaces the children of `parent`. Arrays are flattened, and other values such as null are skipped. */
export function setChildren(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(isNode));
  return parent;
}

function createElement(tagName, ...children) {
  const element = document.createElement(tagName);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  setChildren(element, children);
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined || value === null) continue;
    if (name in element) element[name] = value;
    else element.setAttribute(name, value);
  }
  return element;
}

/** `tags.div({ class: "row" }, ...children)` creates an element. The properties are optional. */
export const tags = new Proxy({}, { get: (_, tagName) => createElement.bind(null, tagName) });

/** Leaves equal text alone, so that a screen reader does not announce it again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

export function debounce(callback, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(callback, milliseconds);
  };
}

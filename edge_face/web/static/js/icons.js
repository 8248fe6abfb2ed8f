// Outline icons on a 24x24 grid.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const CIRCLE = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";
const PATHS = {
  add: "M12 5v14M5 12h14",
  attendance:
    "M5 5h14a1 1 0 0 1 1 1v13a1 1 0 0 1-1 1H5a1 1 0 0 1-1-1V6a1 1 0 0 1 1-1M8 3v4m8-4v4M9 13l2 2 4-4",
  back: "M15 5l-7 7 7 7",
  close: "M6 6l12 12M18 6L6 18",
  consent: "M12 3l7 3v6c0 4-3 7-7 9-4-2-7-5-7-9V6zM9 12l2 2 4-4",
  delete: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5m4-5v5",
  download: "M12 4v11m-4-4l4 4 4-4M5 20h14",
  edit: "M4 20l1-5L16 4l4 4L9 19zM13 7l4 4",
  live: "M5 6h9a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V8a2 2 0 0 1 2-2M16 10l5-3v10l-5-3",
  merge: "M6 20c0-5 6-5 6-10V4m6 16c0-5-6-5-6-10M8 8l4-4 4 4",
  people:
    "M9 5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7M3 20c0-7 12-7 12 0M16 5c4 1 4 6 0 7m2 3c2 1 3 2 3 5",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M5 21c0-8 14-8 14 0",
  photo:
    "M5 4h14a1 1 0 0 1 1 1v14a1 1 0 0 1-1 1H5a1 1 0 0 1-1-1V5a1 1 0 0 1 1-1M4 17l5-5 4 4 2-2 5 4M15 9h.01",
  region: "M7 3v14h14M3 7h14v14",
  share: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h2v2h-2zM20 14v.01M14 20h.01M19 19h1v1h-1z",
  strangers: `${CIRCLE}M9.5 9.5c0-3 5-3 5 0 0 2-2.5 2-2.5 4M12 17h.01`,
  visits: `${CIRCLE}M12 7v5l3 2`,
};

export function createIcon(name) {
  const icon = document.createElementNS(SVG_NAMESPACE, "svg");
  icon.setAttribute("viewBox", "0 0 24 24");
  icon.setAttribute("aria-hidden", "true");
  icon.appendChild(document.createElementNS(SVG_NAMESPACE, "path")).setAttribute("d", PATHS[name]);
  return icon;
}

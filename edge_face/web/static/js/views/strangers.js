// The visits that got no name, in groups by face.

import { getJson } from "../api.js";
import { createEmptyState, createFace, createHeading, getVisitUrl } from "../components/basics.js";
import { PagedList, slicePage } from "../components/paged_list.js";
import { tags } from "../dom.js";
import { formatCount, formatDateTime } from "../format.js";
import { makeHash } from "../router.js";

const { a, div, p, span, strong } = tags;
const PAGE_SIZE = 24;
const COLLAGE_SIZE = 4;

function createGroupCard({ visits, time }) {
  const shownIds = visits.slice(0, visits.length >= COLLAGE_SIZE ? COLLAGE_SIZE : 1);
  return a(
    { class: "tile", href: makeHash(`strangers/${visits[0]}`) },
    span(
      { class: "collage" },
      shownIds.map((id) => createFace(getVisitUrl(id))),
    ),
    strong(formatCount(visits.length, "visit")),
    span({ class: "muted" }, formatDateTime(time)),
  );
}

export async function createStrangersView({ signal }) {
  let groups;
  async function loadPage(offset) {
    if (offset === null) ({ groups } = await getJson("strangers"));
    return slicePage(groups, offset, PAGE_SIZE);
  }

  const list = new PagedList({
    className: "tiles strangers",
    signal,
    loadPage,
    createItem: createGroupCard,
    createEmptyState: () => createEmptyState("strangers", "No strangers lately."),
  });
  await list.reload();
  const hint = p(
    { class: "muted subtitle" },
    "Faces that got no name. Open a group to name or dismiss it.",
  );
  return {
    title: "Strangers",
    element: div(createHeading("Strangers"), hint, list.element),
    refresh: () => list.reload(),
    loadMore: () => list.loadMore(),
  };
}

// Everyone who is enrolled, with a search.

import { createButton, showError } from "../actions.js";
import { getJson } from "../api.js";
import { createAvatar, createEmptyState, createHeading } from "../components/basics.js";
import { showEnrollDialog } from "../components/enroll_dialog.js";
import { createProblemBadge } from "../components/enrollment_state.js";
import { PagedList } from "../components/paged_list.js";
import { SEARCH_DELAY_MS } from "../components/person_picker.js";
import { debounce, setText, tags } from "../dom.js";
import { createIcon } from "../icons.js";
import { makeHash, replaceQuery } from "../router.js";

const { a, bdi, div, input, span, strong } = tags;
const PAGE_SIZE = 60;

function createPersonTile(person) {
  return a(
    { class: "tile", href: makeHash(`people/${person.id}`) },
    createAvatar(person),
    strong(bdi(person.name)),
    createProblemBadge(person.enrollment),
  );
}

export async function createPeopleView({ query, signal }) {
  const searchField = input({
    type: "search",
    placeholder: "Search people",
    "aria-label": "Search people",
    value: query.search ?? "",
  });
  const count = span({ class: "count", role: "status" });
  const getSearch = () => searchField.value.trim();

  async function loadPage(offset) {
    const search = getSearch();
    const { people, total } = await getJson("people", {
      search,
      offset,
      limit: PAGE_SIZE,
      details: 1,
    });
    if (search === getSearch()) setText(count, total.toLocaleString());
    const end = (offset ?? 0) + people.length;
    return { items: people, cursor: people.length && end < total ? end : null };
  }

  const list = new PagedList({
    className: "tiles people",
    signal,
    loadPage,
    createItem: createPersonTile,
    createEmptyState: () =>
      createEmptyState(
        "people",
        getSearch() ? `No match for “${getSearch()}”.` : "Nobody is enrolled yet.",
      ),
  });
  searchField.oninput = debounce(() => {
    if (signal.aborted) return;
    replaceQuery("people", { search: getSearch() });
    list.reload().catch(showError);
  }, SEARCH_DELAY_MS);
  await list.reload();
  const addButton = createButton("Add a person", () => showEnrollDialog(), {
    icon: "add",
    class: "primary",
  });
  const checkLink = a(
    { class: "button plain", href: makeHash("people/check") },
    createIcon("consent"),
    "Check",
  );
  return {
    title: "People",
    element: div(
      createHeading(["People", count], addButton),
      div({ class: "search" }, searchField, checkLink),
      list.element,
    ),
    revisionKey: "people_revision",
    refresh: () => list.reload(),
    loadMore: () => list.loadMore(),
  };
}

// The visit history, by day, person, camera and result. #/visits/ID also opens one visit.

import { createButton, showError } from "../actions.js";
import { getJson } from "../api.js";
import { createEmptyState, createField, createHeading } from "../components/basics.js";
import { OUTCOMES } from "../components/outcomes.js";
import { PagedList } from "../components/paged_list.js";
import { pickPerson } from "../components/person_picker.js";
import { showVisitDialog } from "../components/visit_dialog.js";
import { createVisitRow } from "../components/visit_row.js";
import { setText, tags } from "../dom.js";
import { formatCount, formatDay, formatIsoDay, getDayStart, isIsoDay } from "../format.js";
import { makeHash, navigate, replaceQuery } from "../router.js";
import { status } from "../status.js";

const { a, bdi, div, h2, input, option, p, select, span } = tags;

function createHistoryQuery({ day, ...filters }) {
  if (!isIsoDay(day)) return filters;
  return {
    ...filters,
    since: getDayStart(day).toISOString(),
    until: getDayStart(day, 1).toISOString(),
  };
}

function createDayAndRow(visit, previousVisit) {
  const startsDay = !previousVisit || formatIsoDay(visit.time) !== formatIsoDay(previousVisit.time);
  return [...(startsDay ? [h2(formatDay(visit.time))] : []), createVisitRow(visit)];
}

/** `setFilter(key, value)` is called on each change. */
function createFilterBar(filters, person, cameras, setFilter) {
  function createSelect(key, anyLabel, entries) {
    const options = [["", anyLabel], ...entries].map(([value, text]) => option({ value }, text));
    return select(
      { value: filters[key] ?? "", onchange: (event) => setFilter(key, event.target.value) },
      options,
    );
  }

  const personName = bdi(person?.name ?? "Anyone");
  async function choosePerson() {
    const chosenPerson = await pickPerson("Visits of");
    if (!chosenPerson) return;
    personName.textContent = chosenPerson.name;
    await setFilter("person", chosenPerson.id);
  }

  const dayInput = input({
    type: "date",
    value: filters.day ?? "",
    onchange: () => setFilter("day", dayInput.value),
  });
  return div(
    { class: "filters" },
    createField("Day", dayInput),
    div(
      { class: "field" },
      span("Person"),
      createButton([span({ class: "visually-hidden" }, "Person: "), personName], choosePerson, {
        class: "select",
      }),
    ),
    createField(
      "Camera",
      createSelect(
        "camera",
        "All cameras",
        cameras.map((name) => [name, name]),
      ),
    ),
    createField(
      "Result",
      createSelect(
        "outcome",
        "All results",
        Object.entries(OUTCOMES).map(([key, { label }]) => [key, label]),
      ),
    ),
  );
}

export async function createVisitsView({ id, query, signal }) {
  const filters = {
    day: query.day,
    person: query.person,
    camera: query.camera,
    outcome: query.outcome,
  };
  const isFiltered = () => Object.values(filters).some(Boolean);
  const clearButton = createButton("Clear filters", () => navigate("visits"), {
    class: "plain",
    hidden: !isFiltered(),
  });
  const searchLink = a({ class: "button plain", href: makeHash("visits/search") }, "Find by photo");
  const endNote = p({ class: "muted footnote" });

  async function loadPage(cursor) {
    const page = await getJson("visits/history", { ...createHistoryQuery(filters), cursor });
    const retention = page.keep_days
      ? `The log keeps visits for ${formatCount(page.keep_days, "day")}.`
      : "The visit log is turned off.";
    setText(endNote, page.next_cursor ? "" : retention);
    return { items: page.visits, cursor: page.next_cursor };
  }

  const list = new PagedList({
    className: "visit-list",
    signal,
    loadPage,
    createItem: createDayAndRow,
    createEmptyState: () =>
      createEmptyState(
        "visits",
        isFiltered() ? "No visit matches these filters." : "No visits yet.",
      ),
  });

  async function setFilter(key, value) {
    filters[key] = value;
    clearButton.hidden = !isFiltered();
    replaceQuery("visits", filters);
    await list.reload().catch(showError);
  }

  const [person, linkedVisit, loggedCameras] = await Promise.all([
    filters.person && getJson(`people/${encodeURIComponent(filters.person)}`),
    id && getJson(`visits/${id}`),
    getJson("visits/cameras"),
    list.reload(),
  ]);
  const cameras = new Set(
    [
      ...status.cameras.map((camera) => camera.name),
      ...loggedCameras.cameras,
      filters.camera,
    ].filter(Boolean),
  );
  const filterBar = createFilterBar(filters, person || null, [...cameras], setFilter);
  return {
    title: "Visits",
    element: div(
      createHeading("Visits", div({ class: "heading-actions" }, clearButton, searchLink)),
      filterBar,
      list.element,
      endNote,
    ),
    refresh: () => list.reload(),
    loadMore: () => list.loadMore(),
    onShown: () => linkedVisit && showVisitDialog(linkedVisit, () => list.reload()),
  };
}

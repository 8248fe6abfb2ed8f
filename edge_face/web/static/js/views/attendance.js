// Who was seen on each day.

import { showError } from "../actions.js";
import { getJson, makeUrl } from "../api.js";
import { createEmptyState, createField, createHeading } from "../components/basics.js";
import { PagedList } from "../components/paged_list.js";
import { setText, tags } from "../dom.js";
import {
  formatCount,
  formatDay,
  formatIsoDay,
  formatTime,
  getDayStart,
  isIsoDay,
} from "../format.js";
import { createIcon } from "../icons.js";
import { makeHash, replaceQuery } from "../router.js";

const { a, bdi, div, h2, input, label, p, span, strong } = tags;
const PAGE_SIZE = 100;

function createDayAndRow(row, previousRow) {
  const times = row.visit_count
    ? `${formatTime(row.first_seen)} – ${formatTime(row.last_seen)}`
    : "Absent";
  const link = a(
    {
      class: `row attendance ${row.visit_count ? "" : "absent"}`,
      href: makeHash("visits", { person: row.person_id, day: row.date }),
    },
    span(
      { class: "row-text" },
      strong(bdi(row.name)),
      row.visit_count > 0 && span({ class: "muted" }, formatCount(row.visit_count, "visit")),
    ),
    span(times),
  );
  return row.date === previousRow?.date ? link : [h2(formatDay(getDayStart(row.date))), link];
}

export async function createAttendanceView({ query, signal }) {
  const createDayInput = (day) =>
    input({ type: "date", value: isIsoDay(day) ? day : formatIsoDay(Date.now()), required: true });
  const [sinceInput, untilInput] = [query.since, query.until].map(createDayInput);
  const presentCheckbox = input({ type: "checkbox", checked: Boolean(query.present) });
  const downloadLink = a({ class: "button", download: "" }, createIcon("download"), "Download CSV");
  const notice = p({ class: "notice warning" });
  let filters;

  async function loadPage(offset) {
    const { rows, total, warning } = await getJson("attendance", {
      ...filters,
      offset,
      limit: PAGE_SIZE,
    });
    setText(notice, warning ?? "");
    const end = (offset ?? 0) + rows.length;
    return { items: rows, cursor: rows.length && end < total ? end : null };
  }

  const list = new PagedList({
    className: "visit-list",
    signal,
    loadPage,
    createItem: createDayAndRow,
    createEmptyState: () => createEmptyState("attendance", "Nobody was seen on these days."),
  });

  function applyFilters() {
    const [since, until] = [sinceInput.value, untilInput.value].sort();
    filters = { since, until, present: presentCheckbox.checked ? 1 : null };
    downloadLink.href = makeUrl("attendance", { ...filters, format: "csv" });
    return list.reload();
  }

  function handleChange() {
    if (!isIsoDay(sinceInput.value) || !isIsoDay(untilInput.value)) return;
    applyFilters().catch(showError);
    replaceQuery("attendance", filters);
  }

  await applyFilters();
  const filterBar = div(
    { class: "filters", onchange: handleChange },
    createField("From", sinceInput),
    createField("To", untilInput),
    label({ class: "checkbox" }, presentCheckbox, "Hide absent"),
  );
  return {
    title: "Attendance",
    element: div(createHeading("Attendance", downloadLink), filterBar, notice, list.element),
    refresh: () => list.reload(),
    loadMore: () => list.loadMore(),
  };
}

// The entry point: the header, the tabs and the routes.

import { createButton } from "./actions.js";
import { showShareDialog } from "./components/share_dialog.js";
import { setChildren, setText, tags } from "./dom.js";
import { ignoreDoubleTaps } from "./double_tap.js";
import { formatSince } from "./format.js";
import { createIcon } from "./icons.js";
import { makeHash, startRouter } from "./router.js";
import { startPolling, status, watchStatus } from "./status.js";
import { createAttendanceView } from "./views/attendance.js";
import { createFindingsView } from "./views/findings.js";
import { createLiveView } from "./views/live.js";
import { createPeopleView } from "./views/people.js";
import { createPersonView } from "./views/person.js";
import { createStrangerGroupView } from "./views/stranger_group.js";
import { createStrangersView } from "./views/strangers.js";
import { createVisitSearchView } from "./views/visit_search.js";
import { createVisitsView } from "./views/visits.js";

const { a, span } = tags;
const ROUTES = new Map([
  ["live", createLiveView],
  ["visits", createVisitsView],
  ["visits/search", createVisitSearchView],
  ["visits/ID", createVisitsView],
  ["strangers", createStrangersView],
  ["strangers/ID", createStrangerGroupView],
  ["people", createPeopleView],
  ["people/check", createFindingsView],
  ["people/ID", createPersonView],
  ["attendance", createAttendanceView],
]);

function renderTabs(currentSection) {
  const sections = [...ROUTES.keys()].filter((path) => !path.includes("/"));
  const tabs = sections.map((section) =>
    a(
      { href: makeHash(section), "aria-current": section === currentSection ? "page" : null },
      createIcon(section),
      span(section[0].toUpperCase() + section.slice(1)),
    ),
  );
  setChildren(document.getElementById("tabs"), tabs);
}

function renderConnection() {
  const since = status.unreachableSince;
  setText(
    document.getElementById("connection"),
    since ? `Not responding since ${formatSince(since)}` : "",
  );
}

ignoreDoubleTaps();
document
  .getElementById("header")
  .append(createButton("Share", showShareDialog, { icon: "share", class: "plain" }));
renderTabs();
watchStatus(renderConnection);
await startPolling();
if (!location.hash && !status.cameras.length) history.replaceState(null, "", makeHash("people"));
await startRouter(ROUTES, renderTabs);
